"""Text that is given letter for letter: a pasted error, and a literal that only the transcript has."""

import pytest

from index.ranking import scan
from index.ranking.request import Request

ERROR = "Error: Cannot find module 'left-pad' from '/Users/kim/shop/src/cart.ts:12'"
OUTPUT = "".join(f"line {number} of the log\n" for number in range(400))
SECRET = "sk-ant-" + "a1B2" * 10


@pytest.mark.parametrize(
    "pasted",
    [
        ERROR,
        f"\x1b[1;31m{ERROR}\x1b[0m",
        f"^[[31m{ERROR}^[[0m",
        "2026-05-03T14:22:01Z Error: Cannot find module 'left-pad' from '/home/ci/work/src/cart.ts:98'",
        f'$ npm test\n  File "<stdin>", line 1\n{ERROR}\n    at Module._load (node:internal/loader:1145:15)\nexit 1',
        f"$ npm test {ERROR} at Module._load (node:internal/loader:1145:15) exit 1",
    ],
    ids=["bare", "colours", "spelt colours", "other path", "lines", "lines joined"],
)
def test_the_session_that_printed_an_error_comes_first(chat, search, pasted):
    printed = chat("Tidy up").tool("Bash", {"command": "make"}, f"{OUTPUT}{ERROR}\n{OUTPUT}")
    chat("Why can npm test not find the module left-pad? An error in src/cart.ts", "The module cannot be found.")
    trace = "Error: Cannot find module 'dotenv'\n    at Module._load (node:internal/loader:1145:15)\nexit 1"
    chat("Run npm test").tool("Bash", {"command": "npm test"}, trace)
    found = search("--", pasted)
    assert (found["results"][0]["session_id"], found["match"]) == (printed.id, "good")
    assert "left-pad" in found["results"][0]["excerpts"][0]["text"]


def test_a_hash_in_a_pasted_error_does_not_ask_for_its_maker(chat, find):
    error = "error: could not apply 9f3c2ab... Cap the delay"
    printed = chat("Rebase").tool("Bash", {"command": "git rebase main"}, error)
    chat("Commit").tool("Bash", {"command": "git commit -m x"}, "[main 9f3c2ab] Cap the delay")
    assert find(error)[0] == printed.id


@pytest.mark.parametrize("query", ["heliotrope", '"the heliotrope wilted"', "heliotrope,zeppelin", "E_LOG.9"])
def test_a_literal_in_the_middle_of_a_long_output_is_found(chat, search, query):
    printed = chat("Run it").tool("Bash", {"command": "make"}, f"{OUTPUT}The Heliotrope wilted: E_LOG.9\n{OUTPUT}")
    chat("Search").tool("Bash", {"command": "claude-find heliotrope"}, "The Heliotrope wilted: E_LOG.9")
    [result] = search(query)["results"]
    assert (result["session_id"], result["excerpts"][0]["turn"]) == (printed.id, 1)
    assert "E_LOG.9" in result["excerpts"][0]["text"]


def test_a_secret_is_not_found_and_the_notice_says_why(chat, search):
    chat(f"Use the key {SECRET} for now")
    found = search(SECRET)
    assert found["results"] == []
    assert "Masked secrets are not searched" in " ".join(found["notes"])


def test_what_was_not_searched_is_said(chat, searcher, monkeypatch):
    chat("Run it")
    search = searcher().search
    assert "long outputs was not searched" in search(Request("heliotrope", is_typing=True)).notices[-1].text
    monkeypatch.setattr(scan, "SECONDS", -1)
    assert "left out the oldest sessions (1)" in search(Request("heliotrope")).notices[-1].text


@pytest.mark.parametrize(
    ("printed", "pasted", "rival"),
    [
        ("Segmentation fault (core dumped)", "Segmentation fault (core dumped)", "Load the dump"),
        (
            "ERROR dial tcp 10.0.0.4:5432: connect: connection refused",
            "dial tcp 127.0.0.1:5433: connect: connection refused",
            "Add connection retry when we connect",
        ),
        ("KeyError: 'price'", "KeyError: 'price'", "Update the price list"),
        (
            'ОШИБКА:  повторяющееся значение ключа нарушает ограничение "users_pkey"',
            'psql:/tmp/d.sql:44: ОШИБКА:  повторяющееся значение ключа нарушает ограничение "orders_pkey"',
            "Какое значение ключа, и какое ограничение",
        ),
    ],
)
def test_an_error_beats_a_session_whose_topic_shares_its_words(chat, find, printed, pasted, rival):
    holder = chat("Run the tests").tool("Bash", {"command": "make test"}, printed)
    chat(rival, rival)
    for chore in ("Rename the queue", "Write the notes", "Bump the version"):
        chat(chore)
    assert find("--", pasted)[0] == holder.id


@pytest.mark.parametrize(
    ("said", "query"), [("แก้ไขฐานข้อมูลให้หน่อย", "ฐานข้อมูล"), ("မြန်မာစာ ပြင်ပါ", "မြန်မာ"), ("ແກ້ໄຂຂໍ້ມູນ", "ຂໍ້ມູນ")]
)
def test_a_word_with_combining_marks_is_found_and_shown(chat, search, said, query):
    wanted = chat(said)
    (found,) = search(query)["results"]
    assert (found["session_id"], found["excerpts"][0]["text"]) == (wanted.id, said)
