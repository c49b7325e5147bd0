"""`ask`: what is sent, and that nothing is shown as an answer unless a quote bears it out."""

import json
from datetime import timedelta

import pytest

from tests.claude_find.search.test_consent import configure, made_with
from tests.support.cli import run_process
from tests.support.standin_api import Text, ToolCall

QUESTION = "why is the batch 5,000?"
QUOTE = "the warehouse rejects larger `COPY` statements"
ANSWER = "The warehouse rejects larger ones."
TOKEN = "9f86d081884c7d659a2feaa0c55ad015"


@pytest.fixture(autouse=True)
def settled(session, home):
    session(home).turn("feed the walrus", "It eats clams, which the ledger lists.")
    transcript = session(home).turn("Set up the loader").turn("Why a batch of 5,000?", f"Because {QUOTE}. {TOKEN}")
    return transcript.turn("They lifted that, so double it", "Doubled.").turn("Now the docs", "Written.")


def reply(answer=ANSWER, searches=(), **quotes):
    citations = [{"key": key, "quote": quote} for key, quote in quotes.items()]
    return {"answer": answer, "citations": citations, "searches": list(searches)}


def script(claude, *replies):
    claude.script(*({"stdout": json.dumps({"type": "result", "structured_output": each})} for each in replies))


def turns_in(prompt):
    return [json.loads(line) for line in prompt.splitlines() if line.startswith('{"key"')]


@pytest.mark.parametrize("route", ["scripted", "api-key", pytest.param("real", marks=pytest.mark.real_client)])
def test_an_answer_comes_with_its_citation(request, monkeypatch, settled, route):
    if route == "scripted":
        script(request.getfixturevalue("claude"), reply(t1=QUOTE))
    elif route == "api-key":
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        request.getfixturevalue("standin_api").script(Text(json.dumps(reply(t1=QUOTE))))
    else:
        client = request.getfixturevalue("real_client")
        client.log_in()
        unanswered = ToolCall("StructuredOutput", reply(None, ["walrus"]))
        client.api.script(unanswered, ToolCall("StructuredOutput", reply(t2=QUOTE)))
    found = run_process("ask", "--json", QUESTION).json
    (citation,) = found["citations"]
    assert (found["answer"], citation["quote"], citation["turn"]) == (ANSWER, QUOTE, 2)
    assert (citation["session_id"], citation["agent"], citation["time"][:10]) == (settled.id, "claude", "2026-03-02")
    assert settled.id in citation["resume_command"]
    assert any(QUOTE in turn["text"] for turn in found["turns"])


def test_the_text_has_the_answer_then_the_quote_and_how_to_open_it(cli, claude, settled):
    script(claude, reply(t1=QUOTE))
    first, citation = cli("ask", QUESTION).out.strip().split("\n\n")
    assert first == ANSWER
    assert all(part in citation for part in (QUOTE, "turn 2", "2026-03-02", f"show {settled.id} --turn 2", "--resume"))


def test_the_prompt_has_dates_and_the_next_turn_and_no_secret(cli, claude):
    script(claude, reply(t1=QUOTE))
    shown = cli("ask", "--show-prompt", f"{QUESTION} {TOKEN}").out
    assert claude.started == []
    cli("ask", f"{QUESTION} {TOKEN}")
    assert shown.endswith(f"\n{claude.calls[0]['stdin']}\n")
    assert [(turn["turn"], turn["date"][:10]) for turn in turns_in(shown)] == [(2, "2026-03-02"), (3, "2026-03-02")]
    assert TOKEN not in shown


@pytest.mark.parametrize("filler", ["words ", '"@<\n', "日本語 "])
def test_the_prompt_is_bounded_and_holds_the_match_deep_in_a_long_reply(cli, session, filler):
    for number in range(12):
        transcript = session()
        for step in range(6):
            transcript.turn(f"pelican {number} {step}", f"{filler * 2000} a pelican {filler * 900}")
    session().turn("go", f"{filler * 3000} The pelican quota is nine. {filler * 3000}")
    prompt = cli("ask", "--show-prompt", "--json", "what is the pelican quota").json["prompt"]
    assert 40_000 < len(prompt) <= 60_000
    assert "The pelican quota is nine." in prompt


@pytest.mark.parametrize(
    "quotes",
    [
        {},
        {"t1": "the warehouse is slow"},
        {"t2": QUOTE},
        {"t9": QUOTE},
        {"t1": "a"},
        {"t1": "Agent: Because"},
        {"t1": "arehouse"},
    ],
    ids=["none", "made up", "of another turn", "of no turn", "trivial", "with our label", "half a word"],
)
def test_an_answer_with_no_true_quote_is_not_shown(cli, claude, quotes):
    script(claude, reply(**quotes))
    run = cli("ask", QUESTION)
    assert ANSWER not in run.out + run.err
    assert ("is not shown" in run.err, QUOTE in run.out) == (True, True)
    found = cli("ask", "--json", QUESTION).json
    assert (found["answer"], found["citations"]) == (None, [])


def test_a_quote_is_shown_as_the_turn_has_it_and_a_false_one_is_left_out(cli, claude):
    script(claude, reply(t1="the warehouse  rejects larger COPY statements", t2="Tripled."))
    run = cli("ask", "--json", QUESTION)
    assert [citation["quote"] for citation in run.json["citations"]] == [QUOTE]
    assert "Left out 1 quote" in run.err


def test_claudes_searches_get_one_more_round_and_then_the_history_does_not_say(cli, claude):
    script(claude, reply(None, ["walrus clams"]), reply(None, ["loader"]))
    run = cli("ask", "--json", QUESTION)
    first, second = (call["stdin"] for call in claude.calls)
    assert ("ledger" in first, "ledger" in second, QUOTE in second) == (False, True, True)
    assert (run.json["answer"], run.json["searches"]) == (None, ["walrus clams"])
    assert "does not say" in run.err


def test_a_question_with_no_word_in_the_history_is_answered_through_searches(cli, claude):
    script(claude, reply(None, ["walrus"]), reply("Muscheln.", t1="It eats clams"))
    assert cli("ask", "--json", "Meeressäuger Nahrung").json["answer"] == "Muscheln."


@pytest.mark.parametrize(
    ("flags", "variables", "cause"),
    [(["--no-llm"], {}, "--no-llm"), ([], {"GEMINI_CLI": "1"}, "Inside an agent"), ([], {}, "it broke")],
)
def test_with_no_model_the_best_turns_are_printed_with_the_cause(cli, claude, monkeypatch, flags, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    claude.on_call(stderr="it broke", exit=3)
    run = cli("ask", QUESTION, *flags)
    assert (run.code, QUOTE in run.out, TOKEN in run.out, cause in run.err) == (0, True, False, True)
    assert bool(claude.started) == (cause == "it broke")


def test_a_withheld_session_is_sent_in_neither_round_but_the_person_sees_it(cli, claude, session):
    made_with(session(), "bedrock", "the batch and the walrus are confidential")
    script(claude, reply(None, ["walrus"]))
    run = cli("ask", QUESTION)
    assert len(claude.calls) == 2
    assert not any("confidential" in call["stdin"] for call in claude.calls)
    assert ("confidential" in run.out, "rerank_also" in run.err) == (True, True)


def test_a_mistyped_exclusion_stops_the_call(cli, claude):
    configure('exclude_projects = ["~/client/acme"]')
    run = cli("ask", QUESTION)
    assert (claude.started, QUOTE in run.out, "matches no folder" in run.err) == ([], True, True)


def test_filters_hold_and_nothing_found_is_a_failure(cli):
    run = cli("ask", "--no-llm", "--json", "--agent=codex", QUESTION)
    assert (run.code, run.json["turns"]) == (1, [])
    assert cli("ask").code == 2


def test_the_demo_has_a_question_that_works_offline(cli):
    run = cli("ask", "--demo", "why did the connection pool run out?")
    assert "idle in a transaction" in run.out.split("\n\n")[0]


def test_one_key_reads_a_cited_turn_and_one_resumes(terminal, agents, claude, program, settled, home, tmp_path):
    script(claude, reply(t1=QUOTE))
    scripted = str((home / "bin/claude").rename(tmp_path / "scripted"))
    program(
        "claude", f"import os, sys\nif '--resume' not in sys.argv: os.execv({scripted!r}, sys.argv)\n{agents.source}"
    )
    terminal.start("ask", QUESTION).wait_for("60,000 characters", ANSWER, "r resume")
    terminal.type("1")
    terminal.wait_until(lambda screen: "Why a batch of 5,000?" in screen and screen.count("r resume") == 2)
    terminal.type("r")
    assert terminal.exit_code() == 0
    assert agents.start["argv"][-1] == settled.id
    terminal.assert_left_clean()


def test_the_picker_asks_what_has_been_typed(terminal, claude):
    script(claude, reply(t1=QUOTE))
    terminal.start().wait_for("2 sessions")
    terminal.type(QUESTION, "C-s")
    terminal.wait_for(ANSWER, "any other key quits")
    terminal.type("q")
    assert terminal.exit_code() == 0


@pytest.mark.parametrize(
    ("quote", "is_true"),
    [
        *((quote, False) for quote in ("batch is 5", "000 refs", "5 degrees", "It can", "Größe unm", "öglich")),
        *(
            (quote, True)
            for quote in ("batch is 5,000", "-5 degrees", "It can't be 7", "Größe unmöglich", "大小是五千")
        ),
    ],
)
def test_a_quote_neither_begins_nor_ends_inside_a_word_or_a_number(cli, claude, session, quote, is_true):
    session().turn("pelican", "The batch is 5,000 refs at -5 degrees. It can't be 7. Größe unmöglich. 批量大小是五千个")
    script(claude, reply(t1=quote))
    assert cli("ask", "--json", "pelican").json["answer"] == (ANSWER if is_true else None)


@pytest.mark.parametrize("period", ["--during=2026-03-04", "during:2026-03-04"])
def test_with_a_period_only_its_turns_are_given(cli, session, period):
    transcript = session()
    for _ in range(130):
        transcript.turn("pelican quota pelican quota")
    for _ in range(2):
        transcript.time += timedelta(days=2)
        transcript.turn("and the pelican?")
    assert [turn["turn"] for turn in cli("ask", "--json", "--no-llm", "pelican quota", period).json["turns"]] == [131]


def test_a_literal_in_the_middle_of_a_long_output_gives_its_turn(cli, session):
    output = "line\n" * 5000 + "E_NEEDLE_4471 boom\n" + "line\n" * 5000
    session().turn("hello").user("build it").tool("Bash", {"command": "make"}, output).assistant("It failed.")
    (turn,) = cli("ask", "--json", "--no-llm", "what was E_NEEDLE_4471").json["turns"]
    assert (turn["turn"], "E_NEEDLE_4471 boom" in turn["text"], "It failed." in turn["text"]) == (2, True, True)


def test_filters_that_no_session_passes_make_no_call(cli, claude, session):
    session().turn("pelican")
    run = cli("ask", "--project", "shpo", "pelican")
    assert (run.code, claude.calls, "Did you mean shop?" in run.err) == (1, [], True)
