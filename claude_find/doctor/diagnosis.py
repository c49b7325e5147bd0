"""`doctor REF`: why a session is missing or cannot be resumed. It looks further afield than the other commands."""

import contextlib
import glob
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator

from claude_find import folders
from claude_find.app import App
from claude_find.doctor.report import Diagnosis, Finding
from claude_find.errors import UserError
from claude_find.expiry import SOON_DAYS, Expiry
from claude_find.keep.packing import checked_trailer
from claude_find.keep.status import all_mirrors
from claude_find.records import record
from claude_find.refs import chosen_agent
from claude_find.resume.moves import directory_state, undo_line
from claude_find.resume.plan import Launch, NoLaunch, ResumeOptions, handover_line, plan_resume
from claude_find.status import SessionStatus
from claude_find.term import shell
from index.agents import AGENTS
from index.library import SHORTEST_FRAGMENT, Home, Session, resolve
from index.sessions.unindexed import ID_CHARS_IN_PATH, placeholder, thread_in_file, threads_named_like
from index.transcripts.events import READ_ERRORS, ReadContext
from index.transcripts.files import describe, names_in, open_bytes, plain_name
from index.transcripts.json_lines import sized_lines

_MOST_REPORTED = 20


def diagnose(app: App, ref: str, agent: str | None, find: Callable[[], Session]) -> list[Diagnosis]:
    """Raises what any command would for this REF, unless there is more to say than that."""
    lookup = _Lookup(app, chosen_agent(agent))
    if "\0" not in ref and ("/" in ref or os.path.isfile(ref)) and (found := lookup.by_path(folders.absolute(ref))):
        return found
    try:
        return [_Diagnoser(app).of_session(find())]
    except UserError as error:
        # A deleted transcript can only be recognised by its file name.
        name = plain_name(ref).partition(".")[0] if "/" in ref else ref
        if error.code == "not_found" and (found := lookup.beyond_sessions(name)):
            return found[:_MOST_REPORTED]
        raise


class _Lookup:
    def __init__(self, app: App, agent: str | None) -> None:
        self._app = app
        self._agent = agent
        self._diagnoser = _Diagnoser(app)

    def by_path(self, path: str) -> list[Diagnosis]:
        real, app = os.path.realpath(path), self._app
        threads = [
            thread
            for thread in self._of_agent(app.library.threads)
            if thread.source.files and real in map(os.path.realpath, {thread.path, thread.source_path})
        ]
        if threads:
            return list(map(self._diagnoser.of_thread, threads))
        if unlisted := self._unlistable(lambda other: f"{real}{os.sep}".startswith(os.path.realpath(other) + os.sep)):
            return unlisted
        thread = thread_in_file(path)
        if not thread or not self._of_agent([thread]) or not thread.source.files:
            return []
        return [self._diagnoser.of_unindexed(thread)]

    def beyond_sessions(self, ref: str) -> list[Diagnosis]:
        app, diagnoser = self._app, self._diagnoser
        if threads := self._matching(app.library.threads, ref) or self._without_id(ref):
            return list(map(diagnoser.of_thread, threads))
        if unlisted := self._unlistable(lambda path: _is_named_after(path, ref)):
            return unlisted
        if threads := self._matching(app.library.excluded_threads(), ref):
            return list(map(diagnoser.of_excluded, threads))
        if len(ref) < SHORTEST_FRAGMENT:
            return []
        if threads := self._matching(_threads_in_other_homes(app, ref), ref):
            return list(map(diagnoser.of_other_home, threads))
        if threads := self._matching(_logged_threads(app), ref):
            return list(map(diagnoser.of_deleted, threads))
        forgotten = self._matching(_forgotten_threads(app), ref)
        finding = Finding("deleted", "Its transcript is gone, and keep was told to forget it.")
        # A folder that cannot be listed may hold anything.
        return [Diagnosis(t.agent, t.id, None, [finding]) for t in forgotten] or self._unlistable(os.path.isdir)

    def _of_agent(self, threads: Iterable[Session]) -> list[Session]:
        return [thread for thread in threads if self._agent in (None, thread.agent)]

    def _matching(self, threads: Iterable[Session], ref: str) -> list[Session]:
        return resolve(self._of_agent(threads), ref)[0]

    def _without_id(self, ref: str) -> list[Session]:
        """Files too damaged to say whose they are."""
        threads = self._of_agent(self._app.library.threads)
        return [thread for thread in threads if not thread.id and _is_named_after(thread.path, ref)]

    def _unlistable(self, is_meant: Callable[[str], bool]) -> list[Diagnosis]:
        return [
            Diagnosis(home.agent, None, path, [Finding("unreadable", f"Cannot read {path}: {reason}.", _remedy(path))])
            for home, path, reason in self._app.library.unlistable()
            if self._agent in (None, home.agent) and is_meant(path)
        ]


def _is_named_after(path: str, ref: str) -> bool:
    return len(ref) >= SHORTEST_FRAGMENT and ref[:ID_CHARS_IN_PATH] in plain_name(path)


class _Diagnoser:
    def __init__(self, app: App) -> None:
        self._app = app
        self._status = SessionStatus(app)
        self._expiry = Expiry(app)

    def of_session(self, session: Session) -> Diagnosis:
        plan = plan_resume(session, self._status, ResumeOptions())
        findings = [
            *self._obstacles(session, plan),
            *self._copy_findings(session),
            *(finding for thread in (session, *session.subagent_threads) for finding in _damage(thread)),
            *self._duplicates(session),
        ]
        if session.is_deleted:
            detail = "It went before the agent's clean-up was due, so you are taken to have deleted it."
            findings.append(Finding("hidden", f"{detail} Only its id finds it."))
        elif session.is_hidden:
            detail = "It is the client's own thread, or an unchanged import of another session. Only its id finds it."
            findings.append(Finding("hidden", detail))
        diagnosis = self._diagnosis(session, findings, session)
        if isinstance(plan, Launch) and plan.instruction:
            diagnosis.instruction = plan.instruction
        return diagnosis

    def of_thread(self, thread: Session) -> Diagnosis:
        """For anything in the index, whether or not it became a session."""
        if thread.is_listed:
            return self.of_session(thread)
        if thread.prompts_only:
            return self.of_deleted(thread)
        if self._app.library.is_excluded(thread):
            return self.of_excluded(thread)
        parent_id = thread.subagent_of
        shown = self._owner(thread) if parent_id else self._session_with(thread.agent, thread.id)
        findings = list(_damage(thread))
        if parent_id:
            findings.append(_subagent(parent_id, shown))
        elif thread.id and thread.is_conversation and shown:
            detail = f"Another file holds the same session, and is used instead: {shown.source_path}"
            findings.append(Finding("duplicate", detail))
        elif not thread.read_error:
            findings.append(Finding("stub", "It holds no conversation, so there is nothing to find or resume."))
        return self._diagnosis(thread, [*findings, *self._hidden_copy(thread)], shown)

    def of_excluded(self, thread: Session) -> Diagnosis:
        patterns = self._app.library.exclusions_of(thread)
        if named := ", ".join(sorted(filter(None, patterns))):
            detail = f"It worked in an excluded project, or used a file of one: {named}."
        elif patterns:
            detail = "Its folder is not known, so it could be of any project, and any exclusion hides it."
        else:
            detail = "It may hold text of an excluded session: its parent, a subagent, or one that it was made from."
        fix = f"Take it out of exclude_projects in {folders.config_file()}."
        thread.follow(self._app.library.moves)
        if thread.moves:
            fix += f" It is also known as {thread.moves[-1].new}; to undo that move: {undo_line(thread)}"
        return self._diagnosis(thread, [Finding("excluded", detail, fix)])

    def of_other_home(self, thread: Session) -> Diagnosis:
        detail = f"It is {'kept from' if thread.is_kept_copy else 'in'} {thread.home_path}, which is not read."
        return self._diagnosis(thread, [Finding("home_not_read", detail, how_to_read(thread.home))])

    def of_unindexed(self, thread: Session) -> Diagnosis:
        """For a transcript that was named by its path and is not in the index."""
        if self._app.library.is_excluded(thread):
            return self.of_excluded(thread)
        if thread.home not in self._app.settings.homes and thread.path.startswith(thread.home.path + os.sep):
            return self.of_other_home(thread)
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

    def _diagnosis(self, thread: Session, findings: Iterable[Finding], shown: Session | None = None) -> Diagnosis:
        facts = record(shown, self._status) if shown else None
        return Diagnosis(thread.agent, thread.id or None, thread.source_path, list(findings), facts)

    def _obstacles(self, session: Session, plan: Launch | NoLaunch) -> Iterator[Finding]:
        agent, resume = AGENTS[session.agent], f"claude-find resume {shell.quote(session.id)}"
        if session.prompts_only:
            detail = "Its transcript is gone and was not kept. What you typed is left, and can be searched and shown."
            yield Finding("deleted", detail, f"{resume} --in {session.agent}")
            return
        if isinstance(plan, NoLaunch):
            fix = f"You can still read it: claude-find show {shell.quote(session.id)}"
            fix += f", or carry on in a new session: {handover_line(session)}"
            yield Finding("not_resumable", f"It cannot be resumed: {plan.reason}.", fix)
            return
        if self._status.directory_is_gone(session):
            fix = f"{resume} --dir PATH if it moved, or else {resume} --recreate-dir"
            yield Finding("directory_gone", f"Its directory is {directory_state(session)}", fix)
        elif not session.directory and not agent.resumes_anywhere:
            detail = f"{agent.label} resumes a session only from its own directory, and none is recorded."
            yield Finding("directory_unknown", detail, f"Name it: {resume} --dir PATH")
        if not self._app.settings.is_demo and not shutil.which(program := plan.command.argv[0]):
            # An editor is often installed without its shell command.
            fix = f"Open the app yourself. {plan.instruction}" if plan.instruction else f"Install {agent.label}."
            yield Finding("agent_missing", f"There is no `{program}` on PATH.", fix)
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
        if not thread.is_conversation and not thread.is_kept_copy and self._status.is_kept(thread):
            fix = f"Move {thread.path} out of the way, and the copy takes its place."
            yield Finding("copy_hidden", "There is a kept copy from before it became like this.", fix)

    def _duplicates(self, session: Session) -> Iterator[Finding]:
        for other in self._app.library.threads:
            path = other.source_path
            is_twin = other.key == session.key and other.path != session.path
            if is_twin and os.path.exists(path):
                yield Finding("duplicate", f"Another file has the same id, and is not used: {path}")

    def _session_with(self, agent: str, session_id: str | None) -> Session | None:
        return next((s for s in self._app.library.sessions if s.key == (agent, session_id)), None)

    def _owner(self, subagent: Session) -> Session | None:
        sessions = self._app.library.sessions
        owners = (session for session in sessions if subagent in session.subagent_threads)
        return next(owners, None) or self._session_with(subagent.agent, subagent.subagent_of)


def _damage(thread: Session) -> Iterator[Finding]:
    path = thread.source_path
    if thread.read_error:
        yield Finding("unreadable", f"Cannot read all of {path}: {thread.read_error}.", _remedy(path))
    if thread.skipped_lines:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in thread.skipped_lines.items())
        yield Finding("damaged", f"Skipped in {path}: {reasons}. The rest was read.")


def _remedy(path: str) -> str:
    if _is_inaccessible(path):
        return "Check its permissions, and that it is an ordinary file or folder."
    return "Restore it from a backup, if you have one."


def _is_inaccessible(path: str) -> bool:
    """As opposed to damaged or gone."""
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    if stat.S_ISDIR(mode):
        return not os.access(path, os.R_OK | os.X_OK)
    return not stat.S_ISREG(mode) or not os.access(path, os.R_OK)


def _subagent(parent_id: str, parent: Session | None) -> Finding:
    if not parent:
        return Finding("subagent", f"It is a subagent's thread of {parent_id}, which is not among the sessions.")
    detail = f"It is a subagent's thread, and its text counts for session {parent.id}."
    return Finding("subagent", detail, f"claude-find resume {shell.quote(parent.id)}")


def _threads_in_other_homes(app: App, ref: str) -> Iterator[Session]:
    """In homes that this run does not read, and in their mirrors."""
    read = {(home.agent, os.path.realpath(home.path)) for home in app.library.homes}
    for home in [*_other_homes(app), *all_mirrors(app.archive)]:
        if (place := (home.agent, os.path.realpath(home.path))) not in read:
            read.add(place)
            yield from threads_named_like(home, ref)


def _logged_threads(app: App) -> Iterator[Session]:
    """The sessions that the prompt logs name. Each one's path is that of the log."""
    for home in app.settings.homes:
        agent, directories = AGENTS[home.agent], {}
        if not agent.prompt_log:
            continue
        log = os.path.join(home.path, agent.prompt_log.file)
        decode, context = agent.prompt_log.decoder(), ReadContext()
        with contextlib.suppress(*READ_ERRORS), open_bytes(log) as file:
            prompts = (prompt for line, _ in sized_lines(file) for prompt in decode(line, context))
            directories = {prompt.group_id: prompt.directory for prompt in prompts}
        yield from (placeholder(home, session_id, directory, log) for session_id, directory in directories.items())


def _forgotten_threads(app: App) -> Iterator[Session]:
    for home in app.settings.homes:
        for session_id in names_in(app.archive.tombstones_of(home.agent)):
            yield placeholder(home, session_id)


def how_to_read(home: Home) -> str:
    path = shell.quote(home.original_path)
    return f"Add --{home.agent}-home {path}, or list it under homes.{home.agent} in {folders.config_file()}."


def look_alike_homes(agent: str) -> list[Home]:
    """The usual home, and the folders named like it, such as ~/.claude-work."""
    paths = sorted(glob.glob(glob.escape(AGENTS[agent].default_home({})) + "*"))
    return [Home(agent, path) for path in paths if os.path.isdir(path)]


def _other_homes(app: App) -> Iterator[Home]:
    """Those that are the default or configured but were replaced, look-alikes, and past ones."""
    if app.settings.is_demo:
        return
    for name, agent in AGENTS.items():
        for path in (*agent.default_homes(os.environ), *app.settings.config.homes.get(name, ())):
            yield Home(name, path)
        yield from look_alike_homes(name)
    yield from (home for home in app.library.indexed_homes() if home.agent in AGENTS)
