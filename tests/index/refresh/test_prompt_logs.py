"""Sessions of which only the agent's log of prompts is left."""

import json
import os
import time

import pytest

from index.agents.claude import history as claude_history
from tests.support.transcripts import START, new_id

GONE = "7cc267ed-daa4-43c1-b249-c93414fcd016"
OTHER = "01a2ab9d-ee62-78f1-b2e9-75ef270c895d"
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def append(path, **record):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")
    return path


@pytest.fixture
def log(home):
    def add(text, session_id=GONE, project="/work/billing", at=None, pasted=None):
        at = at or START.timestamp()
        fields = {"display": text, "pastedContents": pasted or {}, "timestamp": at * 1000, "project": project}
        return append(home / ".claude" / "history.jsonl", **fields, **({"sessionId": session_id} if session_id else {}))

    return add


@pytest.fixture
def codex_log(home):
    return lambda text: append(home / ".codex" / "history.jsonl", session_id=OTHER, ts=1_790_000_000, text=text)


@pytest.fixture
def indexed(search):
    """Whether a word occurs in any session."""
    return lambda word: any(not result["unmatched_words"] for result in search(word)["results"])


def test_an_expired_session_is_found_shown_and_marked(log, codex_log, search, cli):
    log("work out the proration formula")
    log("/rename yearly-plans")
    log("/review the refund path")
    log("/exit", new_id())
    codex_log("audit the pelican handlers")
    assert [(r["agent"], r["prompts_only"], r["resumable"]) for r in search("")["results"]] == [("claude", True, False)]
    assert "pelican handlers" in cli("show", OTHER).out  # Codex has no clean-up, so the person deleted this one.
    (found,) = search("proration")["results"]
    assert (found["name"], found["directory"], found["turns"]) == ("yearly-plans", "/work/billing", 2)
    shown = cli("show", GONE).out
    assert "proration formula" in shown
    assert "only the prompts are left" in shown
    assert "pelican" not in shown
    assert "[prompts only]" in cli("timeline", "--since", "2026-01-01").out
    assert f"claude-find resume {GONE} --in claude" in cli("resume", GONE).err


def test_what_the_person_deleted_is_found_only_by_its_id_also_later(log, find, cli, claude, monkeypatch, search):
    log("work out the proration formula", at=time.time() - 86_400)
    log("the proration of refunds", OTHER)
    assert find("proration") == find("") == [OTHER]
    assert find(GONE) == [GONE]
    assert "work out the" not in cli("--show-prompt", "proration").out
    assert cli("doctor", "--json").json["skipped"]["deleted"] == 1
    assert "doctor --deleted" in cli("doctor").out
    assert cli("doctor", "--deleted", "--json").ids == [GONE]
    assert "proration formula" in cli("doctor", "--deleted").out
    later = time.time() + 90 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    cli("index", "--full")
    assert find("proration") == [OTHER]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda saved: saved[:-9], "is damaged (Input data was truncated"),
        (lambda saved: b"", "is damaged"),
        (lambda saved: saved.decode().encode("utf-16"), "is damaged ('utf-8' codec"),
        (lambda saved: b'{"version": 2, "was_deleted": []}', "is from a newer claude-find"),
    ],
    ids=["cut short", "empty", "UTF-16", "newer"],
)
def test_an_unusable_record_of_deletions_is_kept_and_brings_nothing_back(
    log, chat, find, cli, home, monkeypatch, change, cause
):
    log("work out the proration formula", at=time.time() - 86_400)
    log("the proration of refunds", OTHER)
    transcript = chat("proration in the invoice")
    assert set(find("proration")) == {OTHER, transcript.id}
    (record,) = home.rglob("claude-find-sessions.json")
    saved, later = record.read_bytes(), time.time() + 90 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    record.write_bytes(change(saved))
    run = cli("search", "--no-llm", "--print", "proration")
    assert f"{record}, which says which of them to hide, {cause}" in " ".join(run.err.split())
    assert find("proration") == [transcript.id]
    assert "bad_user_data" in cli("doctor", "--json").out
    assert record.read_bytes() == change(saved)
    record.write_bytes(b"\xef\xbb\xbf" + saved + b"\r\n")
    assert set(find("proration")) == {OTHER, transcript.id}


def test_a_removed_transcript_goes_by_the_time_of_its_file(log, chat, find):
    fresh, old = chat("the proration formula"), chat("the proration of refunds")
    os.utime(old.path, (time.time() - 31 * 86_400,) * 2)
    for transcript in (fresh, old):
        log("the proration", transcript.id)
    assert len(find("proration")) == 2
    fresh.path.unlink()
    old.path.unlink()
    assert find("proration") == [old.id]


def test_a_longer_retention_does_not_hide_what_had_expired(log, find, home):
    log("work out the proration formula")
    assert find("proration") == [GONE]
    (home / ".claude/settings.json").write_text('{"cleanupPeriodDays": 36500}')
    assert find("proration") == [GONE]


def test_a_transcript_that_was_only_out_of_reach_can_still_expire(log, chat, find):
    transcript = chat("the proration formula")
    log("the proration formula", transcript.id)
    find("proration")
    away = transcript.path.rename(transcript.path.with_suffix(".away"))
    assert find("proration") == []
    os.utime(away.rename(transcript.path), (time.time() - 31 * 86_400,) * 2)
    assert find("proration") == [transcript.id]
    transcript.path.unlink()
    assert find("proration") == [transcript.id]


def test_pastes_are_read_while_they_last_and_masked(log, home, indexed, cli, cache, answers, rebuilt):
    paste = home / ".claude" / "paste-cache" / "4b8a.txt"
    paste.parent.mkdir(parents=True)
    paste.write_text(f"albatross overflow {SECRET}")
    pasted = {"1": {"content": "pelican trace"}, "2": {"contentHash": "4b8a"}}
    log(f"explain [Pasted text #1] and [Pasted text #2 +9 lines] with {SECRET}", pasted=pasted)
    assert indexed("pelican")
    assert indexed("albatross")
    assert SECRET not in cli("search", "--no-llm", "--json", "albatross").out
    assert SECRET not in (cache / "session-index.json").read_text()
    paste.unlink()
    assert not indexed("albatross")
    assert answers("pelican") == rebuilt("pelican")


def test_a_transcript_or_its_kept_copy_always_wins(log, chat, search, cli):
    transcript = chat("work out the proration formula", "Divide by the albatross.")
    log("work out the proration formula", transcript.id, at=time.time())

    def prompts_only():
        return [result["prompts_only"] for result in search("proration")["results"]]

    assert prompts_only() == [False]
    renamed = transcript.path.rename(transcript.path.with_name("saved.jsonl"))
    assert prompts_only() == [False]
    renamed.rename(transcript.path)
    content = transcript.path.read_bytes()
    transcript.path.unlink()
    assert prompts_only() == []
    transcript.path.write_bytes(content)
    cli("keep")
    transcript.path.unlink()
    assert prompts_only() == [False]


def test_prompts_without_an_id_are_grouped_by_day_unless_a_transcript_has_them(log, chat, search):
    chat("work out the proration formula", directory="/work/billing")
    log("work out the proration formula", None)
    log("rename the pelican queue", None, at=START.timestamp() - 86_400)
    log("and its albatross worker", None, at=START.timestamp() - 86_000)
    assert [(r["prompts_only"], r["turns"]) for r in search("")["results"]] == [(False, 1), (True, 2)]


def test_exclusions_hold(log, codex_log, chat, configure, find, cache, cli):
    moved = chat("the pelican contract", directory="/clients/acme")
    log("the pelican contract", moved.id, project="/work/billing")
    log("the pelican invoice", project="/clients/acme/app")
    log("the pelican plan", left := new_id(), project="/clients")
    log("/cd acme", left, project="/clients")
    log("the pelican logo", allowed := new_id())
    codex_log("the pelican audit")
    configure('exclude_projects = ["/clients/acme"]')
    assert find("pelican") == [allowed]
    stored = (cache / "session-index.json").read_text()
    assert [text for text in (moved.id, GONE, OTHER, left, "acme") if text in stored] == []
    assert "any exclusion hides it" in cli("doctor", OTHER).out


def test_a_fork_stays_excluded_after_its_excluded_parent_has_expired(chat, session, configure, find, home):
    parent = chat("the pelican contract", directory="/clients/acme")
    session("/work/shop").user("the pelican contract", forkedFrom={"sessionId": parent.id}).turn("sum it up")
    allowed = chat("the pelican logo")
    configure('exclude_projects = ["/clients/acme"]')
    assert find("pelican") == [allowed.id]
    parent.path.unlink()
    assert find("pelican") == [allowed.id]
    parent.record(type="system", sessionId=parent.id, cwd="/work/shop")  # A stub does not clear it.
    assert find("pelican") == [allowed.id]
    next(home.rglob("claude-find-sessions.json")).write_text("{")
    assert find("pelican") == [allowed.id]


def test_the_config_leaves_them_out(log, configure, find, cli):
    log("work out the proration formula")
    assert find("proration") == [GONE]
    configure("prompt_history = false")
    assert cli("resolve", GONE).code == 1


def test_keep_copies_no_log_and_forget_hides_the_prompts(log, codex_log, cli, find, home):
    path = log("work out the proration formula", at=time.time() - 40 * 86_400)
    codex_log("audit the pelican handlers")
    before = path.read_bytes()
    assert cli("keep", "--json").json["copied"] == 0
    assert cli("doctor", "--json").json["expiring"]["sessions"] == 0
    assert list(home.rglob("*.zst")) == []
    assert [cli("keep", "--forget", session_id).code for session_id in (GONE, OTHER)] == [0, 0]
    assert find("") == []
    assert path.read_bytes() == before


def test_a_forgotten_copy_does_not_come_back_as_prompts(log, chat, cli, find):
    transcript = chat("work out the proration formula")
    log("work out the proration formula", transcript.id)
    cli("keep")
    transcript.path.unlink()
    cli("keep", "--forget", transcript.id)
    assert find("") == []


def test_an_append_decodes_only_the_session_that_grew(log, chat, find, monkeypatch):
    for number in range(100):
        log(f"routine chore {number}", new_id())
    log("work out the proration formula")
    find("proration")
    decoded, decode = [], claude_history.logged_prompts
    monkeypatch.setattr(claude_history, "logged_prompts", lambda line, at: decoded.append(line) or decode(line, at))
    log("and the pelican discount")
    assert find("pelican") == [GONE]
    assert len(decoded) == 3  # The new line is scanned, and then the session's two are read.
    chat("an unrelated session")
    find("pelican")
    assert len(decoded) == 3


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.partition(b"\n")[2],
        lambda data: data.replace(b"pelican", b"penguin"),
        lambda data: data.replace(b"pelican", b"penguin") + data,
        lambda data: data + b'{"display":"torn penguin',
        lambda data: data + data.rstrip().replace(b"pelican", b"penguin"),
        lambda data: data + b"\0\0[1]\n" + b'{"display":5,"sessionId":"../x"}\n',
        lambda data: b"",
    ],
)
def test_a_refresh_equals_a_rebuild(log, answers, rebuilt, edit, monkeypatch):
    monkeypatch.setattr("claude_find.app.should_show", lambda *_: False)
    log("the pelican queue", OTHER)
    path = log("work out the proration formula")
    answers()
    path.write_bytes(edit(path.read_bytes()))
    queries = "pelican", "penguin", "albatross"
    assert answers(*queries) == rebuilt(*queries)
    log("the albatross worker")
    assert answers(*queries) == rebuilt(*queries)


def test_search_says_once_that_sessions_will_expire(chat, cli):
    transcript = chat("work out the proration formula")

    def warns():
        return "keep --auto on" in cli("search", "--no-llm", "proration").err

    assert not warns()
    os.utime(transcript.path, (time.time() - 25 * 86_400,) * 2)
    assert [warns(), warns()] == [True, False]


def test_turning_keeping_on_keeps_at_once(chat, cli):
    from claude_find.app import App
    from claude_find.keep.copying import turn_on
    from claude_find.settings import GeneralOptions, load_settings

    chat("work out the proration formula")
    app = App(load_settings(GeneralOptions()))
    app.refresh()
    assert turn_on(app.library, app.archive) == []
    app.library.close()
    assert (app.archive.is_switched_on, app.archive.has_copy(app.library.sessions[0])) == (True, True)


def test_its_commands_are_said_to_be_unknown(log, cli):
    log("restore the dump")
    assert "commands are not known" in cli("show", GONE, "--commands").err
