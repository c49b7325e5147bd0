"""`show --commands` and `--copy`."""

import pytest

SECRET = "sk-ant-" + "a1B2" * 10
SCRIPT = "cat > notes.txt <<'EOF'\n\tsay \"hi\" \\n\n\n  $HOME\nEOF"
COMMANDS = ["pg_restore -d shop old.dump", "pg_restore -d shop new.dump", SCRIPT, "du -sh *", f"login {SECRET}"]


@pytest.fixture
def ref(session):
    transcript = session().user("Bring the database back")
    transcript.tool("Bash", {"command": COMMANDS[0]}).tool("Bash", {"command": COMMANDS[1]})
    transcript.user("Now tidy").tool("Bash", {"command": SCRIPT}).tool("Read", {"file_path": "/work/shop/a.py"})
    transcript.tool("Bash", {"command": COMMANDS[3], "description": "Measure folders"}, "4G node_modules")
    return transcript.tool("Bash", {"command": f"\x1b[2J{COMMANDS[4]}"}).id


@pytest.fixture
def clipboard(program, home):
    program("pbcopy", f"import sys; open({str(home / 'copied')!r}, 'w').write(sys.stdin.read())")
    return home / "copied"


def listed(run):
    return [command["command"] for command in run.json["commands"]]


def test_commands_come_whole_and_in_order(cli, ref):
    assert listed(cli("show", ref, "--commands", "--json", "--no-redact")) == COMMANDS
    assert cli("show", ref, "--commands", "--no-redact").out == "\n\n".join(COMMANDS) + "\n"


@pytest.mark.parametrize(
    ("query", "numbers"),
    [("restoring", [0, 1]), ("measure the folder", [3]), ("node_modules", [3]), ("database", [0, 1]), ("blimp", [])],
    ids=["command", "description", "output", "prompt", "nothing"],
)
def test_around_narrows_them(cli, ref, query, numbers):
    run = cli("show", ref, "--commands", "--around", query, "--json")
    assert (listed(run), run.code) == ([COMMANDS[number] for number in numbers], 0 if numbers else 1)


def test_the_clipboard_gets_a_secret_and_a_pipe_does_not(cli, ref, clipboard):
    assert SECRET not in cli("show", ref, "--copy", "--around", "login").out + cli("show", ref, "--commands").out
    assert SECRET in clipboard.read_text()


def test_redact_masks_what_is_printed_and_copied(cli, ref, clipboard):
    run = cli("show", ref, "--copy", "--around", "login", "--redact")
    assert run.out.startswith("login ")
    assert SECRET not in run.out + clipboard.read_text()


def test_max_chars_keeps_whole_commands(cli, ref):
    run = cli("show", ref, "--commands", "--json", "--max-chars", 10)
    assert (listed(run), run.json["omitted_commands"]) == (["du -sh *"], 4)


def test_copy_takes_the_latest_of_the_best_matches(cli, ref, clipboard):
    assert cli("show", ref, "--commands", "--copy", "--around", "pg_restore").code == 0
    assert clipboard.read_text() == COMMANDS[1]


def test_copy_lets_a_person_choose(terminal, ref, clipboard):
    terminal.start("show", ref, "--copy", columns=80, rows=24).wait_for("du -sh")
    terminal.type("notes")
    terminal.wait_until(lambda screen: "du -sh" not in screen)
    terminal.press("Enter")
    assert terminal.exit_code() == 0
    assert clipboard.read_text() == SCRIPT


@pytest.mark.parametrize("options", [["--copy"], ["--commands", "--format", "html"], ["--commands", "--at", "x"]])
def test_options_that_cannot_work_are_bad_usage(cli, ref, options):
    assert cli("show", ref, *options).code == 2


def test_a_session_without_commands_says_so(cli, session):
    run = cli("show", session().turn("Hello").id, "--commands")
    assert (run.code, run.out, run.err) == (1, "", "This session ran no shell commands.\n")
