"""What differs on Windows, as far as another system can show it."""

import pytest

from claude_find.term import shell
from tests.support.cli import run_process


@pytest.fixture
def windows_shells(monkeypatch):
    monkeypatch.setattr(shell, "is_windows", lambda: True)


def test_the_resume_line_suits_both_cmd_and_powershell(windows_shells, cli, session, home):
    (home / "my shop").mkdir()
    shop = session(home / "my shop").turn("pelican")
    assert cli("resume", shop.id, "--print").out == f'cmd /c "cd /d {home}/my shop&& claude --resume {shop.id}"\n'
    other = (home / ".claude").rename(home / "other")
    line = cli("resume", shop.id, "--print", "--claude-home", other).out
    assert line == f'cmd /c "cd /d {home}/my shop&& set CLAUDE_CONFIG_DIR={other}&& claude --resume {shop.id}"\n'


@pytest.mark.parametrize("name", ["R&D", "100%", "$x", 'a"b'])
def test_a_directory_that_a_windows_shell_would_act_on_stays_out_of_the_line(windows_shells, cli, session, home, name):
    (home / name).mkdir()
    transcript = session(home / name).turn("pelican")
    assert cli("resume", transcript.id, "--print").out == f"claude-find resume {transcript.id}\n"


@pytest.mark.parametrize("words", [["timeline"], ["--no-llm", "pelican"]])
def test_a_pipe_gets_utf8_whatever_the_code_page(session, monkeypatch, words):
    session().turn("pelican 日本語")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "日本語" in run_process(*words, encoding="utf-8").out


def test_a_directory_that_the_locale_cannot_spell_is_a_message(session, program, home, monkeypatch):
    program("claude", "")
    transcript = session(home / "日本語").turn("pelican")
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    run = run_process("resume", transcript.id, "--recreate-dir", encoding="utf-8")
    assert (run.code, "Traceback" in run.err, "LC_ALL" in run.err) == (1, False, True)
