import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from claude_find.demo import write_history

DAY = 86_400
NOW = datetime.fromisoformat("2026-03-25T12:00:00+00:00").timestamp()
REPOSITORY = Path(__file__).parents[3]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def transcripts(folder):
    return [path for path in folder.rglob("*.jsonl") if path.name != "session_index.jsonl"]


@pytest.mark.parametrize("zone", ["UTC", "EAST-14", "WEST+12"])
def test_just_after_midnight_the_sessions_run_from_yesterday_to_four_months_back(tmp_path, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    now = datetime(2026, 3, 25, 0, 0, 1)
    write_history(str(tmp_path / "demo"), now.timestamp())
    days = [datetime.fromtimestamp(path.stat().st_mtime).date() for path in transcripts(tmp_path / "demo")]
    assert (now.date() - max(days)).days == 1
    assert 110 < (now.date() - min(days)).days < 125


def test_a_second_call_on_the_same_day_writes_nothing(tmp_path):
    folder = tmp_path / "demo"
    homes = write_history(str(folder), NOW)
    changed = {path: path.stat().st_ctime_ns for path in folder.rglob("*")}
    assert write_history(str(folder), NOW + 3600) == homes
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


def test_every_session_is_read_whole_and_is_as_old_as_its_file(cli):
    records = cli("timeline", "--demo", "--json").json["results"]
    assert Counter(record["agent"] for record in records) == {"claude": 31, "codex": 3, "gemini": 2, "pi": 2}
    assert all(record["turns"] >= 2 and record["resumable"] for record in records)
    assert all(record["modified"] == record["last_active"] for record in records)
    assert not any(cli("doctor", "--demo", "--json").json["skipped"].values())


def test_a_line_of_the_sample_code_lists_only_its_writer_with_the_prompt_and_the_reason(cli):
    title, _, prompt, reason, _ = cli("--demo", "reports/payouts.sql:4").out.splitlines()
    assert "Build the monthly payout statement" in title
    assert ("412 euros off" in prompt, "closes its day at 06:00" in reason) == (True, True)
