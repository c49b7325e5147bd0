"""`keep`"""

import argparse
import os
import shutil
import sys
from typing import Any

from claude_find.app import History
from claude_find.cli.commands.timeline import short_ids
from claude_find.errors import BAD_USAGE, FAILED, UserError
from claude_find.keep.copying import failure_notes, keep_all
from claude_find.keep.forget import forget, unlisted_copy
from claude_find.keep.locking import check_format
from claude_find.keep.members import can_be_kept
from claude_find.keep.status import is_only_kept, kept_sessions, retention_advice, status_of
from claude_find.records import Records
from claude_find.refs import find_session
from claude_find.term import shell
from claude_find.term.formats import counted
from claude_find.term.progress import ProgressBar
from claude_find.term.terminal import Paint, print_json, tell
from claude_find.views.rows import headline, session_row
from index.agents import AGENTS
from index.fs import set_flag
from index.query.filters import agent_name
from index.sessions.catalog import Session
from index.text.plain import one_line, plain

_PIPED_COLUMNS = 200
_DELETED = "[only kept]"


def run(args: argparse.Namespace, history: History) -> int:
    agent = _chosen_agent(args)
    check_format(history.archive)
    history.archive.paused = True
    history.refresh(wait=True)
    history.tell_notes()
    if args.forget is not None:
        return _forget(_to_forget(history, args.forget, agent, args.json), history, args.json)
    if args.list:
        return _list(history, agent, args.json)
    if args.auto == "off":
        return _switch_off(history, args.json)
    if args.auto == "on":
        set_flag(history.archive.switch, True)
    return _keep(history, agent, args.json)


def _chosen_agent(args: argparse.Namespace) -> str | None:
    if (args.auto is not None) + args.list + (args.forget is not None) > 1:
        raise UserError("bad_argument", "Give only one of --auto, --list and --forget.", BAD_USAGE)
    if args.agent in (None, "all"):
        return None
    if args.auto:
        raise UserError("bad_argument", "--auto holds for every agent. Leave out --agent.", BAD_USAGE)
    _check_deletes(agent := agent_name(args.agent))
    return agent


def _check_deletes(agent: str) -> None:
    if not can_be_kept(agent):
        covered = " and ".join(AGENTS[name].label for name in AGENTS if can_be_kept(name))
        detail = f"{AGENTS[agent].label} does not delete its sessions, so they are not kept. keep covers {covered}."
        raise UserError("bad_argument", detail, BAD_USAGE)


def _keep(history: History, agent: str | None, as_json: bool) -> int:
    with ProgressBar("Keeping", history.quiet) as progress:
        outcome = keep_all(history.catalog, history.archive, agent, progress)
    copied = len({(family.head.agent, family.head.id) for family in outcome.copied})
    status = status_of(history.catalog, history.archive)
    if as_json:
        failed = [{"path": plain(path), "reason": reason} for path, reason in outcome.failures.items()]
        print_json({"copied": copied, "failed": failed, "notes": list(map(plain, outcome.notes)), "keep": status})
    else:
        print(f"Copied {counted(copied, 'new or changed session')}. {status.in_words()}.")
    for note in [*outcome.notes, *failure_notes(outcome), _what_next(status.automatic)]:
        tell(note)
    if not history.catalog.sessions:
        tell(history.no_history_note())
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


def _switch_off(history: History, as_json: bool) -> int:
    set_flag(history.archive.switch, False)
    status = status_of(history.catalog, history.archive)
    if as_json:
        print_json({"copied": 0, "failed": [], "notes": [], "keep": status})
    else:
        print(f"Automatic keeping is off. The copies stay: {status.in_words()}.")
    return 0


def _list(history: History, agent: str | None, as_json: bool) -> int:
    sessions = [s for s in kept_sessions(history.catalog, history.archive) if agent in (None, s.agent)]
    status, records = status_of(history.catalog, history.archive), Records(history)
    if as_json:
        print_json({"results": [_listed(session, history, records) for session in sessions], "keep": status})
    elif sessions:
        print("\n".join(_rows(sessions, short_ids(history.catalog.sessions), records)))
        tell(f"{status.in_words()}. Automatic keeping is {'on' if status.automatic else 'off'}.")
    if not sessions:
        tell("Nothing is kept. To copy the sessions there are now: claude-find keep")
    return 0 if sessions else FAILED


def _listed(session: Session, history: History, records: Records) -> dict[str, Any]:
    return records.of(session) | {"kept_file": history.archive.copy_of(session), "only_kept": is_only_kept(session)}


def _rows(sessions: list[Session], ids: dict[str, str], records: Records) -> list[str]:
    paint = Paint.for_stream(sys.stdout)
    id_columns = max(len(ids[session.id]) for session in sessions)
    width = (shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_COLUMNS) - id_columns - 2
    rows = []
    for session in sessions:
        row = session_row(session, records, paint, width - len(_DELETED) + len("[kept]"))
        # Every row here is kept, so the mark is put to better use.
        before, _, after = row.rpartition("[kept]")
        row = before + _DELETED + after if is_only_kept(session) else (before + after.lstrip()).rstrip()
        rows.append(f"{paint(ids[session.id].ljust(id_columns), 'dim')}  {row}")
    return rows


def _to_forget(history: History, ref: str, agent: str | None, as_json: bool) -> Session:
    try:
        return find_session(history, ref, agent, "keep", may_ask=not as_json)
    except UserError as error:
        if error.code == "not_found" and (session := unlisted_copy(history.archive, ref, agent)):
            return session
        raise


def _forget(session: Session, history: History, as_json: bool) -> int:
    _check_deletes(session.agent)
    deleted = forget(session, history.catalog, history.archive)
    catalog = history.refresh(wait=True)
    original_exists = os.path.exists(session.path)
    undo = f"rm {shell.quote(history.archive.tombstone_of(session))} && claude-find keep" if original_exists else None
    if as_json:
        forgotten = {"agent": session.agent, "session_id": session.id, "deleted_files": deleted, "undo_command": undo}
        print_json(forgotten | {"keep": status_of(catalog, history.archive)})
        return 0
    print(one_line(f"Forgot {session.id} and deleted {counted(deleted, 'kept file')}. {headline(session)}"))
    if undo:
        tell(f"The agent's own transcript stays, and will not be copied again. To undo this: {undo}")
    else:
        tell("The agent had already deleted its own transcript, so the session is gone.")
    return 0
