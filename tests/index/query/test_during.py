"""`--during`: sessions with a message in a day or period."""

from datetime import datetime

import pytest

from index.library import is_period
from index.query.filters import take_inline_filters
from index.query.times import parse_period

NOW = datetime(2026, 5, 20, 15)


@pytest.fixture
def long_session(session):
    """Has messages on 18, 20 and 22 May."""
    transcript = session()
    for day in (18, 20, 22):
        transcript.time = datetime(2026, 5, day, 23, 40).astimezone()
        transcript.turn("tune the walrus cache").tool("Bash", {"command": "ls"}, "a.py")
    return transcript


@pytest.mark.parametrize(
    ("day", "is_found"), [(17, False), (18, True), (19, False), (20, True), (21, False), (22, True)]
)
def test_a_session_is_found_on_the_days_of_its_messages(long_session, find, cli, day, is_found):
    date, expected = f"2026-05-{day}", [long_session.id] if is_found else []
    assert find("walrus", "--during", date) == find(f"walrus during:{date}") == expected
    assert find(f"what I did on {date}") == find("walrus", "--since", date, "--until", date) == expected
    assert (long_session.id[:8] in cli("timeline", "--during", date).out) == is_found
    assert cli("stats", "tools", "--during", date, "--json").json["total"] == len(expected)


@pytest.mark.parametrize(
    ("since", "until", "is_found"), [("23:30", "23:41", True), ("23:41", "23:50", False), ("23:50", "23:30", False)]
)
def test_since_and_until_take_any_message_between_them(long_session, find, since, until, is_found):
    found = find("walrus", "--since", f"2026-05-20T{since}", "--until", f"2026-05-20T{until}")
    assert found == ([long_session.id] if is_found else [])


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("yesterday", datetime(2026, 5, 19), datetime(2026, 5, 20)),
        ("Last  week", datetime(2026, 5, 11), datetime(2026, 5, 18)),
        ("2 days ago", datetime(2026, 5, 18), datetime(2026, 5, 19)),
        ("7d", datetime(2026, 5, 13, 15), NOW),
        ("since Monday", datetime(2026, 5, 18), NOW),
        ("2026-05-04..2026-05-08", datetime(2026, 5, 4), datetime(2026, 5, 9)),
        ("monday .. yesterday", datetime(2026, 5, 18), datetime(2026, 5, 20)),
        ("monday..friday", datetime(2026, 5, 11), datetime(2026, 5, 16)),
        ("week of 2026-05-06", datetime(2026, 5, 4), datetime(2026, 5, 11)),
        ("May 4..", datetime(2026, 5, 4), datetime(2026, 5, 21)),
        ("2026-04", datetime(2026, 4, 1), datetime(2026, 5, 1)),
    ],
)
def test_periods(words, start, end):
    period = parse_period(words, NOW)
    assert is_period(words)
    assert (period.start, period.end) == (start.timestamp(), end.timestamp())


@pytest.mark.parametrize(
    "words", ["", "last week in review", "component", "2026-02-31", "2026-03-25T14:30", "..", "2026-05-08..2026-05-04"]
)
def test_what_is_no_period_is_refused(cli, words):
    assert not is_period(words)
    assert cli("timeline", "--during", words, "--json").json["error"] == "bad_argument"


@pytest.mark.parametrize(
    ("typed", "quoted"),
    [
        ("cache during:last week", 'cache during:"last week"'),
        ("during:May 19 cache is slow", 'during:"May 19" cache is slow'),
        ("since:2 weeks ago until:last week cache", 'since:"2 weeks ago" until:"last week" cache'),
        ("during:yesterday cache agent:codex", 'during:"yesterday" cache agent:codex'),
    ],
)
def test_a_time_needs_no_quotes_since_a_shell_drops_them(typed, quoted):
    filters, _, rest = take_inline_filters(typed, NOW)
    assert (filters, [], rest) == take_inline_filters(quoted, NOW)
    assert filters.is_narrowing
    assert rest.split()[0] == "cache"


def test_a_filter_that_leaves_nothing_is_named_whole(long_session, cli):
    assert 'filter: during:"March 2020".' in cli("--no-llm", "walrus", "during:March 2020").err
