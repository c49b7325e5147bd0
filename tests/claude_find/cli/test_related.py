import shutil
from datetime import timedelta

import pytest

from tests.support.transcripts import START

LATER = START + timedelta(days=3)
SUBJECTS = [
    "Rotate the expired staging certificate",
    "Shrink the container image layers",
    "Translate the checkout labels into Hebrew",
    "Profile the slow shell prompt",
    "Vacuum the bloated orders table",
]


@pytest.fixture
def related(cli):
    def run(ref, *arguments):
        return {result["session_id"]: result for result in cli("related", ref, *arguments, "--json").json["results"]}

    return run


@pytest.fixture
def bystanders(session):
    return [session().turn(subject) for subject in SUBJECTS]


def kinds(results):
    return {session_id: result["relation"] for session_id, result in results.items()}


def test_parent_fork_and_sibling(session, related):
    parent = session().turn("Plan the cart")
    first, second = session(at=LATER), session(at=LATER + timedelta(hours=2))
    for fork in (first, second):
        shutil.copyfile(parent.path, fork.path)
        fork.turn("Another way?")
    assert kinds(related(parent.id)) == {first.id: "fork", second.id: "fork"}
    found = related(first.id)
    assert list(kinds(found).items()) == [(parent.id, "parent"), (second.id, "sibling")]
    assert [result["came_first"] for result in found.values()] == [True, False]
    assert list(related(first.id, "--limit", 1)) == [parent.id]
    parent.path.unlink()
    assert second.id in related(first.id)


def test_a_rare_file_relates_sessions_across_worktrees_and_routine_files_do_not(session, related):
    one = session().turn(SUBJECTS[0]).write("/work/shop/refunds.py").write("/work/shop/uv.lock").write("README.md")
    two = session("/work/shop/.claude/worktrees/spike", at=LATER).turn(SUBJECTS[1]).write("refunds.py")
    session().turn(SUBJECTS[2]).write("/work/shop/uv.lock").write("README.md")
    session("/work/blog").turn(SUBJECTS[3]).write("refunds.py")
    found = related(one.id)
    assert kinds(found) == {two.id: "files"}
    assert found[two.id]["reason"] == "Both wrote refunds.py. This session came first, by 3 days."


def test_a_topic_is_named_in_real_words(session, related, bystanders):
    one = session().turn("Deliveries of webhooks keep timing out in the queue")
    two = session(at=LATER).turn("Retry the webhook deliveries from the queue")
    found = related(two.id)
    assert kinds(found) == {one.id: "topic"}
    assert "'deliveries'" in found[one.id]["reason"]
    assert found[one.id]["reason"].endswith("It came first, by 3 days.")


def test_a_shared_template_relates_nothing(cli, session):
    template = "You are a meticulous release engineer on ticket {}.\nObey the gatekeeper checklist and escalate doubts."
    sessions = [session().turn(f"{template.format(n)}\n{subject}") for n, subject in enumerate(SUBJECTS)]
    run = cli("related", sessions[0].id, "--json")
    assert (run.code, run.json) == (1, {"results": []})
    assert "No other session" in run.err


def test_naming_the_project_puts_a_session_ahead(session, related, bystanders):
    one = session("/work/ledger").turn("Design voucher redemption with expiry windows")
    silent = session("/work/kiosk").turn("Voucher redemption with expiry windows on the till")
    naming = session("/work/portal").turn("Voucher redemption with expiry windows needs an endpoint from ledger")
    found = related(one.id)
    assert list(kinds(found).items()) == [(naming.id, "cross-project"), (silent.id, "cross-project")]
    assert "it names the project ledger" in found[naming.id]["reason"]


def test_the_demos_cross_project_conversation(cli):
    by_title = {record["title"]: record for record in cli("timeline", "--demo", "--json").json["results"]}
    run = cli("related", "--demo", by_title["Add the partial refund endpoint"]["session_id"])
    assert run.out.count("cross-project:") == 1
    assert "Build the returns page" in run.out
    assert "partial-refunds-request.md" in run.out
    assert "It came first" in run.out


def test_a_transcript_outside_every_home(session, related, home, bystanders):
    inside = session().turn("Webhook deliveries time out in the queue")
    outside = session(at=LATER).turn("Retry webhook deliveries from the queue")
    assert kinds(related(shutil.move(outside.path, home))) == {inside.id: "topic"}


def test_a_long_fork_is_related_by_its_own_turns(session, related, bystanders):
    parent, fork = session(), session(at=LATER)
    for number in range(40):
        copied = f"Step {number}: " + "polish the checkout wording once more, " * 10
        parent.turn(copied)
        fork.user(copied, forkedFrom={"sessionId": parent.id}).assistant("Done.", forkedFrom={"sessionId": parent.id})
    for number in range(20):
        fork.turn(f"kafka consumer rebalance, partition lag and heartbeat, try {number}")
    fork.record(type="ai-title", aiTitle="Second attempt")
    other = session("/work/stream").turn("kafka consumer rebalance partition lag heartbeat")
    assert kinds(related(other.id)) == {fork.id: "cross-project"}
