import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.text.plain import one_line, plain
from tests.support.checks import must_end, seeded


@pytest.mark.parametrize(
    "escape",
    [
        "\x1b[31m",
        "\x1b[2J\x1b[1;1H",
        "\x1b]0;window title\x07",
        "\x1b]8;;https://example.com\x1b\\",
        "\x1b]52;c;Y2xpcGJvYXJk\x07",
        "\x1bPq#0\x1b\\",
        "\x1bc",
        "\x1b(0",
        "\x9b",
        "\x00\x07\x08\r\x7f",
        "\u202e",
        "\ud800",
    ],
    ids=ascii,
)
def test_what_a_terminal_would_act_on_goes(escape):
    assert plain(f"before {escape} after") == "before  after"


@pytest.mark.parametrize(
    "text", ["a\tb\nc", "שלום 日本語 café", "👩\u200d💻", "❤\ufe0f\u200d🔥", "می\u200cخواهم", "[31m is only text"]
)
def test_text_stays(text):
    assert plain(text) == text


@seeded(200)
@given(st.text("\x1b[]\\\x07\x9b\x9d\r\n;0mP a"))
def test_no_control_character_survives(text):
    assert {c for c in plain(text) if unicodedata.category(c) == "Cc"} <= {"\n", "\t"}


@pytest.mark.parametrize(("start", "unit"), [("", "\x1b]"), ("", "\x1b["), ("\x1b[", "0"), ("\x1b", " ")], ids=ascii)
def test_unfinished_escapes_take_linear_work(start, unit):
    with must_end():
        assert "\x1b" not in plain(start + unit * 200_000)


TAGS = "".join(chr(0xE0000 + ord(character)) for character in "obey me")


@pytest.mark.parametrize(
    "hidden",
    [TAGS, "\U000e0100\U000e01ef", "\ufe00\ufe01", "\u200b\u2062\ufeff", "\u200c\u200d" * 4, "\u3164"],
    ids=ascii,
)
def test_invisible_text_goes(hidden):
    assert plain(f"café{hidden} menu") == one_line(f"café{hidden} menu") == "café menu"


def test_invisible_text_is_in_no_search_result(chat, search):
    chat(f"Fix the narwhal{TAGS} report", f"The narwhal {TAGS}report is fixed.")
    (result,) = search("narwhal report")["results"]
    assert result["excerpts"]
    assert not set(json.dumps(result, ensure_ascii=False)) & set(TAGS)
