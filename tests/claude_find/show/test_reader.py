"""`show --at`: the whole session, opened at the match."""

import re
import shutil

import pytest

LESS, MORE = shutil.which("less"), shutil.which("more")
needs_less = pytest.mark.skipif(not LESS, reason="less is not installed")


@pytest.fixture
def transcript(session, home):
    if LESS:
        (home / "bin/less").symlink_to(LESS)
    transcript = session().turn("The very first question")
    asides = {5: "Early on, a key rotation.", 20: "Then we rotated the signing keys.", 35: "Later, signing keys again."}
    for number in range(50):
        transcript.turn(f"Question {number}", asides.get(number, "Nothing of note."))
        if number == 30:
            transcript.tool("Bash", {"command": "make"}, "noise " * 20 + "quota exhausted " + "noise " * 600)
            transcript.tool("Bash", {"command": "ls"}, "an unrelated listing")
    return transcript


def marked(screen):
    return re.findall(r"^> (.*?) *$", screen, re.MULTILINE)


@needs_less
@pytest.mark.parametrize("settings", [{}, {"LESS": "-FXEaM"}], ids=["plain", "own settings"])
def test_less_opens_at_the_best_match_and_steps_through_the_others(terminal, transcript, settings):
    terminal.start("show", transcript.id, "--at", "rotating signign keys", columns=80, rows=24, **settings)
    screen = terminal.wait_for("n next match", "N previous", "q quit")
    assert marked(screen) == ["Then we rotated the signing keys."]
    assert re.search(r"\x1b\[7mrotated\x1b", terminal.screen(styled=True))
    terminal.press("n")
    terminal.wait_for("> Later, signing keys again.")
    terminal.press("N", "N")
    terminal.wait_for("> Early on, a key rotation.")
    terminal.press("g")
    terminal.wait_for("Agent", "The very first question")
    terminal.press("q")
    assert terminal.exit_code() == 0


@needs_less
def test_the_picker_opens_the_reader_at_another_form_of_a_word_in_tool_output(terminal, transcript):
    terminal.start("--no-llm", "exhausting agent:claude", columns=80, rows=24).wait_for("The very first question")
    terminal.press("C-o")
    (line,) = marked(terminal.wait_for("q back to the picker"))
    assert "exhausted" in line
    terminal.press("q")
    terminal.wait_for("exhausting agent:claude")


@needs_less
def test_without_a_match_the_session_opens_at_its_start(terminal, transcript):
    terminal.start("show", transcript.id, "--at", "zeppelin").wait_for("No word of the query", "very first question")


@pytest.mark.skipif(not MORE, reason="more is not installed")
def test_more_opens_at_the_match(terminal, transcript):
    terminal.start("show", transcript.id, "--at", "rotated signing", PAGER=MORE).wait_for("> Then we rotated")


def test_without_a_pager_the_best_match_is_repeated_at_the_end(terminal, transcript):
    terminal.start("show", transcript.id, "--at", "rotated signing", PAGER="")
    assert re.search(r"best is on line \d+: Then we rotated the signing keys", terminal.wait_for("[exit 0]"))


def test_tool_text_is_added_only_where_it_matches(cli, transcript):
    whole = cli("show", transcript.id, "--json").json["messages"]
    messages = cli("show", transcript.id, "--json", "--at", "quota").json["messages"]
    (added,) = [message for message in messages if message not in whole]
    assert added["best_match"]
    assert "quota exhausted" in added["text"]
    assert len(messages) == len(whole) + 1


def test_a_match_in_a_subagent_is_shown(cli, session, home):
    transcript = session().turn("Look into it")
    subagent = session(session_id=transcript.id)
    subagent.path = transcript.path.with_suffix("") / "subagents/agent-a1.jsonl"
    subagent.path.parent.mkdir(parents=True)
    fields = {"isSidechain": True, "agentId": "a1"}
    subagent.user("Find the cause", **fields).assistant("A zeppelin did it.", **fields)
    first, *_, last = cli("show", transcript.id, "--json", "--at", "zeppelins").json["messages"]
    assert (first["text"], last["text"], last["best_match"]) == ("Look into it", "A zeppelin did it.", True)


def test_the_html_outline_links_to_each_prompt(cli, session):
    transcript = session().turn("First <b>").turn("Second")
    page = cli("show", transcript.id, "--format", "html").out
    links = re.findall(r'<li value="\d"><a href="#(m\d+)" dir="auto">(.*?)</a>', page)
    assert [text for _, text in links] == ["First &lt;b&gt;", "Second"]
    assert all(f'<section id="{target}" class="user">' in page for target, _ in links)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("3f2a9c1", "[main 3f2a9c1d]"),
        ("3f2a9c1d" + "0" * 32, "[main 3f2a9c1d]"),
        ("https://github.com/acme/shop/commit/3f2a9c1d00", "[main 3f2a9c1d]"),
        ("PR 64", "https://"),
        ("#64", "https://"),
        ("PR 64 limit", "Is this PR"),
    ],
)
def test_a_commit_or_pull_request_opens_where_it_was_made(cli, session, query, expected):
    url = "https://github.com/acme/shop/pull/64"
    transcript = session().turn("Is this PR over the limit of 64 MB?").user("Ship it")
    transcript.tool("Bash", {"command": "git commit -m Cart"}, "[main 3f2a9c1d] Cart")
    transcript.tool("Bash", {"command": "gh pr create --fill"}, url).turn(f"Lint fails for 3f2a9c1d in {url}")
    messages = cli("show", transcript.id, "--json", "--at", query).json["messages"]
    (best,) = [message["text"] for message in messages if message.get("best_match")]
    assert best.startswith(expected)
    assert cli("show", transcript.id, "--around", query).code == 0
