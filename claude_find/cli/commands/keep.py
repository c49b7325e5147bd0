"""`keep`"""

import os
from collections.abc import Iterator
from typing import Any

from claude_find.app import App
from claude_find.cli.chosen_session import session_for
from claude_find.errors import FAILED, UserError
from claude_find.keep.copying import failure_notices, keep_all
from claude_find.keep.layout import can_be_kept
from claude_find.keep.status import is_only_kept, kept_sessions, retention_advice, status_of
from claude_find.keep.writer import check_format, forget_copies, unlisted_copy
from claude_find.records import record
from claude_find.refs import chosen_agent
from claude_find.status import SessionStatus
from claude_find.term import shell
from claude_find.term.formats import counted
from claude_find.term.progress import ProgressBar
from claude_find.term.terminal import confirm, is_interactive, print_json, tell
from claude_find.views.rows import IdTable
from index.agents import AGENTS
from index.fs import set_flag
from index.library import Session
from index.text.plain import one_line, plain


def run(app: App, auto: str | None, lists: bool, forget: str | None, agent: str | None, json: bool) -> int:
    if [auto is not None, lists, forget is not None].count(True) > 1:
        raise UserError("bad_argument", "Give only one of --auto, --list and --forget.")
    if agent := chosen_agent(agent):
        if auto:
            raise UserError("bad_argument", "--auto holds for every agent. Leave out --agent.")
        _check_deletes(agent)
    check_format(app.archive)
    app.refresh(wait=True, keep=False)
    app.tell(app.notices)
    if forget is not None:
        return _forget(_to_forget(app, forget, agent, json), app, json)
    if lists:
        return _list(app, agent, json)
    if auto == "off":
        return _switch_off(app, json)
    if auto == "on":
        set_flag(app.archive.switch, True)
    return _keep(app, agent, json)


def _check_deletes(agent: str) -> None:
    if not can_be_kept(agent):
        covered = " and ".join(AGENTS[name].label for name in AGENTS if can_be_kept(name))
        detail = f"{AGENTS[agent].label} does not delete its sessions, so they are not kept. keep covers {covered}."
        raise UserError("bad_argument", detail)


def _keep(app: App, agent: str | None, as_json: bool) -> int:
    with ProgressBar("Keeping", app.settings.quiet) as progress:
        outcome = keep_all(app.library, app.archive, agent, progress)
    copied = len({family.head.key for family in outcome.copied})
    status = status_of(app.library, app.archive)
    if as_json:
        failed = [{"path": plain(path), "reason": reason} for path, reason in outcome.failures.items()]
        print_json({"copied": copied, "failed": failed, "notes": list(map(plain, outcome.notices)), "keep": status})
    else:
        print(f"Copied {counted(copied, 'new or changed session')}. {status.in_words()}.")
    for notice in [*outcome.notices, *failure_notices(outcome), _what_next(status.automatic)]:
        tell(notice)
    if not app.library.sessions:
        tell(app.no_history_notice())
    return FAILED if outcome.failures else 0


def _what_next(is_automatic: bool) -> str:
    if not is_automatic:
        return "Later sessions and turns are not copied until you run this again, or claude-find keep --auto on."
    return "\n".join(
        [
            "Automatic keeping is on. It only helps while claude-find gets run: nothing runs in the background, so a",
            "session that is deleted between two runs is lost. To stop the deleting itself:",
            *(f"  {retention_advice(agent)}" for agent in AGENTS if can_be_kept(agent)),
        ]
    )


def _switch_off(app: App, as_json: bool) -> int:
    set_flag(app.archive.switch, False)
    status = status_of(app.library, app.archive)
    if as_json:
        print_json({"copied": 0, "failed": [], "notes": [], "keep": status})
    else:
        print(f"Automatic keeping is off. The copies stay: {status.in_words()}.")
    return 0


def _list(app: App, agent: str | None, as_json: bool) -> int:
    sessions = [s for s in kept_sessions(app.library, app.archive) if agent in (None, s.agent)]
    status, session_status = status_of(app.library, app.archive), SessionStatus(app)
    if as_json:
        print_json({"results": [_kept_record(session, session_status) for session in sessions], "keep": status})
    elif sessions:
        print("\n".join(_rows(sessions, session_status)))
        tell(f"{status.in_words()}. Automatic keeping is {'on' if status.automatic else 'off'}.")
    if not sessions:
        tell("Nothing is kept. To copy the sessions there are now: claude-find keep")
    return 0 if sessions else FAILED


def _kept_record(session: Session, status: SessionStatus) -> dict[str, Any]:
    kept = {"kept_file": status.app.archive.copy_of(session), "only_kept": is_only_kept(session)}
    return record(session, status) | kept


def _rows(sessions: list[Session], status: SessionStatus) -> Iterator[str]:
    table = IdTable(sessions, status)
    for session in sessions:
        marks = [mark for mark in status.marks(session) if mark != "kept"]  # Every row here is.
        yield table.row(session, marks=[*marks, "only kept"] if is_only_kept(session) else marks).lstrip(" ")


def _to_forget(app: App, ref: str, agent: str | None, as_json: bool) -> Session:
    try:
        return session_for(app, ref, agent, "keep", may_ask=not as_json)
    except UserError as error:
        if error.code == "not_found" and (session := unlisted_copy(app.archive, ref, agent)):
            return session
        raise


def _forget(session: Session, app: App, as_json: bool) -> int:
    if not session.prompts_only:
        _check_deletes(session.agent)
    original_exists = os.path.exists(session.path)
    question = f"This is the only copy of '{one_line(session.headline)}'. Delete it for good?"
    if not original_exists and is_interactive() and not as_json and not confirm(question):
        raise KeyboardInterrupt
    deleted = forget_copies(session, app.library, app.archive)
    # Only a rebuild takes a session's text out of the cache's files.
    app.refresh(rebuild=session.prompts_only or not original_exists, wait=True, keep=False)
    undo = f"rm {shell.quote(app.archive.tombstone_of(session))} && claude-find keep" if original_exists else None
    if as_json:
        forgotten = {"agent": session.agent, "session_id": session.id, "deleted_files": deleted, "undo_command": undo}
        print_json(forgotten | {"keep": status_of(app.library, app.archive)})
        return 0
    print(one_line(f"Forgot {session.id} and deleted {counted(deleted, 'kept file')}. {session.headline}"))
    if session.prompts_only:
        tell(f"Its prompts are no longer searched, but stay in the agent's own {session.path}. To undo this: {undo}")
    elif undo:
        tell(f"The agent's own transcript stays, and will not be copied again. To undo this: {undo}")
    else:
        tell("The agent had already deleted its own transcript, so the session is gone.")
    return 0
