"""The shell that waits for the picker's answer never outlives the picker."""

import os
import subprocess

import psutil
import pytest

from claude_find.picker import fzf
from tests.support.scripted_claude import eventually


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "picker").mkdir()
    (tmp_path / "picker/ask").write_text(fzf._ASK_SCRIPT)
    return tmp_path / "picker"


def ask(folder):
    return subprocess.Popen(["/bin/sh", "-c", fzf.asking("list")], env={"PATH": os.defpath, "PICKER": str(folder)})


def test_the_watchdog_ends_one_that_is_waiting(folder):
    os.mkfifo(folder / "questions")
    with ask(folder) as asker, subprocess.Popen(["/bin/sleep", "60"]) as screen:
        assert b" list " in (folder / "questions").read_bytes()
        watchdog = ["/bin/sh", "-c", fzf._WATCHDOG_SCRIPT, "sh", str(screen.pid), str(folder)]
        subprocess.run(watchdog, stdin=subprocess.DEVNULL, env={"PATH": os.defpath}, check=True)
        try:
            asker.wait(30)
        finally:
            asker.kill()
    assert not folder.exists()


def test_one_that_comes_while_the_picker_closes_does_not_wait(folder):
    with ask(folder) as asker:
        try:
            assert asker.wait(30) != 0
        finally:
            asker.kill()


def test_one_that_comes_while_the_folder_is_being_removed_leaves_nothing(folder, monkeypatch):
    remove = os.rmdir

    def after_a_late_asker(*arguments, **options):
        monkeypatch.setattr(os, "rmdir", remove)
        os.mkfifo(folder / "123")
        remove(*arguments, **options)

    monkeypatch.setattr(os, "rmdir", after_a_late_asker)
    fzf._remove_folder(str(folder))
    assert not folder.exists()


def test_one_that_comes_too_late_for_its_answer_is_not_left_waiting(folder, monkeypatch):
    picker, readers = fzf.Fzf([]), []
    picker._folder, fifo = str(folder), folder / str(os.getpid())
    os.mkfifo(fifo)

    def just_missed(path):
        readers.append(subprocess.Popen(["cat", path]))
        assert eventually(lambda: psutil.Process(readers[0].pid).status() == psutil.STATUS_SLEEPING)

    monkeypatch.setattr(fzf, "_open_if_listening", just_missed)
    monkeypatch.setattr(fzf, "_REPLY_PATIENCE_SECONDS", 0)
    picker.answer(fzf.FzfQuestion(os.getpid(), "preview", "-", "-", 0, 1, 80, 0, 0, ""), "text")
    with readers[0] as reader:
        has_ended = eventually(lambda: reader.poll() is not None)
        reader.kill()
    assert (has_ended, fifo.exists()) == (True, False)
