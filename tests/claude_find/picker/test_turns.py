"""Inside a session, in the picker."""

import re

import pytest

REPLY = "Run this:\n\n```sh\nmake deploy \\\n  ENV=prod\n```\n\nOr `git push --force`."


@pytest.fixture(autouse=True)
def transcript(session, home, agents):
    transcript = session(home).turn("Set up the aviary").turn("How do I deploy?\nBe brief.", REPLY)
    transcript.user("Size the batch").tool("Bash", {"command": "wc -l refs"}, "quota exhausted")
    filler = "Nothing of note.\n\n" * 40
    transcript.assistant(f"{filler}The pelican batch is 5,000.\n\n{filler}")
    return transcript.user("Write it down").write(home / "lost.md", "Five thousand.\n").turn("Thanks").named("Birds")


@pytest.fixture
def copied(program, home):
    program("pbcopy", f"import sys; open({str(home / 'copied')!r}, 'w').write(sys.stdin.read())")
    return home / "copied"


def selected(screen):
    return re.findall(r"^[▌>] (\d) Mar", screen, re.MULTILINE)


def go_in(terminal, query, turn, **size):
    terminal.start("--no-llm", query, **{"columns": 80, "rows": 24} | size).wait_for("began")
    terminal.press("Tab")
    return terminal.wait_until(lambda screen: selected(screen) == [turn])


def test_it_opens_on_the_best_match_and_goes_back(terminal):
    go_in(terminal, "pelican", "3")
    terminal.wait_for("5 turns · Birds", "The pelican batch is 5,000.")
    terminal.press("Escape")
    terminal.wait_for("find> pelican", "began")


def test_a_match_at_a_turns_end_leaves_no_room_unused(terminal, transcript):
    transcript.turn("Count", "".join(f"line {number}\n" for number in range(80)) + "one narwhal")
    go_in(terminal, "narwhal", "6", columns=200, rows=50)
    terminal.wait_for("one narwhal", "line 32")


def test_typing_searches_within_the_session_and_enter_resumes(terminal, agents, transcript):
    go_in(terminal, "pelican", "3")
    terminal.type("deplo")
    terminal.wait_until(lambda screen: selected(screen) == ["2"] and "1 of 5 turns" in screen and "ENV=prod" in screen)
    terminal.type("\x15quota")
    terminal.wait_for("Match in tool text: quota exhausted", "$ wc -l refs")
    terminal.press("Enter")
    assert (terminal.exit_code(), agents.start["argv"][-1]) == (0, transcript.id)


@pytest.mark.parametrize(
    ("choices", "text"),
    [
        ([""], "How do I deploy?\nBe brief."),
        (["reply"], REPLY),
        (["code", "make"], "make deploy \\\n  ENV=prod"),
        (["code", "push"], "git push --force"),
    ],
)
def test_a_turns_parts_can_be_copied(terminal, copied, choices, text):
    go_in(terminal, "deploy", "2")
    terminal.choose(choices[0])
    for words in choices[1:]:
        terminal.type(words, "Enter")
    terminal.wait_until(lambda screen: "Copied" in screen and selected(screen) == ["2"])
    assert copied.read_text() == text


def test_the_read_key_shows_the_turn_with_its_tool_calls(terminal):
    go_in(terminal, "write it down", "4")
    terminal.press("C-o")
    assert "Thanks" not in terminal.wait_for("turn 4", "+Five thousand.", "Press Enter")


def test_a_lost_file_is_offered_and_restored_once_confirmed(terminal, home):
    terminal.start("--no-llm", "file:lost.md").wait_for("began")
    terminal.choose("file back")
    terminal.wait_for("Restore lost.md")
    terminal.press("Enter")
    terminal.wait_for("Restore lost.md?")
    assert not (home / "lost.md").exists()
    terminal.type("yes", "Enter")
    terminal.wait_for("Wrote ~/lost.md")
    assert (home / "lost.md").read_text() == "Five thousand.\n"
