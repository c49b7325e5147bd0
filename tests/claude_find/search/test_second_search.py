"""Claude's own searches when nothing in the shortlist fits, and saying so when nothing does."""

import json

import pytest

from tests.support.cli import run_process
from tests.support.standin_api import Answer

FORGOTTEN = "when someone wanted to be forgotten"
SEARCHES = ["GDPR erasure request personal data", "delete customer warehouse"]


def titles_in(prompt):
    return [json.loads(line)["title"] for line in prompt.splitlines() if line.startswith('{"key"')]


@pytest.fixture
def ids(session):
    """By title. The walrus and the seal share no word with "pelican"."""
    made = {
        f"pelican {number}": session()
        .turn(f"pelican {number}", "pelican " * (5 - number))
        .record(type="ai-title", aiTitle=f"pelican {number}")
        for number in range(5)
    }
    made |= {"walrus tusks": session().turn("walrus tusks"), "seal tusks": session("/work/arctic").turn("seal tusks")}
    return {title: transcript.id for title, transcript in made.items()}


@pytest.mark.parametrize("route", ["scripted", "api-key", pytest.param("real", marks=pytest.mark.real_client)])
def test_the_demo_session_that_shares_no_word_with_the_query_comes_first(request, monkeypatch, route):
    replies = [Answer({}, SEARCHES), Answer({"GDPR": 96})]
    if route == "scripted":
        request.getfixturevalue("claude").script(*replies)
    elif route == "api-key":
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        request.getfixturevalue("standin_api").script(*replies)
    else:
        client = request.getfixturevalue("real_client")
        client.log_in()
        client.api.script(*replies)
    title = "Delete a customer's data on request"
    assert title not in run_process("--demo", "--json", FORGOTTEN).out
    found = run_process("--demo", "--llm", "--json", FORGOTTEN).json
    assert (found["ranked_by"], found["match"], found["searches"]) == ("claude", "good", SEARCHES)
    best = found["results"][0]
    assert (best["title"], best["score"], best["found_by"]) == (title, 96, SEARCHES[0])
    assert "GDPR" in best["excerpts"][0]["text"]


def test_the_second_list_is_what_is_new_and_the_best_three_and_there_is_no_third(cli, claude, ids):
    claude.script(Answer({"s5": 60, "s4": 50}, ["walrus pelican", "seal"]), Answer({"seal": 50}, ["walrus"]))
    found = cli("--json", "pelican").json
    _, second = claude.calls
    assert titles_in(second["stdin"]) == ["walrus tusks", "seal tusks", "pelican 4", "pelican 3", "pelican 0"]
    assert second["stdin"].endswith('Query: "pelican"')
    assert [(result["title"], result["score"], result["found_by"]) for result in found["results"]] == [
        ("seal tusks", 50, "seal"),
        *((f"pelican {number}", None, None) for number in range(5)),
        ("walrus tusks", None, "walrus pelican"),
    ]
    assert found["match"] == "weak"


@pytest.mark.parametrize(
    ("score", "words"),
    [(85, ["pelican"]), (10, ["pelican", "--no-second-search"]), (10, ["pelican,walrus"])],
    ids=["sure", "switched off", "keys"],
)
def test_one_call_is_enough(cli, claude, ids, score, words):
    claude.script(Answer({"s1": score}, ["seal"]))
    found = cli("--json", *words).json
    assert (len(claude.calls), found["searches"], found["results"][0]["score"]) == (1, [], score)


def test_the_config_file_can_switch_it_off(cli, claude, ids, home):
    (home / ".config/claude-find").mkdir(parents=True)
    (home / ".config/claude-find/config.toml").write_text("[defaults]\nsecond_search = false")
    claude.script(Answer({}, ["seal"]))
    assert cli("--json", "pelican").json["match"] == "none"
    assert (cli("--json", "xylophone").code, len(claude.calls)) == (1, 1)


def test_an_id_or_a_name_that_means_one_session_needs_no_call(cli, claude, ids, session):
    named = session().turn("more tusks").named("pelican-census")
    assert cli("--json", ids["seal tusks"][:13]).ids[0] == ids["seal tusks"]
    assert cli("--json", "pelican-census").ids[0] == named.id
    assert cli("--json", "0f3c9a1be77d").code == 1
    assert claude.runs == []


@pytest.mark.parametrize("narrowing", ["--project=shop", "project:shop", "--exclude=seal", "not:seal"])
def test_filters_and_exclusions_hold_for_claudes_searches(cli, claude, ids, narrowing):
    claude.script(Answer({}, ["tusks project:arctic"]), Answer({"tusks": 90}))
    found = cli("--json", "pelican", narrowing)
    assert found.ids[0] == ids["walrus tusks"]
    assert "seal" not in "".join(titles_in(claude.calls[1]["stdin"]))


def test_when_the_second_call_fails_the_first_order_stands(cli, claude, ids):
    claude.script(Answer({"s3": 60}, ["walrus"]), {"exit": 3, "stderr": "boom"})
    run = cli("--json", "pelican")
    assert (run.code, run.json["ranked_by"], len(run.ids), run.ids[0]) == (0, "claude", 5, ids["pelican 2"])
    assert "second call failed" in run.err


def test_with_no_local_result_claude_gets_the_query_alone(cli, claude, ids):
    claude.script(Answer(None, ["walrus tusks"]), Answer({"walrus": 92}))
    run = cli("--json", "Stoßzähne eines Meeressäugers")
    assert (run.code, run.ids[0]) == (0, ids["walrus tusks"])
    assert titles_in(claude.calls[0]["stdin"]) == []
    assert "Try other words" not in run.err


@pytest.mark.parametrize(
    ("score", "match", "said"), [(74, "good", ""), (50, "weak", "Only a weak match"), (22, "none", "None of these")]
)
def test_the_match_comes_from_claudes_best_score(cli, claude, ids, score, match, said):
    claude.script(Answer({"s1": score}))
    assert cli("--json", "pelican").json["match"] == match
    run = cli("--print", "pelican")
    assert (run.code, said in run.err, "Try other words" in run.err) == (0, True, bool(said))


def test_the_hint_about_semantic_search_is_not_shown_for_ever(cli, ids):
    shown = ["index --semantic" in cli("--no-llm", "pelican helm chart kubernetes").err for _ in range(5)]
    assert shown == [True, True, True, False, False]


def test_print_lists_eight_on_a_terminal_and_all_into_a_pipe(terminal, cli, session):
    for number in range(11):
        session().turn(f"pelican {number}")
    assert cli("--no-llm", "--print", "pelican").out.count(" resume ") == 11
    assert terminal.start("--no-llm", "--print", "pelican", rows=80).exit_code() == 0
    assert (terminal.screen().count(" resume "), "--top 11" in terminal.screen()) == (8, True)
