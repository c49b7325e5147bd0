"""`show --outline`, `--turn` and `--last`."""

import re
from datetime import timedelta

import pytest

from tests.support.transcripts import START


@pytest.fixture
def ref(session):
    transcript = session().turn("Plan the cart\nin detail", "A plan.").user("Build it").write("/work/shop/cart.py")
    transcript.tool("Bash", {"command": "make"}).assistant("Built.").user("<command-name>/model</command-name>")
    return transcript.turn("Ship the cart", "Shipped.").id


def test_the_outline_has_a_line_for_each_turn(cli, ref):
    assert cli("show", ref, "--outline").out.splitlines() == [
        "1  2026-03-02 09:00  Plan the cart in detail → A plan.",
        "2  2026-03-02 09:00  Build it → Built.  [1 file]",
        "3  2026-03-02 09:00  Ship the cart → Shipped.",
    ]
    document = cli("show", ref, "--outline", "--json").json
    assert [entry["turn"] for entry in document["outline"]] == [1, 2, document["turns"]]
    assert document["outline"][1]["time"] == "2026-03-02T09:00:03+00:00"


def test_a_bounded_outline_says_where_it_stops(cli, ref):
    document = cli("show", ref, "--outline", "--json", "--max-chars", 80).json
    assert ([entry["turn"] for entry in document["outline"]], document["notes"]) == ([1, 2], ["Left out: turns 3-3."])


@pytest.mark.parametrize(("typed", "turns"), [("2", {2}), ("1-2", {1, 2}), ("last", {3}), ("2-99", {2, 3})])
def test_turn_gives_those_turns(cli, ref, typed, turns):
    whole = cli("show", ref, "--json").json["messages"]
    assert cli("show", ref, "--turn", typed, "--json").json["messages"] == [m for m in whole if m["turn"] in turns]


@pytest.mark.parametrize(("typed", "code", "said"), [("4", 1, "has 3 turns"), ("0", 2, "from 1"), ("x", 2, "N-M")])
def test_a_turn_that_is_not_there_is_named(cli, ref, typed, code, said):
    run = cli("show", ref, "--turn", typed)
    assert (run.code, run.out, said in run.err) == (code, "", True)


def test_turn_narrows_the_other_parts(cli, ref):
    assert cli("show", ref, "--turn=2", "--commands").out == "make\n"
    assert cli("show", ref, "--turn=1", "--commands").code == 1
    assert {m["turn"] for m in cli("show", ref, "--turn=2-3", "--around=cart", "--json").json["messages"]} == {3}


def test_a_result_and_every_format_give_a_turn_the_same_number(cli, ref):
    assert cli("--no-llm", "--json", "shipped").json["results"][0]["excerpts"][0]["turn"] == 3
    assert re.search(r"## You · turn 3 · .*\n\nShip the cart", cli("show", ref).out)
    assert re.search(r'<li value="3"><a [^>]*>Ship the cart', cli("show", ref, "--format=html").out)


def test_last_is_the_most_recent_session_that_passes_the_filters(cli, ref, session):
    later = session("/work/blog", at=START + timedelta(days=1)).turn("Write a post")
    assert cli("show", "--last", "--json").json["session_id"] == later.id
    assert cli("show", "--last", "--project=shop", "--turn=last", "--json").json["session_id"] == ref
    assert cli("show").code == cli("show", ref, "--last").code == 2


def test_the_last_session_to_show_has_a_turn(cli, session):
    first = session().turn("Plan the importer")
    brief = cli("resume", first.id, "--in", "claude", "--print").out
    taker = session(at=first.time).turn(brief)
    assert cli("show", "--last", "--outline", "--json").json["session_id"] == first.id
    assert taker.id in cli("resume", "--last", "--print").out
