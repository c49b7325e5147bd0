"""A refresh gives the same answers as a rebuild, and reads no more than it must."""

import os
import shutil
import stat
import subprocess
import uuid
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.agents import AGENTS
from tests.support.checks import everything_in, seeded
from tests.support.transcripts import START

QUERIES = ("walrus", "narwhal importer", "walrus,aardvark")


@pytest.fixture
def readings(monkeypatch):
    """The file and the offset of each reading from now on."""
    calls, read = [], AGENTS["claude"].read

    def noting(source, reading):
        calls.append((source.path, reading.offset))
        return read(source, reading)

    monkeypatch.setattr(AGENTS["claude"], "read", noting)
    return calls


@pytest.fixture
def continuing(monkeypatch):
    monkeypatch.setattr("index.refresh.jobs.CONTINUE_FROM_BYTES", 0)
    monkeypatch.setattr("index.refresh.builder.CALL_LOG_SIZE", 2)


@pytest.fixture
def in_parallel(monkeypatch):
    """Makes every refresh use workers, and gives those started."""
    workers = []

    class Noted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            workers.append(self)

    monkeypatch.setattr("index.refresh.update._PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(subprocess, "Popen", Noted)
    return workers


def rewrite(transcript, old, new):
    """In place, and with the old mtime."""
    before = transcript.path.stat()
    transcript.path.write_bytes(transcript.path.read_bytes().replace(old, new))
    os.utime(transcript.path, ns=(before.st_atime_ns, before.st_mtime_ns))


def move(transcript):
    folder = transcript.path.parent.with_name(transcript.path.parent.name + "-moved")
    folder.mkdir(exist_ok=True)
    transcript.path = transcript.path.rename(folder / transcript.path.name)


def backdate(transcript):
    transcript.turn("an aardvark too")
    os.utime(transcript.path, (1e9, 1e9))


def name_in_side_file(transcript):
    transcript.path.with_suffix("").mkdir(exist_ok=True)
    (transcript.path.with_suffix("") / "custom-title.json").write_text('{"customTitle": "aardvark", "by": "user"}')


CHANGES = {
    "a turn": lambda transcript: transcript.turn("an aardvark too", "And a walrus."),
    "a reply": lambda transcript: transcript.assistant("A narwhal as well."),
    "a tool call": lambda transcript: transcript.write("/work/shop/importer.py").tool("Bash", {}, "aardvark"),
    "a name": lambda transcript: transcript.named("aardvark"),
    "a name file": name_in_side_file,
    "half a line": lambda transcript: transcript.raw(transcript.line("user", "an aardvark")[:60]),
    "a line without its end": lambda transcript: transcript.raw(transcript.line("user", "an aardvark")[:-1]),
    "repeated": lambda transcript: transcript.raw(transcript.path.read_bytes()),
    "same size": lambda transcript: rewrite(transcript, b"walrus", b"wombat"),
    "rewritten and grown": lambda transcript: (rewrite(transcript, b"walrus", b"wombat"), transcript.turn("more")),
    "truncated": lambda transcript: os.truncate(transcript.path, transcript.path.stat().st_size // 2),
    "backdated": backdate,
    "moved": move,
    "deleted": lambda transcript: transcript.path.unlink(),
}


def test_only_what_changed_is_read(chat, find, readings):
    changed, _ = chat("a walrus"), chat("a narwhal")
    find()
    readings.clear()
    find("walrus")
    assert readings == []
    changed.turn("an aardvark")
    assert find("aardvark") == [changed.id]
    assert readings == [(str(changed.path), 0)]


@pytest.mark.usefixtures("continuing")
def test_a_large_file_that_grew_is_read_from_where_it_ended(chat, find, readings):
    transcript = chat("a walrus")
    find()
    for word in ("narwhal", "aardvark"):
        size = transcript.path.stat().st_size
        transcript.turn(f"a {word}")
        assert find(word) == find("walrus") == [transcript.id]
        assert readings[-1] == (str(transcript.path), size)


@pytest.mark.usefixtures("continuing")
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_refreshes_to_the_answers_of_a_rebuild(chat, answers, rebuilt, change):
    transcript = chat("a walrus in the importer").turn("and a narwhal", "The walrus left.")
    chat("a walrus, a walrus and a narwhal")
    before = answers(*QUERIES)
    CHANGES[change](transcript)
    after = answers(*QUERIES)
    assert after == rebuilt(*QUERIES)
    assert after != before or change in ("half a line", "repeated")


@pytest.mark.usefixtures("continuing")
def test_any_sequence_of_changes_refreshes_to_the_answers_of_a_rebuild(home, session, find, answers, rebuilt):
    @seeded(12)
    @given(
        st.lists(st.tuples(st.integers(0, 1), st.sampled_from(list(CHANGES)), st.booleans()), min_size=4, max_size=9)
    )
    def check(steps):
        for folder in (".claude", ".cache"):
            shutil.rmtree(home / folder, ignore_errors=True)
        transcripts = [session(session_id=str(uuid.UUID(int=n)), at=START + timedelta(n)) for n in range(2)]
        for place, change, refreshes in [(0, "a reply", False), (1, "a turn", True), *steps]:
            if not transcripts[place].path.exists():
                transcripts[place].turn("a walrus in the importer")
            CHANGES[change](transcripts[place])
            if refreshes:
                find()
        assert answers(*QUERIES) == rebuilt(*QUERIES)

    check()


def test_a_mapped_index_is_refreshed_and_replaced_like_any_other(chat, find, cache, answers, rebuilt, monkeypatch):
    monkeypatch.setattr("index.store.session_index._MAP_FROM_BYTES", 1)
    changed, unchanged = chat("a walrus"), chat("a narwhal")
    find()
    changed.turn("an aardvark")
    assert answers(*QUERIES) == rebuilt(*QUERIES)
    os.truncate(cache / "session-index.json", 100)
    assert find("narwhal") == [unchanged.id]


def test_scores_do_not_remember_deleted_sessions(chat, answers, rebuilt):
    transcripts = [chat("walrus " * (1 + n % 7) + "narwhal " * (n % 3), "importer " * n * 9) for n in range(24)]
    answers()
    for transcript in transcripts[::2]:
        transcript.path.unlink()
    after = answers(*QUERIES)
    assert after == rebuilt(*QUERIES)
    assert len({result["score"] for result in after["walrus"]["results"]}) > 3


@pytest.mark.usefixtures("continuing")
@pytest.mark.parametrize("change", ["a turn", "same size", "truncated", "moved", "deleted"])
def test_a_change_during_a_refresh_is_taken_up_by_the_next(chat, find, answers, rebuilt, change):
    transcript, other = chat("a walrus in the importer").turn("and a narwhal"), chat("another walrus")
    read, changes = AGENTS["claude"].read, [CHANGES[change]]

    def changing_first(source, reading):
        while changes:
            changes.pop()(transcript)
        return read(source, reading)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AGENTS["claude"], "read", changing_first)
        assert other.id in find("walrus")
    assert answers(*QUERIES) == rebuilt(*QUERIES)


def test_workers_give_what_one_process_does(home, sample_home, answers, rebuilt, request):
    for agent in AGENTS:
        sample_home(agent)
    (home / "index.py").write_text("raise SystemExit('shadowed')")
    alone = rebuilt("webhook retries", "test")
    workers = request.getfixturevalue("in_parallel")
    assert answers("webhook retries", "test") == alone
    assert 1 <= len(workers) <= 4
    assert None not in [worker.poll() for worker in workers]


def test_what_a_killed_worker_left_is_read_by_the_next_run(chat, find, answers, rebuilt, in_parallel):
    transcripts = [chat(f"walrus {number}") for number in range(6)]

    class Killed(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.kill()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "Popen", Killed)
        assert len(find("walrus")) >= len(transcripts) - len(in_parallel) > 0
    assert len(find("walrus")) == len(transcripts)
    assert answers("walrus") == rebuilt("walrus")


class TestHomes:
    def test_switching_homes_reads_nothing_twice(self, home, chat, find, readings):
        work = chat("a walrus at work")
        other = (home / ".claude").rename(home / "work-home")
        private = chat("a walrus at home")
        for _ in range(2):
            assert (find("walrus"), find("walrus", "--claude-home", other)) == ([private.id], [work.id])
        assert len(readings) == 2

    def test_a_missing_home_stays_searchable_until_a_rebuild(self, home, chat, search, cache):
        chat("a walrus")
        search()
        (home / ".claude").rename(home / "unmounted")
        found = search("walrus")
        assert [result["resumable"] for result in found["results"]] == [False]
        assert "missing" in found["notes"][0]
        assert search("--reindex", "walrus")["results"] == []
        assert "walrus" not in everything_in(cache)


class TestPrivacy:
    def test_the_cache_is_for_its_owner_only(self, chat, find, cache):
        chat("a walrus")
        find()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, cache / "session-index.json")] == [0o700, 0o600]

    def test_a_rebuild_leaves_nothing_of_a_deleted_session(self, chat, cli, find, cache):
        deleted, kept = chat("a walrus", directory="/work/arctic").write("/work/arctic/tusk.py"), chat("a narwhal")
        find()
        assert "a walrus" in everything_in(cache)
        deleted.path.unlink()
        assert find() == [kept.id]
        assert cli("index", "--full").code == 0
        assert [trace for trace in ("walrus", "arctic", "tusk", deleted.id) if trace in everything_in(cache)] == []

    @pytest.mark.parametrize("pattern", ["/work/arctic", "arctic", "/work/arc*"])
    def test_an_excluded_project_leaves_nothing_and_can_come_back(self, chat, find, configure, cache, pattern):
        excluded, kept = chat("a walrus", directory="/work/arctic/src"), chat("a narwhal")
        find()
        configure(f'exclude_projects = ["{pattern}"]')
        assert find() == [kept.id]
        excluded.turn("another walrus")
        assert find("walrus") == []
        assert [trace for trace in ("walrus", "arctic", excluded.id) if trace in everything_in(cache)] == []
        configure("")
        assert find("walrus") == [excluded.id]

    def test_an_excluded_session_s_subagent_leaves_nothing_wherever_it_ran(self, chat, find, configure, cache):
        parent, subagent = chat("a walrus", directory="/work/arctic"), chat("count the tusks", directory="/tmp/scratch")
        (folder := parent.path.with_suffix("") / "subagents").mkdir(parents=True)
        subagent.path.rename(folder / "agent-a1.jsonl")
        configure('exclude_projects = ["/work/arctic"]')
        assert find() == []
        assert "tusks" not in everything_in(cache)
