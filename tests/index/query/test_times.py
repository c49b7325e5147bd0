import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.query.parse import parse
from index.query.times import find_period, parse_bound
from index.sessions.filters import Filters
from tests.support.checks import seeded

NOW = datetime(2026, 4, 15, 14, 30)  # a Wednesday
ZONES = ["UTC", "PST8PDT,M3.2.0,M11.1.0", "IST-5:30", "LINT-14"]


@pytest.fixture
def zone(monkeypatch):
    def enter(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    return enter


def local(period):
    return datetime.fromtimestamp(period.start), datetime.fromtimestamp(period.end)


def moments(*texts):
    return tuple(datetime.fromisoformat(text if text.startswith("20") else f"2026-{text}") for text in texts)


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("today", "04-15", "04-16"),
        ("Yesterday", "04-14", "04-15"),
        ("the day before yesterday", "04-13", "04-14"),
        ("this week", "04-13", "04-20"),
        ("last week", "04-06", "04-13"),
        ("last weekend", "04-11", "04-13"),
        ("over the weekend", "04-11", "04-13"),
        ("from last month", "03-01", "04-01"),
        ("earlier this month", "04-01", "05-01"),
        ("last year", "2025-01-01", "01-01"),
        ("in the last 3 days", "04-12T14:30", "04-15T14:30"),
        ("three days ago", "04-12", "04-13"),
        ("the week before last", "03-30", "04-06"),
        ("last week on Tuesday", "04-07", "04-08"),
        ("on Monday last week", "04-06", "04-07"),
        ("in March last year", "2025-03-01", "2025-04-01"),
        ("in March of 2024", "2024-03-01", "2024-04-01"),
        ("on Monday", "04-13", "04-14"),
        ("last Wednesday", "04-08", "04-09"),
        ("in March", "03-01", "04-01"),
        ("in May", "2025-05-01", "2025-06-01"),
        ("in may", "2025-05-01", "2025-06-01"),
        ("last December", "2025-12-01", "01-01"),
        ("in sept 2024", "2024-09-01", "2024-10-01"),
        ("on March 8", "03-08", "03-09"),
        ("on May 3", "2025-05-03", "2025-05-04"),
        ("on the 3rd of May", "2025-05-03", "2025-05-04"),
        ("on 2026-03-25", "03-25", "03-26"),
    ],
)
def test_a_time_in_the_sentence_is_in_the_local_zone(zone, phrase, start, end):
    for name in ZONES:
        zone(name)
        period, rest = find_period(f"the flaky test {phrase}, again", NOW)
        assert local(period) == moments(start, end)
        assert rest.split() == ["the", "flaky", "test", ",", "again"]


@pytest.mark.parametrize(("text", "day"), [("cyber Monday", "04-13"), ("webhook 2026-03-25 timeout", "03-25")])
def test_a_closing_weekday_and_a_bare_date_are_both_times_and_words(text, day):
    query = parse(text, Filters(), NOW)
    assert (local(query.period)[0], query.text) == (*moments(day), text)


def test_a_session_that_speaks_of_the_date_is_favoured_like_one_from_it(chat, find):
    speaking = chat("My wedding is on June 14", at=datetime(2020, 1, 1, tzinfo=UTC))
    chat("A wedding gift, for a wedding", at=datetime(2020, 2, 1, tzinfo=UTC))
    assert find("wedding on June 14")[0] == speaking.id
    assert find("June 14") == [speaking.id]


def test_a_date_alone_lists_that_day(chat, find):
    then, _ = chat("importer", at=datetime(2020, 1, 1, 12, tzinfo=UTC)), chat("exporter")
    assert find("2020-01-01") == find("what did I ask 2020-01-01") == [then.id]


@pytest.mark.parametrize(
    ("phrase", "inside", "outside"),
    [
        ("this morning", "04-15T09:00", "04-15T14:00"),
        ("yesterday evening", "04-14T20:00", "04-14T10:00"),
        ("last night", "04-15T01:00", "04-14T12:00"),
        ("an hour ago", "04-15T13:30", "04-15T10:00"),
        ("two weeks ago", "04-02T12:00", "04-12"),
        ("a few days ago", "04-13", "04-01"),
        ("a couple of months ago", "02-10", "04-14"),
        ("early March", "03-03", "03-25"),
        ("late March", "03-31T20:00", "03-03"),
    ],
)
def test_a_loose_time_covers_what_is_meant(phrase, inside, outside):
    start, end = local(find_period(phrase, NOW)[0])
    assert [start <= moment < end for moment in moments(inside, outside)] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "may",
        "this may fail",
        "step 2 may fail",
        "why log in may fail",
        "last commit",
        "revert the last two commits",
        "the last day of the month",
        "march through the list",
        "monday.com integration",
        "on monday.com",
        "fix date.today",
        "fix today() in the report",
        "notes/yesterday.md",
        "the last_week column",
        "cron on 31 February",
        'the "last week" filter',
        "3 days retention",
        "weekend mode",
        "the friday deploy freeze",
        "run it every monday",
        "tacos next tuesday",
        "Wednesday",
        "errata for 2026-03-19-plan.md",
        "the weekend banner",
    ],
)
def test_what_is_not_a_date(text):
    assert find_period(text, NOW) == (None, text)


def test_last_month_crosses_the_year():
    assert local(find_period("last month", datetime(2026, 1, 31))[0]) == moments("2025-12-01", "01-01")


@pytest.mark.parametrize(
    ("value", "start", "end"),
    [
        ("30m", "04-15T14:00", "04-15T14:00"),
        ("12h", "04-15T02:30", "04-15T02:30"),
        ("7d", "04-08T14:30", "04-08T14:30"),
        ("2 weeks ago", "04-01T14:30", "04-01T14:30"),
        ("yesterday", "04-14", "04-15"),
        ("last-week", "04-06", "04-13"),
        ("monday", "04-13", "04-14"),
        ("2025-12", "2025-12-01", "01-01"),
        ("2026-03-08", "03-08", "03-09"),
        ("2026-03-25T14:30", "03-25T14:30", "03-25T14:30"),
    ],
)
def test_a_bound_is_in_the_local_zone(zone, value, start, end):
    for name in ZONES:
        zone(name)
        assert local(parse_bound(value, NOW)) == moments(start, end)


@pytest.mark.parametrize("value", ["", "soon", "7", "-7d", "7x", "2026-13", "2026-02-30", "999999y", "yesterday ish"])
def test_a_malformed_bound_is_refused(value):
    assert parse_bound(value, NOW) is None


WORDS = "last past this on in of the a few 0 31 999 2099 29th may feb sept monday night days year weeks ago back today"


@seeded(300)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=5).map(" ".join))
def test_any_sentence_gives_an_ordered_period_or_none(text):
    for period in (find_period(text, NOW)[0], parse_bound(text, NOW)):
        assert period is None or period.start <= period.end


def days_ago(days, hour=12):
    return (datetime.now().replace(hour=hour, minute=0) - timedelta(days)).astimezone(UTC)


def test_a_time_favours_its_period_and_excludes_nothing(chat, search):
    older, wanted, newer = (chat("the flaky webhook test", at=days_ago(days)) for days in (90, 14, 2))
    chat("an unrelated session", at=days_ago(14))
    found = search("the flaky webhook test two weeks ago")
    ids = [result["session_id"] for result in found["results"]]
    assert (ids[0], set(ids[1:])) == (wanted.id, {older.id, newer.id})
    assert "two weeks ago" in found["notes"][0]


@pytest.mark.parametrize("name", ZONES)
def test_time_alone_lists_that_period_newest_first(zone, chat, find, name):
    zone(name)
    times = [days_ago(2, 23), days_ago(1, 0), days_ago(1, 23), days_ago(0, 0)]
    _, early, late, _ = (chat("what I did yesterday", at=at) for at in times)
    assert find("what did we build yesterday") == [late.id, early.id]
    assert find("what I did yesterday") == find("--since", "yesterday", "--until", "yesterday") == [late.id, early.id]


@pytest.mark.parametrize("lead", ["in ", "on the ", "back around "])
def test_the_text_read_from_each_word_does_not_grow_with_the_query(lead):
    """The pattern is tried at every word, so a longer reach makes the work quadratic."""
    short, long = (find_period(lead * times + "last week", NOW)[0].phrase for times in (10, 800))
    assert short == long
    assert len(long.split()) <= 8
