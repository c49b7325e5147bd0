"""Which forms of a word find it, and how a result shows that."""

import re
import sys

import pytest

FORMS = [
    ("retrying", "add retries"),
    ("migration", "we migrated it"),
    ("wrote", "write it"),
    ("write", "we wrote it"),
    ("user name", "call getUserName"),
    ("getusername", "call getUserName"),
    ("getUserName", "fetch the user name"),
    ("http server", "start HTTPServer"),
    ("retry count", "set MAX_RETRY_COUNT"),
    ("invoice", "open src/billing/invoice_pdf.py"),
    ("billing", "open C:\\src\\billing\\pdf.py"),
    ("WEBHOOK", "a Webhook"),
    ("cafe", "the café menu"),
    ("CAFÉ", "the cafe menu"),
    ("café", "the cafe\u0301 menu"),
    ("strasse", "die Straße"),
    ("istanbul", "İstanbul"),
    ("ОШИБКА", "ошибка сборки"),
    ("api", "ＡＰＩ"),
    ("תפריט", "תרגם את התפריט"),
    ("תפריט", "ובתפריט"),
    ("בתפריט", "תפריט חדש"),
    ("שלום", "שָׁלוֹם"),
    ("日本語", "メニューを日本語に翻訳して"),
    ("翻訳", "メニューを日本語に翻訳して"),
    ("猫", "我的猫很可爱"),
    ("redis", "使用Redis缓存"),
    ("메뉴", "메뉴를 번역해"),
    ("เมนู", "แปลเมนูให้หน่อย"),
    ("अनुवाद", "मेनू का अनुवाद करो"),
]


@pytest.mark.parametrize(("query", "text"), FORMS)
def test_a_word_is_found_in_another_form_and_shown(chat, search, query, text):
    transcript, _ = chat("Go on", text), chat("something else entirely")
    found = search(query)
    assert [result["session_id"] for result in found["results"]] == [transcript.id]
    assert [(shown["role"], shown["text"]) for shown in found["results"][0]["excerpts"]] == [("assistant", text)]
    assert found["results"][0]["unmatched_words"] == []


def test_characters_in_order_beat_the_same_ones_apart(chat, find):
    wanted, _ = chat("这个数据库很慢，请帮我看一下原因"), chat("数据 据库 数据 据库")
    assert find("数据库")[0] == wanted.id


@pytest.mark.parametrize(("query", "text"), [("kuber", "upgrade kubernetes"), ("kirjasto", "se on kirjastossamme")])
def test_a_word_that_occurs_nowhere_finds_the_words_that_it_begins(chat, search, query, text):
    transcript, _ = chat("Go on", text), chat("a tuber")
    found = search(query)
    assert [(result["session_id"], result["excerpts"][0]["text"]) for result in found["results"]] == [
        (transcript.id, text)
    ]
    assert search(f'"{query}"')["results"] == []


class TestSpelling:
    @pytest.mark.parametrize("typo", ["kuberentes", "kubrnetes", "kubernettes", "cubernetes", "kubrenetis"])
    def test_a_slip_is_repaired_and_the_note_says_so(self, chat, search, typo):
        chat("upgrade kubernetes")
        found = search(typo)
        assert len(found["results"]) == 1
        assert [note for note in found["notes"] if typo in note and "kubernetes" in note]

    def test_a_word_that_occurs_is_not_repaired(self, chat, search):
        transcript, *_ = chat("the trial run"), chat("a trail"), chat("another trail")
        found = search("trial")
        assert ([result["session_id"] for result in found["results"]], found["notes"]) == ([transcript.id], [])

    @pytest.mark.parametrize("query", ["cat", "dl317", "walrus", '"kuberentes"'])
    def test_short_numbered_distant_and_quoted_words_are_not_repaired(self, chat, find, query):
        chat("the car dl316 on kubernetes walls")
        assert find(query) == []

    def test_a_word_of_a_deleted_session_is_never_suggested(self, chat, search):
        deleted, _ = chat("upgrade kubernetes"), chat("something else")
        assert search("kuberentes")["results"]
        deleted.path.unlink()
        assert "kubernetes" not in str(search("kuberentes"))


class TestWhy:
    def test_excerpts_are_at_most_three_short_passages_with_the_words(self, chat, search):
        filler = "Nothing much happens in this sentence. " * 50
        transcript = chat("Start", f"{filler} a narwhal surfaced").tool("Bash", {}, f"{filler} an aardvark dug")
        for number in range(5):
            transcript.turn(f"{filler} walrus {number} {filler}", f"{filler} walrus {number} seen {filler}")
        excerpts = search("walrus narwhal")["results"][0]["excerpts"]
        assert 2 <= len(excerpts) <= 3
        assert max(len(excerpt["text"]) for excerpt in excerpts) < 300
        assert {word for word in ("walrus", "narwhal") for e in excerpts if word in e["text"]} == {"walrus", "narwhal"}
        [printed] = search("aardvark")["results"][0]["excerpts"]
        assert (printed["role"], "aardvark" in printed["text"]) == ("tool", True)

    def test_words_that_matched_nothing_are_named(self, chat, search):
        chat("webhook retries")
        chat("the importer")
        found = search("webhook retries importer walrus")
        assert [result["unmatched_words"] for result in found["results"]] == [
            ["importer", "walrus"],
            ["webhook", "retries", "walrus"],
        ]
        assert "walrus" in found["notes"][0]

    @pytest.mark.parametrize(
        ("query", "text", "highlighted"),
        [
            ("retrying the webhook", "The Webhooks need retries, not a retrofit", ["Webhooks", "retries"]),
            ("user", "call getUserName, not superuser", ["User"]),
            ("cafe", "İİ straße Café menu", ["Café"]),
            ("翻訳", "日本語に翻訳して", ["翻訳"]),
            (".env,repo", "a .env for repos and a repo", [".env", "repo"]),
        ],
    )
    def test_a_terminal_gets_the_matches_highlighted(self, chat, cli, monkeypatch, query, text, highlighted):
        chat("Go on", text)
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("TERM", "xterm-256color")
        [line] = [line for line in cli("search", "--no-llm", "--print", query).out.splitlines() if "agent:" in line]
        assert re.findall(r"\x1b\[[1-9][\d;]*m([^\x1b]+)", line)[1:] == highlighted
