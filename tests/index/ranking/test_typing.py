"""What is still being typed counts as a prefix."""

import pytest

from index.ranking.request import Request


@pytest.fixture
def typing(searcher):
    return lambda text, is_typing=True: [
        hit.session.id for hit in searcher().search(Request(text, is_typing=is_typing)).hits
    ]


def test_a_word_is_also_a_prefix(chat, typing):
    exact, longer, _ = chat("the west wing"), chat("publish to winget"), chat("the wind")
    assert typing("wing") == [exact.id, longer.id]
    assert typing("wing", is_typing=False) == typing("wing agent:claude") == [exact.id]


def test_a_prefix_beside_its_neighbour_beats_a_stray_word(chat, typing):
    wanted = chat("sqlite memory keeps growing")
    chat("write a memo")
    assert typing("sqlite memo")[0] == wanted.id


def test_every_completion_is_found_and_highlighted(chat, searcher):
    words = [f"wal{ending}" for ending in ("rus", "let", "nut", "tz", "laby", "ker", "do")]
    for word in words:
        chat(f"see {word}")
    hits = searcher().search(Request("wal", is_typing=True)).hits
    shown = [(hit, hit.explain().excerpts[0].text) for hit in hits]
    assert {text[start:end] for hit, text in shown for start, end in hit.matcher.spans(text)} == set(words)


def test_a_stop_word_is_a_prefix_too(chat, typing):
    wanted = chat("dark theme")
    assert typing("the") == [wanted.id]


def test_spelling_is_repaired_only_when_nothing_begins_so(chat, typing):
    longer, near = chat("grafana alerts"), chat("a graft")
    assert typing("grafa") == [longer.id]
    assert typing("grafft") == [near.id]


@pytest.mark.parametrize("text", ["project:cc", "branch:fix/", "file:out", "file:src/outb", "walrus project:cc-back"])
def test_a_filters_value_is_a_prefix(chat, typing, text):
    wanted = chat("walrus", directory="/work/cc-backend", branch="fix/retry").write("/work/cc-backend/src/outbox.py")
    chat("walrus", directory="/work/gcc").write("/work/gcc/layout.py")
    assert typing(text) == [wanted.id]
    assert typing(text, is_typing=False) == []
    assert typing(f"{text}*", is_typing=False) == [wanted.id]


@pytest.mark.parametrize(("text", "is_found"), [("agent:cl", True), ("agent:co", False), ("walrus agent:", True)])
def test_an_agents_name_is_a_prefix(chat, typing, text, is_found):
    wanted, _ = chat("walrus"), chat("an agent")
    assert (wanted.id in typing(text)) == is_found
