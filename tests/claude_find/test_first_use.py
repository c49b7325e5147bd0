"""What a person meets who knows only the README."""


def test_with_no_client_and_no_key_only_that_is_said(cli, session, sample_home):
    sample_home("codex")
    session().turn("the webhook test")
    cause, outcome = cli("--json", "the webhook test").json["notes"]
    assert ("no `claude` on PATH" in cause, outcome) == (True, "Kept the local order.")
    assert cli("ask", "the webhook test").err.endswith("so these are the closest turns.\n")


def test_a_line_of_a_file_that_is_not_here_is_said_to_be_a_search(cli, session):
    session().turn("look at src/push.go:72")
    run = cli("--no-llm", "src/push.go:72")
    assert (run.code, "no line was traced" in run.err) == (0, True)


def test_a_file_recovered_from_the_demo_can_be_traced(cli):
    cli("--demo", "show", "93bd04cf", "--file", "payouts.sql", "-o", "payouts.sql")
    assert "wrote: AND payout.settled_at < :month_end" in cli("--demo", "payouts.sql:4").out


def test_a_list_of_the_unfinished_says_what_is_open(cli):
    assert "open: Add the download link; Describe it" in cli("--demo", "--unfinished").out


def test_a_file_with_no_known_start_names_a_session_that_has_it(cli, session):
    writer = session().turn("Write it").write("/work/shop/cart.py", "total = 1\n")
    editor = session().turn("Edit it")
    editor.tool("Edit", {"file_path": "/work/shop/cart.py", "old_string": "1", "new_string": "2"})
    assert f"claude-find show {writer.id} --file cart.py" in cli("show", editor.id, "--file", "cart.py").err


def test_an_empty_or_mistyped_period_is_said_to_be_so(cli, session):
    session().turn("pelican")
    assert cli("timeline", "2020-01-01").err == "No session has a message in that period.\n"
    assert cli("timeline", "2026-W25", "--json").json["error"] == "bad_argument"
