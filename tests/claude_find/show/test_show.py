import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import tracemalloc
from html.parser import HTMLParser
from importlib.resources import files

import pytest

from claude_find.keep.layout import Archive
from index.agents import AGENTS
from index.zstd import zstd
from tests.support import SAMPLE_HOMES
from tests.support.cli import COMMAND

SECRET = "sk-ant-" + "a1B2" * 10
# Only the strict mask takes it for a secret.
BARE_KEY = "9f86d081884c7d659a2feaa0c55ad015"
FILLER = "Nothing of note happens in this sentence. "
HOSTILE = (
    "before\x1b[2J\x1b]0;title\x07\x9b\u202e <script>alert(1)</script> &#13;&#x202e;&#27;[2J\n\n"
    '<img src="http://example.test/a.png">\n\n![chart](http://example.test/b.png) <http://example.test/%1b[2J>\n\n'
    "[run](javascript:alert(1)) [open](/etc/passwd) [docs](https://example.test/docs '&#x202e;')\n\n"
    "| a |\n|--:|\n| 1 |\n\n```&#x202e;\nafter"
)
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")


@pytest.fixture
def show(cli):
    return lambda ref, *arguments: cli("show", ref, "--json", *arguments).json


@pytest.fixture
def long_session(session):
    transcript = session().turn("The very first question")
    for number in range(20):
        aside = "Then we rotated the signing keys. " if number == 11 else ""
        transcript.turn(f"Question {number}", FILLER * 40 + aside + FILLER * 40)
    return transcript.turn("One more", "The very last answer")


def texts(document):
    return [message["text"] for message in document["messages"]]


def on_terminal(*arguments, **environment):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"} | environment
    process = subprocess.Popen([COMMAND, *arguments], stdin=terminal, stdout=terminal, stderr=terminal, env=environment)
    os.close(terminal)
    output = b""
    try:
        while chunk := os.read(screen, 65536):
            output += chunk
    except OSError:  # How Linux says that the other end has closed.
        pass
    os.close(screen)
    return process.wait(60), output.decode().replace("\r\n", "\n")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("agent", AGENTS)
def test_every_sample_session_shows_what_was_typed_in_every_format(agent, cli, sample_home, show):
    sample_home(agent)
    expected = json.loads((SAMPLE_HOMES / f"{agent}.expected.json").read_text())["sessions"]
    ids = cli("timeline", "--json").ids
    assert ids
    for session_id in ids:
        messages = show(session_id)["messages"]
        typed = [message["text"] for message in messages if message["role"] == "user" and "kind" not in message]
        wanted = (expected[session_id].get("typed_inherited") or []) + expected[session_id]["typed"]
        assert len(typed) == len(wanted)
        assert all(prompt in text for prompt, text in zip(wanted, typed, strict=True))
        assert "tool" not in {message["role"] for message in messages}
        assert typed[-1] in cli("show", session_id).out
        assert typed[-1] in Page(cli("show", session_id, "--format", "html").out).text


def test_tool_messages_come_only_when_asked_for(session, show):
    transcript = session().user("List it").tool("Bash", {"command": "ls"}, "cart.py").assistant("One file.")
    assert show(transcript.id)["messages"] == [
        {"role": "user", "text": "List it", "time": "2026-03-02T09:00:01+00:00", "turn": 1},
        {"role": "assistant", "text": "One file.", "time": "2026-03-02T09:00:04+00:00", "turn": 1},
    ]
    assert texts(show(transcript.id, "--tools")) == ["List it", "ls", "cart.py", "One file."]


def test_max_chars_keeps_the_start_and_the_end_and_marks_the_gap(cli, long_session, show):
    whole, part = show(long_session.id), show(long_session.id, "--max-chars", 1000)
    assert (texts(part)[0], texts(part)[-1]) == ("The very first question", "The very last answer")
    assert [message["omitted_before"] for message in part["messages"] if "omitted_before" in message] == [
        part["omitted"]
    ]
    assert part["omitted"]["messages"] == len(texts(whole)) - len(texts(part))
    assert part["omitted"]["chars"] == len("".join(texts(whole))) - len("".join(texts(part)).replace("…", ""))
    assert "*[Left out: 37 messages" in cli("show", long_session.id, "--max-chars", 1000).out
    assert show(long_session.id, "--max-chars", len("".join(texts(whole)))) == whole


@pytest.mark.parametrize("around", [(), ("--around", "signing"), ("--around", "question")])
def test_the_bound_is_never_exceeded(around, long_session, show):
    for bound in (1, 2, 3, 7, 24, 100, 501, 1999, 7000):
        assert 0 < len("".join(texts(show(long_session.id, "--max-chars", bound, *around)))) <= bound


def test_around_gives_the_exchange_and_centres_on_the_match(long_session, show):
    assert texts(show(long_session.id, "--around", "key rotation"))[::2] == ["Question 11"]
    prompt, reply = texts(show(long_session.id, "--around", "key rotation", "--max-chars", 600))
    assert prompt == "Question 11"
    assert reply[0] == reply[-1] == "…"
    assert abs(reply.index("rotated") - len(reply) // 2) < 40


def test_around_gives_the_best_exchanges_in_their_own_order(session, show):
    transcript = session().turn("Cache the invoices").turn("Print the invoices").turn("Invoice caching, again")
    transcript.turn("日本語の検索が遅い").turn("To be or not")
    assert texts(show(transcript.id, "--around", "invoice caching"))[-2] == "Invoice caching, again"
    assert texts(show(transcript.id, "--around", "cached invoice"))[::2] == [
        "Cache the invoices",
        "Invoice caching, again",
    ]
    assert texts(show(transcript.id, "--around", "検索"))[0] == "日本語の検索が遅い"
    assert texts(show(transcript.id, "--around", "to be"))[0] == "To be or not"


def test_around_understands_the_query_that_found_the_session(session, show, find):
    transcript = session().turn("Rename the module").turn("The dispatcher drops jobs").turn("Add a test")
    assert find("dispacher") == [transcript.id]
    assert texts(show(transcript.id, "--around", "dispacher"))[::2] == ["The dispatcher drops jobs"]


def test_around_lets_synonyms_reorder_but_not_match_alone(session, show, cli):
    transcript = session().turn("Print the invoices").turn("Delete the invoices").turn("Count the invoices")
    assert texts(show(transcript.id, "--around", "remove invoices"))[::2] == ["Delete the invoices"]
    assert cli("show", transcript.id, "--around", "remove").code == 1


def test_around_reaches_tool_text_and_subagents(session, show):
    transcript = session().user("Run it").tool("Bash", {"command": "make"}, f"{FILLER * 200}segfault {FILLER * 200}")
    helper = transcript.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    helper.parent.mkdir(parents=True)
    helper.write_bytes(transcript.line("user", "Look for the heliotrope", isSidechain=True))
    prompt, output = show(transcript.id, "--around", "segfault")["messages"]
    assert (prompt["text"], output["role"], output["partial"]) == ("Run it", "tool", True)
    assert "segfault" in output["text"]
    [found] = show(transcript.id, "--around", "heliotrope")["messages"]
    assert (found["role"], found["subagent"], found["text"]) == ("tool", "agent-a1", "Look for the heliotrope")


def test_around_says_when_nothing_matches(cli, long_session):
    run = cli("show", long_session.id, "--around", "zeppelin", "--json")
    assert (run.code, run.json["messages"]) == (1, [])
    assert "Nothing in this session matches 'zeppelin'" in run.err
    assert cli("show", long_session.id, "--around", " ").code == 2


def test_a_bound_also_bounds_memory(cli, session):
    transcript = session()
    for number in range(200):
        transcript.user(f"Question {number}").tool("Bash", {"command": "cat log"}, "x" * 100_000)
    cli("timeline")
    tracemalloc.start()
    code = cli("show", transcript.id, "--tools", "--max-chars", 2000).code
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == 0
    assert peak < transcript.path.stat().st_size / 3


def test_a_cut_leaves_code_fences_balanced(cli, session):
    transcript = session().turn("Show the code", "```python\n" + "print(1)\n" * 500 + "```\nThat is all.")
    assert len(re.findall(r"(?m)^```", cli("show", transcript.id, "--max-chars", 300).out)) == 4


@pytest.mark.parametrize("options", ["", "--json", "--format=html", "--outline", "--max-chars=400", "-o out.md"])
def test_what_leaves_the_screen_is_masked_strictly_and_counted(cli, session, home, options):
    transcript = session().turn(f"Use {SECRET} and {BARE_KEY}", FILLER * 20)

    def shown(*more):
        run = cli("show", transcript.id, *options.split(), *more)
        return (home / "out.md").read_text() if "-o " in options else run.out, run.err

    text, said = shown()
    assert (SECRET in text, BARE_KEY[:12] in text, "Masked 2 possible secrets" in said) == (False, False, True)
    assert f"{SECRET} and {BARE_KEY}" in shown("--no-redact")[0]


def test_secrets_are_masked_before_cutting(cli, session):
    assert "sk-ant" not in cli("show", session().turn(f"Use {SECRET}", FILLER * 20).id, "--max-chars", 40).out


@pytest.mark.parametrize(
    ("options", "variables", "is_shown"),
    [([], {}, True), (["--redact"], {}, False), (["--json"], {}, False), ([], {"CODEX_THREAD_ID": "1"}, False)],
)
def test_only_the_persons_own_terminal_shows_a_secret(session, options, variables, is_shown):
    _, screen = on_terminal("show", session().turn(f"Use {SECRET}").id, *options, PAGER="", **variables)
    assert (SECRET in screen) == is_shown


def test_the_page_has_tool_calls_only_when_asked_for(cli, session):
    ref = session().user("List it").tool("Bash", {"command": "ls"}, "cart.py").id
    assert "cart.py" not in cli("show", ref, "--format=html").out
    assert "cart.py" in cli("show", ref, "--format=html", "--tools").out


def test_the_skills_commands_are_safe_on_a_terminal_of_an_agent_that_is_not_detected(session, claude):
    transcript = session().user(f"the words: webhook PAY-482 {BARE_KEY}").write("/work/shop/a.md", BARE_KEY)
    transcript.tool("Bash", {"command": f"curl {BARE_KEY}"}).assistant(f"The webhook takes {BARE_KEY}")
    session().turn("another webhook PAY-482")
    skill = files("claude_find.setup").joinpath("SKILL.md").read_text()
    lines = re.findall(r"claude-find ((?:search|show|related|timeline|resolve) [^`\n]*)", skill)
    assert len(lines) > 5
    for line in lines:
        words = shlex.split(
            line.replace("REF", transcript.id).replace("PATH", "a.md").replace("last week", "2026-03-02")
        )
        assert BARE_KEY[:12] not in on_terminal(*words, PAGER="")[1], line
    assert claude.calls == []


@pytest.mark.parametrize("form", ["markdown", "json", "html"])
def test_no_control_character_reaches_an_export(form, cli, session):
    transcript = session("/work/\x1b[2Jshop").turn(HOSTILE, HOSTILE).tool("Odd\x1b[2J", {"command": HOSTILE}, HOSTILE)
    out = cli("show", transcript.id, "--tools", "--format", form).out
    assert "before" in out
    assert not CONTROL.search(out)


def test_the_page_runs_nothing_requests_nothing_and_folds_tools(cli, session):
    transcript = (
        session().turn(HOSTILE, HOSTILE).tool("<b>Bash", {"command": "make"}, HOSTILE).named("</title><script>")
    )
    page = Page(cli("show", transcript.id, "--tools", "--format", "html").out)
    assert not {"script", "img", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert not {"src", "style", "open"} & {name for _, attributes in page.tags for name in attributes}
    assert all(re.match("#|https?://", attributes.get("href", "#")) for _, attributes in page.tags)
    assert any(attributes.get("content", "").startswith("default-src 'none'") for _, attributes in page.tags)
    assert ("details", {}) in page.tags
    assert page.text.count("<script>alert(1)</script>") >= 3


def test_a_terminal_gets_colour_and_no_other_escape_even_without_a_pager(session):
    transcript = session().turn("A question", f"**Bold** {HOSTILE}")
    code, screen = on_terminal("show", transcript.id, PAGER="no-such-pager")
    assert code == 0
    assert "\x1b[1mBold" in screen
    assert "<script>alert(1)</script>" in screen
    assert not CONTROL.search(re.sub(r"\x1b\[[0-9;]*m", "", screen))


def test_the_pager_gets_the_text_and_may_quit_early(long_session, program):
    program("pager", "import sys; print('paged', sys.argv[1], sys.stdin.readline())")
    code, screen = on_terminal("show", long_session.id, PAGER="pager --flag")
    assert code == 0
    assert re.fullmatch(r"paged --flag .*The very first question.*\s+", screen)


def test_an_export_is_private_and_takes_its_format_from_its_name(cli, session, home):
    transcript = session().turn("A question")
    (home / "old.json").touch(0o644)
    for name, opening in (("old.json", "{"), ("page.html", "<!doctype"), ("notes.txt", "# A question")):
        assert cli("show", transcript.id, "-o", name)[:2] == (0, "")
        assert (home / name).read_text().startswith(opening)
        assert (home / name).stat().st_mode & 0o777 == 0o600
    assert cli("show", transcript.id, "-o", "missing/a.md").err.startswith(f"Cannot write {home}/missing/a.md")


def test_an_export_never_touches_history(cli, session, home, monkeypatch):
    transcript = session().turn("A question")
    before = transcript.path.read_bytes()
    monkeypatch.setenv("CLAUDE_FIND_DATA_DIR", str(home / "data"))
    for folder in ("data/kept", ".codex"):
        (home / folder).mkdir(parents=True)
    (home / "link.md").symlink_to(transcript.path)
    (home / "shortcut").symlink_to(home / ".claude")
    loose = shutil.copy(transcript.path, home)
    for target in (transcript.path, "link.md", loose, "shortcut/a.md", ".codex/a.md", "data/kept/a.md"):
        assert cli("show", transcript.id, "--codex-home", home / "bin", "-o", target).code == 2
    assert transcript.path.read_bytes() == before
    assert not list(home.rglob("a.md"))


def test_a_kept_copy_reads_like_the_original(session, show, home, monkeypatch):
    transcript = session().turn("A question", "An answer")
    monkeypatch.setenv("CLAUDE_FIND_DATA_DIR", str(home / "data"))
    mirror = Archive(str(home / "data")).mirror_of("claude", str(home / ".claude"))
    copy = home / mirror.path / f"{transcript.path.relative_to(home / '.claude')}.zst"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(zstd.compress(transcript.path.read_bytes()))
    transcript.path.unlink()
    assert texts(show(transcript.id)) == ["A question", "An answer"]


def test_a_transcript_in_a_missing_home_gets_a_sentence(cli, session, home):
    transcript = session().turn("A question")
    cli("timeline")
    (home / ".claude").rename(home / "unplugged")
    run = cli("show", transcript.id)
    assert (run.code, run.out) == (1, "")
    assert f"The transcript {transcript.path} is gone" in run.err
