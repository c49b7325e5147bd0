"""Why one session is missing or cannot be resumed."""

import os
import shutil
from collections.abc import Iterable, Iterator

from claude_find import folders
from claude_find.app import App
from claude_find.doctor.expiry import SOON_DAYS, Expiry
from claude_find.doctor.report import Diagnosis, Finding
from claude_find.doctor.whereabouts import how_to_read
from claude_find.keep.packing import checked_trailer
from claude_find.records import record
from claude_find.resume.plan import NoLaunch, ResumeOptions, plan_resume
from claude_find.status import SessionStatus
from claude_find.term import shell
from index.agents import AGENTS
from index.library import Session
from index.store.session_index import Entry
from index.transcripts.events import READ_ERRORS
from index.transcripts.files import describe


class Examiner:
    def __init__(self, app: App) -> None:
        self._app = app
        self._status = SessionStatus(app)
        self._expiry = Expiry(app)

    def of_session(self, session: Session) -> Diagnosis:
        findings = [
            *self._obstacles(session),
            *self._copy_findings(session),
            *(finding for entry in (session.entry, *session.subagents) for finding in _damage(entry)),
            *self._duplicates(session),
        ]
        return self._diagnosis(session, findings, session)

    def of_thread(self, thread: Session) -> Diagnosis:
        """Of anything in the index, whether or not it became a session."""
        if thread.is_listed:
            return self.of_session(thread)
        if self._app.library.cache.exclusions.matches(thread.directory):
            return self.of_excluded(thread)
        parent_id = thread.entry.thread.subagent_of
        shown = self._owner(thread) if parent_id else self._session_with(thread.agent, thread.id)
        findings = list(_damage(thread.entry))
        if parent_id:
            findings.append(_subagent(parent_id, shown))
        elif thread.id and thread.entry.is_conversation and shown:
            detail = f"Another file holds the same session, and is used instead: {shown.source_path}"
            findings.append(Finding("duplicate", detail))
        elif not thread.entry.error:
            findings.append(Finding("stub", "It holds no conversation, so there is nothing to find or resume."))
        return self._diagnosis(thread, [*findings, *self._hidden_copy(thread)], shown)

    def of_excluded(self, thread: Session) -> Diagnosis:
        detail = f"Its project, {thread.directory or 'known only by a hash'}, is excluded."
        fix = f"Take it out of exclude_projects in {folders.config_file()}."
        return self._diagnosis(thread, [Finding("excluded", detail, fix)])

    def of_elsewhere(self, thread: Session) -> Diagnosis:
        detail = f"It is {'kept from' if thread.home.mirrors else 'in'} {thread.home_path}, which is not read."
        return self._diagnosis(thread, [Finding("home_not_read", detail, how_to_read(thread.home))])

    def of_loose(self, thread: Session) -> Diagnosis:
        """Of a transcript that was named by its path and is not in the index."""
        if self._app.library.cache.exclusions.matches(thread.directory):
            return self.of_excluded(thread)
        if thread.home not in self._app.settings.homes and thread.path.startswith(thread.home.path + os.sep):
            return self.of_elsewhere(thread)
        detail = f"It is not where {AGENTS[thread.agent].label} keeps its sessions, so no search finds it."
        fix = f"Name it by its path: claude-find resume {shell.quote(thread.path)}"
        return self._diagnosis(thread, [Finding("home_not_read", detail, fix)])

    def of_deleted(self, logged: Session) -> Diagnosis:
        where = f" in {logged.directory}" if logged.directory else ""
        copy = "keep was told to forget it" if self._app.archive.is_forgotten(logged) else "it was not kept"
        detail = f"{AGENTS[logged.agent].label} had this session{where}, but its transcript is gone and {copy}."
        fix = f"Only what you typed is left: grep -F -- {shell.quote(logged.id)} {shell.quote(logged.path)}"
        if days := self._expiry.retention_days(logged.agent, logged.home_path):
            detail += f" The agent deletes transcripts after {days:g} days; claude-find keep --auto on saves the rest."
        return Diagnosis(logged.agent, logged.id, None, [Finding("deleted", detail, fix)])

    def of_forgotten(self, agent: str, session_id: str) -> Diagnosis:
        detail = "Its transcript is gone, and keep was told to forget it."
        return Diagnosis(agent, session_id, None, [Finding("deleted", detail)])

    def of_unreadable(self, agent: str, path: str, reason: str) -> Diagnosis:
        return Diagnosis(agent, None, path, [Finding("unreadable", f"Cannot read {path}: {reason}.", _remedy(reason))])

    def _diagnosis(self, thread: Session, findings: Iterable[Finding], shown: Session | None = None) -> Diagnosis:
        facts = record(shown, self._status) if shown else None
        return Diagnosis(thread.agent, thread.id or None, thread.source_path, list(findings), facts)

    def _obstacles(self, session: Session) -> Iterator[Finding]:
        agent, resume = AGENTS[session.agent], f"claude-find resume {shell.quote(session.id)}"
        plan = plan_resume(session, self._status, ResumeOptions())
        if isinstance(plan, NoLaunch):
            fix = f"You can still read it: claude-find show {shell.quote(session.id)}"
            yield Finding("not_resumable", f"It cannot be resumed: {plan.reason}.", fix)
            return
        if self._status.directory_is_gone(session):
            yield Finding("directory_gone", f"Its directory is gone: {session.directory}", f"{resume} --recreate-dir")
        elif not session.directory and not agent.resumes_anywhere:
            detail = f"{agent.label} resumes a session only from its own directory, and none is recorded."
            yield Finding("directory_unknown", detail, f"Run {resume} from that directory, or add --fork.")
        if not self._app.settings.is_demo and not shutil.which(program := plan.command.argv[0]):
            yield Finding("agent_missing", f"There is no `{program}` on PATH.", f"Install {agent.label}.")
        if self._status.is_live(session):
            yield Finding("open_elsewhere", "It is open in another terminal.", f"Close it there, or {resume} --fork")

    def _copy_findings(self, session: Session) -> Iterator[Finding]:
        label, is_at_home = AGENTS[session.agent].label, os.path.exists(session.path)
        if self._expiry.is_at_risk(session):
            detail = f"{label} may delete it within {SOON_DAYS} days."
            yield Finding("expiring", detail, self._expiry.how_to_stop([session]))
        if not self._status.is_kept(session):
            return
        if os.path.isdir(versions := self._app.archive.versions_of(session)):
            detail = f"Earlier, shorter or damaged versions of it are in {versions}, and are not searched."
            yield Finding("other_versions", detail, "To read one: claude-find show FILE")
        try:
            checked_trailer(self._app.archive.copy_of(session))
        except READ_ERRORS as error:
            fix = "claude-find keep" if is_at_home else f"Read what is left: claude-find show {shell.quote(session.id)}"
            yield Finding("copy_damaged", f"Its kept copy is damaged: {describe(error)}.", fix)
        else:
            if not is_at_home:
                yield Finding("only_kept", f"{label} has deleted it. Resuming puts the kept copy back first.")

    def _hidden_copy(self, thread: Session) -> Iterator[Finding]:
        if not thread.entry.is_conversation and not thread.home.mirrors and self._status.is_kept(thread):
            fix = f"Move {thread.path} out of the way, and the copy takes its place."
            yield Finding("copy_hidden", "There is a kept copy from before it became like this.", fix)

    def _duplicates(self, session: Session) -> Iterator[Finding]:
        for other in self._app.library.catalog.threads:
            path = other.source_path
            is_twin = (other.agent, other.id) == (session.agent, session.id) and other.path != session.path
            if is_twin and os.path.exists(path):
                yield Finding("duplicate", f"Another file has the same id, and is not used: {path}")

    def _session_with(self, agent: str, session_id: str | None) -> Session | None:
        return next((s for s in self._app.library.sessions if (s.agent, s.id) == (agent, session_id)), None)

    def _owner(self, subagent: Session) -> Session | None:
        sessions = self._app.library.sessions
        owners = (session for session in sessions if any(entry is subagent.entry for entry in session.subagents))
        return next(owners, None) or self._session_with(subagent.agent, subagent.entry.thread.subagent_of)


def _damage(entry: Entry) -> Iterator[Finding]:
    if entry.error:
        yield Finding("unreadable", f"Cannot read all of {entry.source.path}: {entry.error}.", _remedy(entry.error))
    if entry.skipped:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in entry.skipped.items())
        yield Finding("damaged", f"Skipped in {entry.source.path}: {reasons}. The rest was read.")


def _remedy(reason: str) -> str:
    if "denied" in reason or "not permitted" in reason or "regular file" in reason or "link" in reason:
        return "Check its permissions, and that it is an ordinary file or folder."
    return "Restore it from a backup, if you have one."


def _subagent(parent_id: str, parent: Session | None) -> Finding:
    if not parent:
        return Finding("subagent", f"It is a subagent's thread of {parent_id}, which is not among the sessions.")
    detail = f"It is a subagent's thread, and its text counts for session {parent.id}."
    return Finding("subagent", detail, f"claude-find resume {shell.quote(parent.id)}")
