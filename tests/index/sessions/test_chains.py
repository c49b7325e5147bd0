"""The sessions of one piece of work."""

from datetime import timedelta

import pytest

from tests.support.transcripts import START

PLAN = (
    "Implement the following plan:\n\n# {title}\n\nIf you need specific details from before exiting plan mode, "
    "read the full transcript at: {path}"
)


def later(hours):
    return START + timedelta(hours=hours)


@pytest.fixture
def relations(cli):
    return lambda ref: [(r["session_id"], r["relation"]) for r in cli("related", ref, "--json").json["results"]]


def test_a_plan_leads_to_its_last_session(cli, find, session, relations):
    planner = session().user("Plan the walrus cache").tool("ExitPlanMode", {"plan": "# Cache"})
    assert find("--unfinished", "walrus") == [planner.id]
    builder = session(at=later(1)).turn(PLAN.format(title="Cache", path=planner.path))
    fixer = session(at=later(2)).turn(PLAN.format(title="Eviction", path=builder.path))
    assert relations(planner.id) == [(builder.id, "continued-in"), (fixer.id, "continued-in")]
    assert relations(builder.id) == [(planner.id, "continues"), (fixer.id, "continued-in")]
    assert [cli("resolve", each.id).json["continued_in"] for each in (planner, builder, fixer)] == [
        builder.id,
        fixer.id,
        None,
    ]
    assert find("--unfinished", "walrus") == []
    text = cli("related", builder.id).out
    assert text.index("Plan the walrus") < text.index("[this one]") < text.index(fixer.id[:8])


def test_a_plan_without_its_path_goes_by_its_name(session, relations):
    session().user("Plan the feed", slug="other-plan").assistant("Here.")
    planner = session().user("Plan the cache", slug="quiet-walrus").assistant("Here.")
    builder = session(at=later(1)).user(PLAN.format(title="Cache", path="?"), slug="quiet-walrus").assistant("Done.")
    assert relations(builder.id)[0] == (planner.id, "continues")


def test_work_that_came_back_did_not_go_on_elsewhere(cli, session):
    planner = session().turn("Plan the cache")
    session(at=later(1)).turn(PLAN.format(title="Cache", path=planner.path))
    planner.time = later(5)
    planner.user("Try another way")
    record = cli("resolve", planner.id).json
    assert (record["continued_in"], record["unfinished"]) == (None, True)


def test_the_sessions_of_a_pull_request_follow_each_other(session, relations):
    url = "https://github.com/acme/shop/pull/64"
    opener = session().user("Ship it").tool("Bash", {"command": "gh pr create --fill"}, url).assistant("Opened.")
    reviewer = session(at=later(3)).turn("Answer the review").record(type="pr-link", prUrl=url)
    assert relations(reviewer.id) == [(opener.id, "continues")]


def test_plans_that_name_each_other_form_no_loop(session, relations):
    one, other = session(), session(at=later(1))
    one.turn(PLAN.format(title="One", path=other.path))
    other.turn(PLAN.format(title="Other", path=one.path))
    assert [session_id for session_id, _ in relations(one.id)] == [other.id]
