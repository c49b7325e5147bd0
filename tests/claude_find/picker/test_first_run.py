"""The picker opens while a large history is still being indexed."""

import os
import subprocess
from datetime import timedelta

import pytest

from claude_find import folders
from claude_find.app import App
from claude_find.settings import GeneralOptions, load_settings
from index.fs import file_lock
from index.refresh import update
from tests.support.cli import COMMAND
from tests.support.transcripts import START


@pytest.fixture
def birds(session, home):
    """Newest first, and together large enough to be indexed in the background."""
    made = []
    for age in range(6):
        transcript = session(home, at=START - timedelta(days=age)).turn(f"pelican number{age}", "pelican " * age)
        transcript.record(type="progress", padding="x" * 2_200_000)
        os.utime(transcript.path, (transcript.time.timestamp(),) * 2)
        made.append(transcript.id)
    return made


@pytest.fixture
def other_indexer():
    lock = file_lock(os.path.join(folders.cache_folder(), "refresh.lock"))
    lock.acquire()
    yield lock
    if lock.acquired:
        lock.release()


def test_a_stopped_first_index_has_the_newest_and_the_next_run_reads_only_the_rest(cli, birds, monkeypatch):
    read, run, is_due = [], update.run, update.Snapshots.is_due

    def stop_after_two(snapshots):
        if len(read) == 2:
            snapshots.stopped.set()
        return is_due(snapshots)

    monkeypatch.setattr(update, "run", lambda job: read.append(job.source.path) or run(job))
    monkeypatch.setattr(update.Snapshots, "is_due", stop_after_two)
    app = App(load_settings(GeneralOptions()))
    app.refresh(in_background=True)
    app.library.background.join()
    app.library.background.cache.settle()
    assert app.library.follow_background()
    assert [session.id for session in app.library.sessions] == birds[:3]
    continued = cli("--no-llm", "--json", "pelican").json["results"]
    assert (len(continued), len(read), len(set(read))) == (6, 6, 6)
    assert cli("--no-llm", "--json", "--reindex", "pelican").json["results"] == continued


def test_the_part_of_a_thread_that_a_snapshot_holds_is_dropped_by_the_next_update(cli, birds, session, monkeypatch):
    long = session("/work/secret")
    for number in range(100):
        long.turn(f"walrus {number}")
    monkeypatch.setattr(update.Snapshots, "is_due", lambda snapshots: snapshots.stopped.set())
    app = App(load_settings(GeneralOptions()))
    app.refresh(in_background=True)
    app.library.background.join()
    app.library.background.cache.settle()
    long.path.unlink()
    app.refresh()
    assert len(app.library.sessions) == 6
    assert app.library.cache.full_text().with_any_form(["walrus"]) == []


def test_the_picker_opens_at_once_and_asks_claude_when_the_index_is_complete(terminal, claude, birds, other_indexer):
    claude.scores(s6=90)
    terminal.start("pelican").wait_for("0 sessions", "another claude-find is indexing")
    assert claude.calls == []
    other_indexer.release()
    terminal.wait_for("6 sessions", "ranked by Claude")
    (call,) = claude.calls
    assert call["stdin"].count('{"key"') == 6


def test_escape_does_not_wait_for_the_index(terminal, birds, other_indexer):
    terminal.start().wait_for("indexing")
    terminal.press("Escape")
    assert terminal.exit_code() == 130
    terminal.assert_left_clean()


def test_a_listing_waits_for_another_process_and_says_so(birds, other_indexer):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([COMMAND, "--no-llm", "--print", "pelican"], text=True, **pipes) as process:
        assert "Waiting for another claude-find" in process.stderr.readline()
        other_indexer.release()
        assert process.stdout.read().count("--resume") == 6


@pytest.fixture
def partial_index(birds, monkeypatch):
    is_due = update.Snapshots.is_due
    monkeypatch.setattr(update.Snapshots, "is_due", lambda snapshots: snapshots.stopped.set() or is_due(snapshots))
    app = App(load_settings(GeneralOptions()))
    app.refresh(in_background=True)
    app.library.background.join()
    app.library.background.cache.settle()


def test_the_warning_of_expiry_waits_for_the_whole_index(terminal, partial_index, other_indexer):
    assert "may delete" not in terminal.start("--no-llm").wait_for("another claude-find is indexing", "began")
    other_indexer.release()
    terminal.wait_for("may delete 6 sessions")


def test_the_reader_does_not_wait_for_the_rest_of_the_index(terminal, partial_index, other_indexer):
    terminal.start("--no-llm", "pelican").wait_for("another claude-find is indexing", "began")
    terminal.press("C-o")
    assert "updating the index" not in terminal.wait_for("Press Enter to go back", "> pelican number")
