import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from claude_find.demo import write_history
from claude_find.demo.script import load_sessions
from index.agents import AGENTS
from index.transcripts.events import Message, ReadContext, Usage
from index.transcripts.files import Scan

DAY = 86_400
NOW = datetime.fromisoformat("2026-03-25T12:00:00+00:00").timestamp()
SESSIONS = load_sessions()
REPOSITORY = Path(__file__).parents[2]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def transcripts(folder):
    return [path for path in folder.rglob("*.jsonl") if path.name != "session_index.jsonl"]


def test_the_script_is_well_formed():
    assert Counter(session.agent for session in SESSIONS) == {"claude": 29, "codex": 3, "gemini": 2, "pi": 2}
    assert len({session.id[:8] for session in SESSIONS}) == len(SESSIONS)
    for session in SESSIONS:
        assert 2 <= len(session.turns) <= 5, session.key
        assert not session.fork or session.agent == "claude", session.key
        for tool in (tool for turn in session.turns for tool in turn.tools):
            assert sum(map(bool, (tool.run, tool.read, tool.write, tool.edit))) == 1, session.key


@pytest.mark.parametrize("zone", ["UTC", "EAST-14", "WEST+12"])
def test_just_after_midnight_the_sessions_run_from_yesterday_to_four_months_back(tmp_path, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    now = datetime(2026, 3, 25, 0, 0, 1)
    write_history(str(tmp_path / "demo"), now.timestamp())
    days = [datetime.fromtimestamp(path.stat().st_mtime).date() for path in transcripts(tmp_path / "demo")]
    assert sorted((now.date() - day).days for day in days) == sorted(session.days_ago for session in SESSIONS)
    assert (now.date() - max(days)).days == 1
    assert 110 < (now.date() - min(days)).days < 125


def test_a_second_call_on_the_same_day_writes_nothing_and_loads_no_writer(tmp_path):
    folder = tmp_path / "demo"
    homes = write_history(str(folder), NOW)
    changed = {path: path.stat().st_ctime_ns for path in folder.rglob("*")}
    code = f"""
import sys
from claude_find.demo import write_history
assert write_history({str(folder)!r}, {NOW + 3600}) == {homes!r}
print([name for name in sys.modules if name.startswith(("claude_find.demo.", "fasteners", "msgspec"))])
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=REPOSITORY, text=True) == "[]\n"
    assert {path: path.stat().st_ctime_ns for path in folder.rglob("*")} == changed


def test_the_next_day_leaves_nothing_of_the_day_before(tmp_path):
    write_history(str(tmp_path / "reused"), NOW)
    write_history(str(tmp_path / "reused"), NOW + DAY)
    write_history(str(tmp_path / "fresh"), NOW + DAY)
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh")


def test_a_deleted_home_is_written_again(tmp_path):
    homes = write_history(str(tmp_path / "demo"), NOW)
    before = contents(tmp_path / "demo")
    Path(homes["pi"]).rename(tmp_path / "elsewhere")
    write_history(str(tmp_path / "demo"), NOW)
    assert contents(tmp_path / "demo") == before


def test_concurrent_first_calls_each_see_the_whole_history(tmp_path):
    code = f"""
from pathlib import Path
from claude_find.demo import write_history
write_history({str(tmp_path / "shared")!r}, {NOW})
print(sum(path.stat().st_size for path in Path({str(tmp_path / "shared")!r}).rglob("*.jsonl")))
"""
    callers = [subprocess.Popen([sys.executable, "-c", code], cwd=REPOSITORY, stdout=subprocess.PIPE) for _ in range(4)]
    sizes_seen = {int(caller.communicate()[0]) for caller in callers}
    write_history(str(tmp_path / "alone"), NOW)
    assert sizes_seen == {sum(path.stat().st_size for path in (tmp_path / "alone").rglob("*.jsonl"))}
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "pi"])
def test_every_session_is_read_back_as_scripted(tmp_path, name):
    agent, home = AGENTS[name], write_history(str(tmp_path / "demo"), NOW)[name]
    scripted = {session.id: session for session in SESSIONS if session.agent == name}
    for source in agent.discover(home, agent.read_shared(home), Scan()):
        reading = ReadContext()
        events = list(agent.read(source, reading))
        thread, session = reading.thread, scripted.pop(reading.thread.session_id)
        messages = [event for event in events if isinstance(event, Message)]
        own = [message for message in messages if not message.inherited]
        tools = [tool for turn in session.turns for tool in turn.tools]
        parent = session.fork and next(other.id for other in SESSIONS if other.key == session.fork.of)

        assert (thread.directory, thread.forked_from, reading.skipped) == (session.directory, parent, {})
        assert (thread.name or thread.generated_title) == (session.name or session.title)
        assert thread.branch == (session.branch if name in ("claude", "codex") else None)
        assert [each.text for each in own if each.role == "user"] == [turn.prompt for turn in session.turns]
        assert [each.text for each in own if each.role == "assistant"] == [turn.reply for turn in session.turns]
        assert {session.absolute(path) for message in own for path in message.wrote} == {
            session.absolute(tool.path) for tool in tools if tool.write or tool.edit
        }
        assert Path(source.path).stat().st_mtime == messages[-1].time
        assert sum(event.total for event in events if isinstance(event, Usage)) > 0
    assert not scripted
