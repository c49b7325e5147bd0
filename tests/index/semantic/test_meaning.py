"""Search by meaning, with the real model."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from index.semantic.model import Model, has_runtime
from tests.support.checks import everything_in, held_by_another_process
from tests.support.cli import COMMAND

PROMPTS = {
    "database": "The orders query takes nine seconds in Postgres",
    "bread": "Proofread my post on baking sourdough loaves",
    "login": "Users are signed out whenever their OAuth token expires",
}
PARAPHRASE = "sluggish SQL lookup"

needs_runtime = pytest.mark.skipif(not has_runtime(), reason="onnxruntime has no wheel for this Python and system")


@pytest.fixture
def topics(chat):
    """Oldest first."""
    return {topic: chat(prompt) for topic, prompt in PROMPTS.items()}


@pytest.fixture
def with_model(configure, model_folder):
    configure(setting := f"model_folder = {json.dumps(str(model_folder))}\n")
    return setting


@pytest.fixture
def turned_on(topics, with_model, cli):
    assert cli("index", "--semantic", "--json").json["semantic"]


@pytest.fixture
def embedded(monkeypatch):
    """The texts of more than one word that the model is given from now on."""
    texts, embed = [], Model.embed

    def noting(model, text):
        texts.extend([text] if " " in text else [])
        return embed(model, text)

    monkeypatch.setattr(Model, "embed", noting)
    return texts


@pytest.fixture
def pending(cli):
    return lambda: cli("doctor", "--json").json["semantic"]["pending"]


@pytest.fixture
def downloads(monkeypatch):
    """Stands in for a hub that cannot be reached, and gives what it was asked for."""
    asked = []

    def refuse(repository, *_, revision, **__):
        asked.append((repository, len(revision)))
        raise ConnectionError("no route to host")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    return asked


@pytest.mark.usefixtures("topics")
class TestOff:
    def test_nothing_is_downloaded_and_auto_is_lexical(self, cli, search, downloads, cache):
        assert cli("index", "--json").json["semantic"] is False
        assert search("orders query")["mode"] == "lexical"
        assert (downloads, list(cache.glob("vectors"))) == ([], [])

    @pytest.mark.parametrize(
        ("query", "hints"), [(PARAPHRASE, True), ("orders walrus narwhal", True), ("orders", False)]
    )
    def test_a_weak_result_hints_at_the_command(self, search, query, hints):
        assert any("index --semantic" in note for note in search(query)["notes"]) == hints

    @pytest.mark.parametrize("mode", ["semantic", "hybrid"])
    def test_a_mode_that_needs_it_names_the_command(self, search, downloads, mode):
        assert "claude-find index --semantic" in search("--mode", mode, "orders")["detail"]
        assert downloads == []

    def test_without_onnxruntime_it_says_what_to_do_and_words_still_answer(self, cli, find, downloads, monkeypatch):
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
        run = cli("index", "--semantic", "--json")
        assert (run.code, run.json["error"], downloads) == (1, "model_unavailable", [])
        assert "--python 3.13" in run.json["detail"]
        assert len(find("sourdough")) == 1

    @needs_runtime
    def test_a_download_leaves_the_environment_as_it_was(self, cli, downloads):
        before = dict(os.environ)
        cli("index", "--semantic")
        assert (len(downloads), dict(os.environ)) == (1, before)

    @needs_runtime
    def test_a_failed_download_leaves_it_off(self, cli, search, downloads):
        run = cli("index", "--semantic", "--json")
        assert (run.code, run.json["error"], downloads) == (1, "model_unavailable", [("Xenova/all-MiniLM-L6-v2", 40)])
        assert search("orders")["mode"] == "lexical"

    @needs_runtime
    def test_a_named_folder_without_a_model_is_an_error_and_no_download(self, home, cli, configure, downloads):
        configure('model_folder = "~/bin"')
        assert str(home / "bin") in cli("index", "--semantic", "--json").json["detail"]
        assert downloads == []


@pytest.mark.usefixtures("turned_on")
class TestOn:
    def test_a_paraphrase_is_found_and_labelled_as_a_guess(self, topics, cli, search):
        for mode, used in {"auto": "hybrid", "hybrid": "hybrid", "semantic": "semantic"}.items():
            found = search("--mode", mode, PARAPHRASE)
            best = found["results"][0]
            assert (found["mode"], best["session_id"], best["guess"]) == (used, topics["database"].id, True)
            assert (best["excerpts"][0]["role"], best["excerpts"][0]["text"]) == ("user", PROMPTS["database"])
            assert "guesses" in found["notes"][0]
        assert "guess" in cli("search", "--no-llm", "--print", PARAPHRASE).out

    def test_lexical_mode_and_keys_use_no_meaning(self, find, embedded):
        assert find("--mode", "lexical", PARAPHRASE) == find("sluggish,SQL") == embedded == []

    def test_a_word_that_is_there_is_no_guess_and_filters_still_apply(self, topics, search, find):
        best = search("sourdough")["results"][0]
        assert (best["session_id"], best["guess"]) == (topics["bread"].id, False)
        assert topics["database"].id not in find(PARAPHRASE, "--exclude", "postgres")

    def test_it_can_be_turned_off_and_on_again_without_new_work(self, cli, search, embedded):
        cli("index", "--no-semantic")
        assert search("orders")["mode"] == "lexical"
        cli("index", "--semantic")
        assert (search("orders")["mode"], embedded) == ("hybrid", [])

    def test_a_search_makes_no_vectors_and_index_makes_only_the_new(self, topics, cli, search, embedded, pending):
        topics["bread"].turn("Add a paragraph about rye flour")
        search(PARAPHRASE)
        assert (embedded, pending()) == ([PARAPHRASE], 1)
        cli("index")
        assert (embedded[1:], pending()) == (["Add a paragraph about rye flour"], 0)

    def test_a_search_does_not_wait_for_another_process_s_vectors(self, topics, chat, find, cache):
        chat("Add a paragraph about rye flour")
        with held_by_another_process(cache / "vectors" / "lock"):
            assert find(PARAPHRASE)[0] == topics["database"].id

    @pytest.mark.parametrize("mode", ["hybrid", "semantic"])
    def test_a_session_without_vectors_keeps_its_rank(self, chat, find, mode):
        query = "orders query missing index in Postgres"
        new = chat("The orders query is missing an index in Postgres")
        assert find("--mode", "lexical", query)[0] == find("--mode", mode, query)[0] == new.id

    @pytest.mark.parametrize("how", ["deleted", "excluded"])
    def test_a_rebuild_reuses_vectors_and_drops_the_unwanted(
        self, chat, cli, configure, with_model, cache, embedded, how
    ):
        def stored_bytes():
            return sum(path.stat().st_size for path in (cache / "vectors").iterdir())

        before = stored_bytes()
        unwanted = chat("Count the walruses on the ice", directory="/work/arctic")
        cli("index")
        assert stored_bytes() > before
        embedded.clear()
        if how == "deleted":
            unwanted.path.unlink()
        else:
            configure(with_model + 'exclude_projects = ["arctic"]')
        cli("index", "--full")
        assert (stored_bytes(), embedded) == (before, [])
        assert unwanted.id not in everything_in(cache)

    @pytest.mark.parametrize(
        "damage",
        [
            os.unlink,
            lambda path: os.truncate(path, path.stat().st_size // 2),
            lambda path: path.write_bytes(b"\xa5" * path.stat().st_size),
        ],
        ids=["deleted", "cut short", "overwritten"],
    )
    def test_damaged_vectors_are_made_again(self, topics, cli, find, search, cache, damage):
        expected, paths = search(PARAPHRASE), sorted((cache / "vectors").glob("*.bin"))
        assert paths
        for path in paths:
            damage(path)
            assert find("sourdough")[0] == topics["bread"].id
            cli("index")
            assert search(PARAPHRASE) == expected

    def test_with_the_model_gone_words_still_answer(self, home, topics, configure, search):
        configure('model_folder = "~/bin"')
        found = search("sourdough")
        assert (found["mode"], found["results"][0]["session_id"]) == ("lexical", topics["bread"].id)
        assert "index --semantic" in found["notes"][0]

    def test_deleting_the_cache_leaves_it_on(self, topics, cli, find, cache):
        shutil.rmtree(cache)
        assert find("sourdough")[0] == topics["bread"].id
        cli("index")
        assert find(PARAPHRASE)[0] == topics["database"].id

    def test_the_mcp_server_makes_vectors_while_idle(self, chat, pending, find):
        new = chat("Count the walruses on the ice")
        client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        messages = [
            {"id": 1, "method": "initialize", "params": client},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "walruses"}}},
        ]
        assert pending() == 1
        with subprocess.Popen([COMMAND, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
                reply = server.stdout.readline() if "id" in message else ""
            assert new.id in reply
            for _ in range(120):
                if not pending():
                    break
                time.sleep(0.5)
            server.communicate()
        assert find("arctic sea mammals")[0] == new.id


@pytest.mark.usefixtures("with_model")
def test_building_goes_newest_first_and_continues_after_an_interrupt(topics, cli, find, embedded, pending):
    embed = Model.embed

    def interrupted(model, text):
        if text == PROMPTS["bread"]:
            raise KeyboardInterrupt
        return embed(model, text)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Model, "embed", interrupted)
        assert cli("index", "--semantic").code == 130
    assert pending() == 2
    assert cli("index").code == 0
    assert embedded == list(reversed(PROMPTS.values()))
    assert find(PARAPHRASE)[0] == topics["database"].id


def test_the_picker_turns_it_on_once_confirmed(terminal, cli, session, home, model_folder):
    shutil.copytree(model_folder, home / ".local/share/claude-find/model")
    session().turn("the puppy keeps barking at the postman")
    session().turn("rotate the noisy database logs")
    terminal.start("--no-llm", "noisy dog", columns=130).wait_for("1 session")
    terminal.choose("meaning")
    terminal.wait_for("Downloads a 23 MB model")
    terminal.type("yes", "Enter")
    terminal.wait_for("by words and meaning", "puppy")
    assert cli("index", "--json").json["semantic"]
