import shutil
from datetime import timedelta

from tests.support.transcripts import START


def test_of_two_equal_copies_the_one_whose_directory_exists_is_the_record(home, chat, cli):
    present = chat("the importer", directory=home, at=START)
    chat("the importer", directory="/work/gone", session_id=present.id, at=START)
    assert [record["directory"] for record in cli("timeline", "--json").json["results"]] == [str(home)]


def test_the_copy_that_went_on_is_resumed_by_its_path_and_no_turn_of_either_is_lost(home, chat, cli, find, typed):
    stale = chat("the importer", directory=home, at=START).turn("add walruses")
    later = chat("the importer", directory=home / "bin", session_id=stale.id, at=START).turn("add seals").turn("ship")
    assert find("walruses") == find("seals") == [stale.id]
    assert typed(stale) == ["the importer", "add seals", "ship", "add walruses"]
    assert f"Only in its other transcript, {stale.path}" in cli("show", stale.id).out
    assert f"--resume {later.path}" in cli("resume", stale.id, "--print").out


def moved_to_the_background(session):
    """As the real client does it: the new file is written, with a copy of the old one, at its first prompt."""
    old = session().user("the importer").tool("Bash", {"command": "git commit -m A"}, "[main 9f3c2ab] A").named("ferry")
    new = session(at=old.time)
    copy = old.path.read_bytes().replace(
        f'"sessionId":"{old.id}"'.encode(), f'"sessionId":"{new.id}","session_id":"{old.id}"'.encode()
    )
    old.record(type="continued-in", sessionId=old.id, continuedInSessionId=new.id)
    return old, new, copy


def test_a_session_moved_to_the_background_takes_the_originals_place(session, cli, find):
    old, new, copy = moved_to_the_background(session)
    assert find("importer") == [old.id]
    new.raw(copy).turn("add the winter sheet")
    assert find() == find("importer") == find("9f3c2ab") == [new.id]
    record = cli("resolve", "ferry", "--json").json
    assert (record["session_id"], record["forked_from"]) == (new.id, None)
    assert cli("resolve", old.id, "--json").json["continued_in"] == new.id
    run = cli("resume", old.id, "--print")
    assert (new.id in run.out, old.id in run.out, "in the background" in run.err) == (True, False, True)


def test_an_original_that_was_resumed_all_the_same_stays_listed(session, find):
    old, new, copy = moved_to_the_background(session)
    new.raw(copy).turn("add the winter sheet")
    old.turn("add walruses")
    assert (sorted(find()), find("walruses")) == (sorted([old.id, new.id]), [old.id])


def test_a_kept_worktree_is_resumed_in_until_it_is_removed(home, session, cli):
    (worktree := home / "shop" / ".claude" / "worktrees" / "gift").mkdir(parents=True)
    chat = session(home / "shop").record(type="worktree-state", worktreeSession={"worktreePath": str(worktree)})
    chat.user("wrap it", cwd=str(worktree)).assistant("Done.", cwd=str(worktree))
    chat.record(type="relocated", relocatedCwd=chat.directory).record(type="worktree-state", worktreeSession=None)
    assert cli("resolve", chat.id, "--json").json["directory"] == str(worktree)
    worktree.rmdir()
    assert cli("resolve", chat.id, "--json").json["directory"] == chat.directory
    worktree.mkdir()
    chat.turn("now on main")
    assert cli("resolve", chat.id, "--json").json["directory"] == chat.directory


def test_a_teammate_counts_for_its_lead_until_the_person_types_to_it(session, find):
    lead = session().user("harden the checkout", teamName="checkout")
    order = '<teammate-message teammate_id="lead">Test walruses.</teammate-message>'
    mate = session(at=lead.time).user(order, teamName="checkout", agentName="tester")
    assert find() == find("walruses") == [lead.id]
    mate.user("also seals", teamName="checkout", agentName="tester")
    assert find("seals") == [mate.id]


def test_one_id_in_two_homes_is_one_record(home, chat, find):
    transcript = chat("the importer")
    copy = shutil.copytree(home / ".claude", home / "copy")
    assert find("importer", "--claude-home", home / ".claude", "--claude-home", copy) == [transcript.id]


def test_sessions_are_listed_by_their_last_message_and_not_by_mtime(chat, find):
    older, newer = chat("the importer"), chat("the exporter")
    older.named("touched later")
    assert find() == [newer.id, older.id]


def test_sessions_that_name_each_other_as_parent_are_both_found(session, find):
    one, other = session(), session(directory="/work/blog")
    one.user("the importer", forkedFrom={"sessionId": other.id})
    other.user("the importer", forkedFrom={"sessionId": one.id})
    assert sorted(find("importer")) == sorted([one.id, other.id])


def test_a_subagent_s_files_count_for_its_parent(chat, session, find):
    parent = chat("the importer")
    subagent = session(session_id=parent.id, directory="/work/elsewhere").write("/work/shop/cart.py")
    (folder := parent.path.with_suffix("") / "subagents").mkdir(parents=True)
    subagent.path.rename(folder / "agent-a1.jsonl")
    assert find("--file", "cart.py") == [parent.id]


def test_the_other_copys_turns_are_not_sent_if_its_home_may_not_be(home, chat, session, configure, cli, claude):
    from tests.support.transcripts import Transcript

    own = chat("the importer", at=START).turn("one").turn("two").turn("three")
    Transcript(home / "work", session_id=own.id).turn("the importer").turn("add walruses for the customer")
    chat("the walruses exporter")
    configure(f'[homes]\nclaude = ["{home / "work"}"]')
    prompt = cli("search", "walruses", "--show-prompt").out
    assert ("exporter" in prompt, "customer" in prompt) == (True, False)


def test_nor_are_they_once_the_session_was_moved_to_the_background(home, chat, session, configure, cli, claude):
    from tests.support.transcripts import Transcript

    old, new, copy = moved_to_the_background(session)
    new.raw(copy).turn("add the winter sheet")
    Transcript(home / "work", session_id=old.id, at=START - timedelta(days=1)).turn("add walruses for the customer")
    chat("the walruses exporter")
    configure(f'[homes]\nclaude = ["{home / "work"}"]')
    prompt = cli("search", "walruses", "--show-prompt").out
    assert ("exporter" in prompt, "customer" in prompt) == (True, False)
