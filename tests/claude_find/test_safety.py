"""Text stays text, and the agents' files stay as they are."""

import re

import pytest

from tests.support.standin_agents import NAMES

# A window title, the clipboard, blinking, an 8-bit sequence, a bell, a carriage return and a right-to-left override.
ESCAPES = "\x1b]0;title\x07\x1b]52;c;eA==\x07\x1b[5m\x9b5m\x07\r\u202e"
ACTED_ON = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")

REF_COMMANDS = ("resolve --pretty", "resume --print", "show --tools", "related", "doctor")
# The commands that must not succeed, and their exit codes.
FAILURES = {
    **{f"{command} cafe": 2 for command in REF_COMMANDS},
    **{f"{command} typed{ESCAPES}": 1 for command in REF_COMMANDS},
    "resume --print beef": 1,
    "resume --print feed": 1,
    "related beef": 1,
    "related feed": 1,
}


@pytest.fixture(params=["directory exists", "directory gone"])
def hostile(request, session, home, claude):
    """Escapes in everything that a transcript or a model supplies."""
    directory = home / f"zoo{ESCAPES}\t\n"
    if request.param == "directory exists":
        directory.mkdir()
    for number in (1, 2):
        transcript = session(directory, f"cafe000{number}", branch=f"branch{ESCAPES}")
        transcript.turn(f"pelican {ESCAPES} {number}", f"pelican {ESCAPES}").write(directory / f"pelican{ESCAPES}.md")
        transcript.tool(f"Tool{ESCAPES}", {"command": ESCAPES}, f"pelican {ESCAPES}").named(f"name{ESCAPES}{number}")
        transcript.record(type="ai-title", aiTitle=f"title{ESCAPES}").write(directory / "notes.md")
    session(directory, f"{ESCAPES}beef").user("/clear").tool("Bash", {"command": "pelican"})
    session(directory, f"{ESCAPES}feed").turn("pelican").named("odd id")
    claude.answers(structured_output={"scores": [{"key": "s1", "score": 90, "reason": f"reason{ESCAPES}"}]})


def test_no_escape_reaches_stdout_or_stderr(cli, hostile):
    commands = [
        *("pelican", "--file=notes.md pelican", "pelican.md", "--show-prompt pelican", "search", "keep", "keep --list"),
        *("timeline", "timeline --group-by=project", "stats tools", "stats tokens --group-by=project", "doctor"),
        *(
            f"{command} {ref}"
            for command in REF_COMMANDS
            for ref in ("cafe0001", "cafe", "beef", "feed", f"typed{ESCAPES}")
        ),
    ]
    runs = {(line, *form): cli(*line.split(" "), *form) for line in commands for form in ([], ["--json"])}
    assert "reason" in runs["pelican",].out
    assert {words: run.code for words, run in runs.items() if run.code} == {
        (line, *form): code for line, code in FAILURES.items() for form in ([], ["--json"])
    }
    assert [words for words, run in runs.items() if ACTED_ON.search(run.out + run.err)] == []


@pytest.mark.parametrize("hostile", ["directory gone"], indirect=True)
def test_no_escape_reaches_the_picker_or_its_questions(terminal, hostile):
    terminal.start("pelican", columns=200).wait_for("ranked by Claude", "reason")
    for ref, shown in [("feed", "Cannot be resumed"), ("cafe0002", "claude-find resume")]:
        terminal.type(f"\x15{ref}")
        terminal.wait_for(shown, "1 session ")
    terminal.press("Enter")
    terminal.wait_for("recreate it")
    terminal.press("q", "Enter")
    assert not re.search(r"\x1b\]|[\x07\x9b\u202e]|\x1b\[(\d*;)*5[;m]", terminal.received().decode())


def test_no_command_changes_a_home(cli, claude, sample_home, home):
    folders = [sample_home(agent) for agent in NAMES]

    def state():
        paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}

    before = state()
    claude.scores(s1=90)
    commands = ["index", "webhook", "--reindex", "timeline", "stats tokens", "keep --auto on", "keep --list", "doctor"]
    records = cli("timeline", "--json").json["results"]
    for session_id in {record["agent"]: record["session_id"] for record in records if record["resumable"]}.values():
        commands += [f"{command} {session_id}" for command in ("resolve --agent=all", "resume --print", "show --tools")]
    commands += ["related 1b6f", "doctor 1b6f", "keep --forget 1b6f", "index --full"]
    assert [line for line in commands if cli(*line.split()).code] == []
    assert state() == before
