"""`timeline PERIOD`, and the rows for a stand-up."""

from datetime import UTC, datetime, timedelta

import pytest

from claude_find.cli.parsing import split
from index.agents import AGENTS


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("timeline", "timeline"),
        ("timeline last week", "timeline"),
        ("timeline --json Yesterday", "timeline"),
        ("timeline 2026-03-02", "timeline"),
        ("timeline view is broken", "search"),
        ("timeline bug last week", "search"),
        ("-- timeline last week", "search"),
    ],
)
def test_only_a_period_makes_the_words_a_timeline(words, command):
    assert split(words.split()).command == command


def test_a_period_lists_as_during_does_and_calls_no_model(cli, session, claude):
    now = datetime.now(UTC)
    wanted = session(at=now.replace(hour=12) - timedelta(days=7)).turn("Mend the timeline view")
    session(at=now - timedelta(days=30)).turn("An older timeline")
    run = cli("timeline", "last", "week", "--json")
    assert run.ids == [wanted.id]
    assert run == cli("timeline", "--during", "last week", "--json")
    assert claude.runs == []
    assert cli("timeline", "today", "--during", "yesterday").code == 2


def test_a_row_says_what_was_made_and_how_it_ended(cli, session):
    url = "https://github.com/acme/shop/pull/64"
    transcript = session().user("Ship the cart")
    transcript.tool("Bash", {"command": "git commit -m 'Fix cart'"}, "[main 3f2a9c1] Fix cart\n 1 file changed")
    transcript.tool("Bash", {"command": "gh pr create --fill"}, url).assistant("The review is still to come.")
    details = [line.strip() for line in cli("timeline", "--long").out.splitlines()[2:]]
    assert details == ["PR #64: Fix cart", "3f2a9c1 Fix cart", "ended: The review is still to come."]
    assert "ended" not in cli("timeline").out
    assert cli("timeline", "--json").json["results"][0]["last_reply"] == "The review is still to come."


def test_a_session_that_went_on_is_filed_inside_the_period(cli, session):
    long = session(at=datetime(2026, 5, 19, 9).astimezone()).turn("Start the walrus cache")
    long.time = datetime(2026, 5, 22, 15).astimezone()
    long.turn("Finish it")
    short = session(at=datetime(2026, 5, 19, 14).astimezone()).turn("A quick fix")
    heading, first, second, detail = cli("timeline", "2026-05-19", "--group-by", "day").out.splitlines()
    assert heading.startswith("2026-05-19 Tuesday")
    assert (short.id[:8] in first, long.id[:8] in second, " 09:" in second) == (True, True, True)
    assert detail.strip().startswith("went on until 2026-05-22 15:")
    assert cli("timeline", "2026-05-19", "--limit", "1", "--json").ids == [short.id]


def commit(transcript, commit_hash, subject):
    return transcript.tool("Bash", {"command": f"git commit -m '{subject}'"}, f"[main {commit_hash}] {subject}")


def test_a_period_has_only_what_was_done_in_it_and_reads_no_transcript(cli, session, monkeypatch):
    transcript = session()
    for day, commit_hash, number in ((18, "1111aaa", 64), (19, "2222bbb", 6), (20, "3333ccc", 7)):
        transcript.time = datetime(2026, 5, day, 9).astimezone()
        commit(transcript.user("Go on from 1111aaa" if day > 18 else "Start"), commit_hash, f"Work of day {day}")
        url = f"https://github.com/acme/shop/pull/{number}"
        transcript.tool("Bash", {"command": f'gh pr create --title "Ship \\"{day}\\"" --body x'}, url)
        transcript.assistant(f"Day {day} is **done** with ghp_{'a1B2c3' * 6}")
    cli("index")
    monkeypatch.setattr(AGENTS["claude"], "read", lambda *_: pytest.fail("read a transcript"))
    for period in (["2026-05-19"], ["--since", "2026-05-19", "--until", "2026-05-19"]):
        (found,) = cli("timeline", *period, "--json").json["results"]
        assert (found["commits"], found["pull_requests"]) == (["2222bbb"], ["https://github.com/acme/shop/pull/6"])
        assert [(made["kind"], made["title"], made["turn"], made["time"][:10]) for made in found["made"]] == [
            ("commit", "Work of day 19", 2, "2026-05-19"),
            ("pull_request", 'Ship "19"', 2, "2026-05-19"),
        ]
        assert found["last_reply"] == "Day 19 is **done** with [secret]"
    text = cli("timeline", "2026-05-19", "--long").out
    assert [part in text for part in ("day 19", "ended: Day 19 is done", "day 18", "day 20")] == [
        True,
        True,
        False,
        False,
    ]
    assert cli("timeline", "2026-05-18..2026-05-19", "--json").json["results"][0]["commits"] == ["1111aaa", "2222bbb"]


def test_a_pipe_gets_the_strict_mask(cli, session):
    said = "the password is opensesame"
    commit(session().user(said), "1111aaa", said).tool("TodoWrite", {"todos": [{"content": said}]}).assistant(said)
    for arguments in (["2026-03-02"], []):
        text = cli("timeline", *arguments, "--long").out
        assert ("opensesame" in text, text.count("the password is [secret]") >= 4) == (False, True)


def test_a_period_is_summed_up_by_project(cli, session):
    shipped = commit(session().user("Ship the cart"), "1111aaa", "Fix cart")
    commit(shipped, "2222bbb", "Fix cart").assistant("Amended.")
    talked = session().turn("Weigh two designs for the basket")
    session().user("Review this diff", entrypoint="sdk-cli").assistant("Fine.", entrypoint="sdk-cli")
    open_one = session("/work/blog").user("Move the feed")
    open_one.tool("TodoWrite", {"todos": [{"content": "Redirect the old feed", "status": "pending"}]}).assistant(
        "Half."
    )
    assert sorted(cli("timeline", "2026-03-02").out.strip().split("\n\n")) == [
        f"blog  1 session\nWorked on:\n- Move the feed ({open_one.id[:8]})\n"
        f"Still open:\n- Move the feed ({open_one.id[:8]})\n  - Redirect the old feed",
        "shop  2 sessions, 1 automated run\nDone:\n- Fix cart\n"
        f"Also worked on:\n- Weigh two designs for the basket ({talked.id[:8]})",
    ]
