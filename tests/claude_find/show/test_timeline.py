"""`timeline PERIOD`, and the rows for a stand-up."""

from datetime import UTC, datetime, timedelta

import pytest

from claude_find.cli.parsing import split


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
    assert details == ["1 commit: 3f2a9c1", f"opened {url}", "ended: The review is still to come."]
    assert "ended" not in cli("timeline").out
    assert cli("timeline", "--json").json["results"][0]["last_reply"] == "The review is still to come."


def test_a_session_that_went_on_is_filed_inside_the_period(cli, session):
    long = session(at=datetime(2026, 5, 19, 9).astimezone()).turn("Start the walrus cache")
    long.time = datetime(2026, 5, 22, 15).astimezone()
    long.turn("Finish it")
    short = session(at=datetime(2026, 5, 19, 14).astimezone()).turn("A quick fix")
    heading, first, second, detail = cli("timeline", "2026-05-19").out.splitlines()
    assert heading.startswith("2026-05-19 Tuesday")
    assert (short.id[:8] in first, long.id[:8] in second, " 09:" in second) == (True, True, True)
    assert detail.strip().startswith("went on until 2026-05-22 15:")
    assert cli("timeline", "2026-05-19", "--limit", "1", "--json").ids == [short.id]


def test_a_row_has_only_what_was_done_in_the_period(cli, session):
    transcript = session()
    for day, commit, number in ((18, "1111aaa", 64), (19, "2222bbb", 6), (20, "3333ccc", 7)):
        transcript.time = datetime(2026, 5, day, 9).astimezone()
        transcript.user("Go on from 1111aaa" if day > 18 else "Start")
        transcript.tool("Bash", {"command": "git commit -m Work"}, f"[main {commit}] Work")
        transcript.tool("Bash", {"command": "gh pr create --fill"}, f"https://github.com/acme/shop/pull/{number}")
        transcript.assistant(f"Day {day} is done with ghp_{'a1B2c3' * 6}")
    *_, commits, opened, ended = lines = [
        line.strip() for line in cli("timeline", "2026-05-19", "--long").out.splitlines()
    ]
    assert (len(lines), commits, opened) == (6, "1 commit: 2222bbb", "opened https://github.com/acme/shop/pull/6")
    assert ended.startswith("ended: Day 19 is done")
    assert "a1B2c3" not in ended
    assert "3 commits" in cli("timeline", "May 2026").out
