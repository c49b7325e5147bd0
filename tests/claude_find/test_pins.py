"""Pins and notes."""

from pathlib import Path

import pytest

from claude_find.app import App
from claude_find.folders import cache_folder
from claude_find.pins import toggle_pin
from claude_find.search.pipeline import Search
from claude_find.settings import GeneralOptions, load_settings
from index.library import Request
from tests.support.checks import everything_in

SECRET = "9f86d081884c7d659a2feaa0c55ad015"


@pytest.fixture
def older(session):
    return session().turn("the webhook test is flaky")


@pytest.fixture
def newer(session, older):
    return session(at=older.time).turn("the webhook needs a signature")


def test_a_pin_shows_in_the_record_and_filters(cli, find, older, newer):
    assert cli("pin", older.id, "--note", "ask Dana", "--json").json["annotation"] == "ask Dana"
    assert cli("pin", older.id, "--json").json["annotation"] == "ask Dana"
    assert find("webhook", "--pinned") == cli("timeline", "--pinned", "--json").ids == [older.id]
    assert cli("pin", older.id, "--note", "", "--json").json["annotation"] is None
    assert cli("pin", older.id, "--remove", "--json").json["pinned"] is False
    assert find("--pinned") == []


def test_pinned_sessions_lead_the_picker_and_a_key_toggles_them(older, newer):
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    session = app.library.sessions[-1]
    for expected in ([older.id, newer.id], [newer.id, older.id]):
        toggle_pin(session, app)
        assert [row.session.id for row in Search(app, Request(""), lexical_first=True).ranking.rows] == expected
    app.library.close()


@pytest.mark.parametrize("query", ["auditing", "webhook audits", "SEC-41", "SEC-41,nothing", '"for the audit"'])
def test_a_note_finds_its_session(cli, find, older, newer, query):
    cli("pin", older.id, "--note", "Evidence for the audit, SEC-41")
    assert find(query)[0] == older.id


def test_a_note_is_masked_for_claude_in_records_and_in_lists(cli, older, newer):
    cli("pin", older.id, "--note", f"staging uses {SECRET}")
    listings = cli("staging", "--no-llm"), cli("timeline", "--pinned")
    for run in (cli("webhook", "--show-prompt"), cli("resolve", older.id), *listings):
        assert "staging uses" in run.out
        assert SECRET not in run.out


def test_only_a_pinned_session_is_kept_with_its_later_turns(cli, find, older, newer):
    assert cli("pin", older.id, "--json").json["kept"]
    older.turn("now the quokka")
    find()
    older.path.unlink()
    newer.path.unlink()
    assert find() == find("quokka") == [older.id]


def test_the_pin_key_spares_a_note_that_was_added_elsewhere(cli, older):
    cli("pin", older.id)
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    cli("pin", older.id, "--note", "ask Dana")
    assert "would be lost" in toggle_pin(app.library.sessions[0], app)
    assert cli("resolve", older.id).json["annotation"] == "ask Dana"


@pytest.mark.parametrize("before", [True, False], ids=["kept before", "kept after"])
def test_unpinning_drops_only_a_copy_that_the_pin_made(cli, find, older, newer, before):
    for _ in range(2):
        assert cli("pin", older.id, "--json").json["kept"]
        assert not cli("pin", older.id, "--remove", "--json").json["kept"]
    older.path.unlink()
    for words in (["keep"], ["pin", newer.id])[:: 1 if before else -1]:
        cli(*words)
    cli("pin", newer.id, "--remove")
    newer.path.unlink()
    assert find("webhook") == [newer.id]


def test_unpinning_leaves_the_only_copy(cli, find, older):
    cli("pin", older.id)
    older.path.unlink()
    cli("pin", older.id, "--remove")
    assert find("webhook") == [older.id]


def test_a_pin_says_when_no_copy_is_needed(cli, sample_home):
    sample_home("codex")
    assert "Codex does not delete its sessions" in cli("pin", cli("timeline", "--json").ids[0]).err


def test_forgetting_the_only_copy_is_confirmed_and_purges_the_cache(cli, terminal, older, newer):
    cli("pin", older.id)
    older.path.unlink()
    terminal.start("keep", "--forget", older.id).wait_for("only copy")
    assert cli("resolve", older.id).json["kept"]
    terminal.type("y", "Enter")
    assert terminal.exit_code() == 0
    assert "flaky" not in everything_in(Path(cache_folder()))
