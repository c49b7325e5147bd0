"""Filters inside a query, time words that are the topic, and searches in plain words."""

from datetime import UTC, datetime, timedelta

import pytest

from index.ranking.request import Request


@pytest.mark.parametrize(
    ("flag", "inline"),
    [
        (("--since", "1d"), "since:2020-01"),
        (("--project", "new"), "project:old"),
        (("--agent", "codex"), "agent:claude"),
    ],
)
def test_an_inline_filter_never_widens_a_flag(chat, find, flag, inline):
    old = chat("the webhook test", directory="/work/old", at=datetime(2021, 1, 1, tzinfo=UTC))
    assert find(f"webhook {inline}") == [old.id]
    assert find(*flag, f"webhook {inline}") == []


def test_an_inline_filter_narrows_a_flag(chat, find):
    _, shop = chat("webhook", directory="/work/blog"), chat("webhook", directory="/work/shop")
    assert find("--project", "blog", "--project", "shop", "webhook project:shop") == [shop.id]


def test_not_excludes_a_word_or_a_phrase(chat, find):
    live, staging = chat("deploy the live site"), chat("deploy the site to staging")
    assert find("deploy not:staging") == find("not:staging") == [live.id]
    assert find('not:"live site" deploy') == [staging.id]


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("today widget crashes", "the today widget crashes", "the clock widget crashes"),
        ("last week report is empty", "the last week report is empty", "the sales report is empty"),
        ("scraper for usa today", "a scraper for USA Today", "a scraper for USA news"),
        ("black friday", "prepare for black friday", "format with black"),
    ],
)
def test_a_time_word_in_the_topic_counts(chat, find, query, wanted, other):
    old = chat(wanted, at=datetime(2021, 1, 1, tzinfo=UTC))
    for days in range(14):
        chat(f"{other} {days}", at=datetime.now(UTC) - timedelta(days))
    assert find(query)[0] == old.id


def test_a_time_word_that_is_only_a_time_does_not(chat, search):
    recent = chat("the widget crashes", at=datetime.now(UTC))
    chat("the widget crashes, and I must fix it today", at=datetime(2021, 1, 1, tzinfo=UTC))
    best = search("today widget crashes")["results"][0]
    assert (best["session_id"], best["unmatched_words"]) == (recent.id, [])


def test_plain_words_are_no_filter_time_keys_or_id(chat, searcher):
    wanted, other = chat("agent codex since yesterday: retry and backoff"), chat("something else")
    for text in ("agent:codex", "since:nonsense", "yesterday", "not:retry", "retries,backoffs", f"retry {other.id}"):
        assert [hit.session.id for hit in searcher().search(Request(text, plain_words=True)).hits] == [wanted.id]


def test_only_a_description_is_prose(chat, searcher):
    session = chat("the webhook test").named("zoo")
    prose = ["webhook", "something that is nowhere", "ウェブフックのテスト", "why 9fceb02d broke the build"]
    others = ["", "yesterday", "webhook,test", "zoo", session.id, "9fceb02", "commit 9fceb02d0ae5", "🎉"]
    assert [text for text in prose + others if searcher().search(Request(text)).is_prose] == prose
