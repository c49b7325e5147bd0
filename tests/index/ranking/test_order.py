"""Which session comes first."""

import json
import uuid

import pytest

from index.ranking.request import Request
from tests.support.transcripts import START

WORK = "Fix the race in the webhook dispatcher"


def test_typed_beats_said_beats_tool_output(chat, find):
    typed, said = chat("look at the walrus", "look at the thing"), chat("look at the thing", "look at the walrus")
    printed = chat("look at the thing").tool("Bash", {}, "walrus " * 50)
    assert find("walrus") == [typed.id, said.id, printed.id]


def test_all_the_words_beat_one_repeated(chat, find):
    both = chat("the webhook has a race")
    chat("webhook " * 30)
    chat("race " * 30)
    assert find("webhook race")[0] == both.id


def test_words_together_beat_words_apart(chat, find):
    together, apart = chat("memory leak beside importer graph"), chat("leak beside importer graph memory")
    assert find("memory leak") == [together.id, apart.id]


def test_synonyms_reorder_but_find_nothing_alone(chat, find):
    synonym, without = chat("delete the banner"), chat("paint the banner")
    chat("delete the footer")
    assert find("remove banner") == [synonym.id, without.id]


def test_the_word_itself_beats_its_synonym(chat, find):
    word, synonym = chat("remove the banner"), chat("delete the banner")
    assert find("remove banner") == [word.id, synonym.id]


@pytest.mark.parametrize("marked", [True, False], ids=["named parent", "bare copy"])
def test_a_fork_ranks_by_its_own_turns(chat, session, find, marked):
    parent = chat(WORK, "The webhook dispatcher now takes a lock.").turn("Now update the changelog")
    fork = session(at=parent.time)
    for line in parent.path.read_text().splitlines():
        fork.record(
            **json.loads(line) | {"sessionId": fork.id} | ({"forkedFrom": {"sessionId": parent.id}} if marked else {})
        )
    fork.turn("Try a queue instead")
    for query in ("webhook dispatcher race", f'"{WORK}"', "webhook,race"):
        assert find(query) == [parent.id, fork.id]
    assert find("webhook queue") == [fork.id, parent.id]


@pytest.mark.parametrize("query", ["webhook dispatcher race", WORK, "webhook,race"])
def test_a_scripted_run_that_quotes_a_session_does_not_outrank_it(chat, session, find, query):
    reply = "The webhook dispatcher now takes a lock."
    work = chat(WORK, reply).write("/work/shop/send.py").turn("Run the tests", "They pass.")
    run = session(at=work.time).user(
        f"Summarise this conversation.\nUser: {WORK}\nAssistant: {reply}", entrypoint="sdk-cli"
    )
    run.assistant("They fixed a race in the webhook dispatcher.", entrypoint="sdk-cli")
    assert find(query) == [work.id, run.id]


def test_a_fork_is_no_close_second_for_what_it_only_copied(chat, session, search):
    parent = chat(WORK, "The webhook dispatcher now takes a lock.")
    fork = session(at=parent.time)
    for line in parent.path.read_text().splitlines():
        fork.record(**json.loads(line) | {"sessionId": fork.id, "forkedFrom": {"sessionId": parent.id}})
    fork.turn("Document it", "Documented the dispatcher.")
    for topic in ("importer", "billing", "footer"):
        chat(f"Document the {topic}")
    first, second = search("webhook dispatcher race")["results"]
    assert (first["session_id"], second["score"] < 50) == (parent.id, True)


@pytest.mark.parametrize("others", [0, 3, 40])
def test_the_match_is_judged_alike_in_a_history_of_any_size(chat, searcher, others):
    chat(WORK, "The webhook dispatcher now takes a lock.").tool("Bash", {"command": "make"}, "segfault").named("zoo")
    for number in range(others):
        chat(f"Tidy the footer of page {number}")
    expected = {
        "webhook dispatcher race": "good",
        "that annoying webhook dispatcher race": "good",
        "segfault": "good",
        "zoo": "good",
        "webhook,race": "good",
        "webhook,walrus": "weak",
        "stripe webhook signature": "weak",
        "helm chart for the lock screen of my cat photo app": "none",
        "walrus": "none",
    }
    search = searcher().search
    assert {query: search(Request(query)).match for query in expected} == expected


def test_a_generated_title_counts_for_more_than_a_reply(chat, search):
    titled = chat("why is the importer slow").record(type="ai-title", aiTitle="Importer latency")
    chat("why is the exporter broken", "Latency.")
    for topic in ("billing", "footer", "menu", "search"):
        chat(f"tidy the {topic}", "It is tidy.")
    first, second = search("latency")["results"]
    assert (first["session_id"], second["score"] < 85) == (titled.id, True)


def test_the_branch_is_a_clue(chat, find):
    wanted, _ = chat("fix the login", branch="oauth"), chat("fix the login")
    assert find("oauth login")[0] == wanted.id


@pytest.mark.parametrize("others", [0, 60])
def test_rescoring_prefers_related_words_that_stand_together(chat, searcher, others):
    filler = "Nothing of note happens in this sentence. " * 60
    together = chat("Go on", f"{filler} We delete the obsolete exporter. {filler}")
    apart = chat("Go on", f"We delete it. {filler} The exporter. {filler} An obsolete one. {filler} The exporter.")
    for number in range(others):
        chat(f"Tidy the footer of page {number}")
    search = searcher().search
    first = [
        search(Request("remove unused exporter", is_quick=is_quick)).hits[0].session.id for is_quick in (True, False)
    ]
    assert first == [apart.id, together.id]


def test_a_poor_match_does_not_score_100(chat, search):
    chat(WORK)
    assert search("webhook walrus narwhal pelican heron")["results"][0]["score"] < 60


def test_fzfs_syntax_asks_for_a_word_and_leaves_one_out(chat, find):
    idle, _ = chat("idle memory"), chat("idle sqlite, sqlite")
    styled, _ = chat("why does color: red !important fail"), chat("the color")
    assert find("'idle !sqlite") == [idle.id]
    assert find("color !important")[0] == styled.id


def test_the_sessions_of_a_pull_request_come_before_other_uses_of_its_number(chat, find):
    filler = "Nothing of note happens in this sentence. " * 20
    reviewed = chat(f"{filler} Review https://github.com/acme/shop/pull/66")
    viewed = chat(filler).tool("Bash", {"command": "gh pr view 66"})
    chat("The PR fails on line 66")
    assert set(find("PR 66")[:2]) == {reviewed.id, viewed.id}


def test_both_ends_of_a_cross_project_topic_show(chat, search):
    for directory in ("/work/api", "/work/mobile"):
        chat("Rename the avatar field in the profile endpoint", directory=directory, at=START)
    assert {result["directory"] for result in search("avatar field")["results"]} == {"/work/api", "/work/mobile"}


def test_the_project_s_name_is_a_clue(chat, find):
    wanted, _ = chat("fix the login", directory="/work/mobile"), chat("fix the login", directory="/work/blog")
    assert find("mobile login")[0] == wanted.id


def test_the_shortlist_is_25_with_the_best_at_100(chat, search):
    for number in range(30):
        chat("webhook " + "filler " * number)
    scores = [result["score"] for result in search("webhook")["results"]]
    assert (len(scores), scores[0]) == (25, 100)
    assert scores == sorted(scores, reverse=True)
    assert [len(search("webhook", *cut)["results"]) for cut in (("--limit", 28), ("--top", 2))] == [28, 2]


class TestNamedOutright:
    ID = "1b6f0c52-7d3e-4a91-8c44-5e2a9f10face"

    @pytest.mark.parametrize(
        "query",
        [
            ID,
            ID.upper(),
            "1b6f",
            "1b6f0c52",
            "7d3e-4a91",
            "session 1b6f0c52.",
            "that 7d3e-4a one",
            f'"{ID}"',
            f"`{ID}`",
            f"{ID}.jsonl",
        ],
    )
    def test_an_id_or_a_fragment_puts_its_session_first(self, chat, find, query):
        chat("the importer", session_id=self.ID)
        chat(f"look at session {self.ID}, or 1b6f for short")
        assert find(query)[0] == self.ID

    @pytest.mark.parametrize(
        "name",
        [
            "webhook retries",
            "a,b",
            "the",
            "yesterday",
            "🎉",
        ],
    )
    def test_an_exact_name_puts_its_session_first(self, chat, find, name):
        named = chat("importer").record(type="ai-title", aiTitle="Importer").named(name)
        chat(f"{name} {name}", f"{name} again")
        assert find(name)[0] == named.id

    def test_a_long_fragment_without_a_digit_is_an_id_too(self, chat, find):
        transcript, _ = chat("the importer", session_id="deadbeef" + self.ID[8:]), chat("the deadbeef marker")
        assert find("deadbeef")[0] == transcript.id

    def test_a_word_that_happens_to_be_in_an_id_is_a_word(self, chat, find):
        chat("the importer", session_id=self.ID)
        transcript = chat("detect a face", session_id=str(uuid.UUID(int=1)))
        assert find("face") == [transcript.id]
