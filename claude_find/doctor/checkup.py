"""`doctor` without a REF: gathers the whole setup in one report."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator

from claude_find import __version__, folders
from claude_find.app import App
from claude_find.doctor import report
from claude_find.doctor.diagnosis import how_to_read, look_alike_homes
from claude_find.doctor.report import Finding, Report
from claude_find.expiry import SOON_DAYS, Expiry
from claude_find.keep.copying import keep_automatically
from claude_find.keep.status import all_mirrors, bytes_in, status_of
from claude_find.picker import fzf
from claude_find.term.formats import counted
from index.agents import AGENTS
from index.agents.base import SharedData
from index.library import Home, Library, Session
from index.transcripts.files import Scan, describe
from rerank import check_login

_FZF_SECONDS = 10


def build_report(app: App) -> Report:
    library, expiry = app.library, Expiry(app)
    soon = list(filter(expiry.is_soon, library.sessions))
    at_risk = [session for session in soon if not expiry.is_safe(session)]
    machine_homes = [h for h in app.settings.machine_homes if os.path.isdir(h.path) or library.has_indexed(h)]
    sessions = [session for session in library.sessions if not session.is_deleted]
    homes = [_home(home, sessions, at_risk, expiry) for home in [*app.settings.homes, *machine_homes]]
    facts = Report(
        version=__version__,
        config=report.ConfigFile(folders.config_file(), os.path.isfile(folders.config_file())),
        homes=[home for home in homes if home.sessions or not AGENTS[home.agent].is_absent_from(home.path)],
        sessions=report.Sessions(len(sessions), dict(Counter(s.agent for s in sessions).most_common())),
        skipped=_skipped(library),
        index=_index(app),
        semantic=report.Semantic(library.semantic.is_on, library.pending_vectors()),
        rerank=_rerank(app),
        picker=_picker(),
        keep=status_of(library, app.archive),
        expiring=report.Expiring(SOON_DAYS, len(at_risk), len(soon) - len(at_risk)),
        findings=[],
    )
    if at_risk:
        detail = f"The agents may delete {counted(len(at_risk), 'session')} within {SOON_DAYS} days."
        facts.findings.append(Finding("expiring", detail, expiry.how_to_stop(at_risk)))
    facts.findings += [*_history_findings(app), *_home_findings(app), *_tool_findings(facts, app)]
    return facts


def _home(home: Home, sessions: list[Session], at_risk: list[Session], expiry: Expiry) -> report.HomeRead:
    def count(among: list[Session]) -> int:
        return sum((session.agent, session.home_path) == (home.agent, home.path) for session in among)

    days = expiry.retention_days(home.agent, home.path)
    return report.HomeRead(
        home.agent, home.path, home.exists, count(sessions), days, count(at_risk), home.origin.machine
    )


def _skipped(library: Library) -> report.Skipped:
    unused = library.count_unused()
    return report.Skipped(
        files=[report.SkippedFile(path, reason) for path, reason in sorted(library.unreadable().items())],
        lines=[
            report.SkippedLines(thread.source_path, reason, count)
            for thread in sorted(library.threads, key=lambda thread: thread.path)
            for reason, count in thread.skipped_lines.items()
        ],
        stubs=unused["stub"],
        duplicates=unused["duplicate"],
        orphan_subagents=unused["orphan"],
        excluded=unused["excluded"],
        deleted=sum(session.is_deleted for session in library.sessions),
    )


def _index(app: App) -> report.IndexState:
    app.library.close()  # Until its merge ends, the folder holds files that are about to go.
    folder = app.settings.cache_folder
    return report.IndexState(folder, bytes_in(folder), app.library.status.state)


def _rerank(app: App) -> report.RerankRoute:
    defaults = app.settings.config.defaults
    if app.settings.is_demo:
        return report.RerankRoute(False, defaults.auth, None, "The demo calls no model.")
    login = check_login(defaults.auth)
    return report.RerankRoute(defaults.llm, defaults.auth, login.route, login.detail)


def _picker() -> report.Picker:
    try:
        answer = subprocess.check_output(
            [fzf.program(), "--version"], env=fzf.environment(), stdin=subprocess.DEVNULL, timeout=_FZF_SECONDS
        )
    except (fzf.Unavailable, OSError, subprocess.SubprocessError) as error:
        return report.Picker(False, f"fzf cannot run ({describe(error)})")
    return report.Picker(True, f"fzf {answer.decode(errors='replace').partition(' ')[0].strip()}")


def _history_findings(app: App) -> Iterator[Finding]:
    if not app.library.sessions:
        yield Finding("no_history", app.no_history_notice())
    for home, named_by in app.settings.homes.items():
        if named_by and not home.exists:
            yield Finding(
                "home_missing", f"{named_by.name} names {home.path}, which is not a directory.", "Correct it."
            )
    for mirror in all_mirrors(app.archive):
        if mirror not in app.library.homes:
            detail = f"There are kept copies from {mirror.original_path}, which this run does not read."
            yield Finding("home_not_read", detail, how_to_read(mirror))
    if refusal := app.archive.refusal:
        yield Finding("later_format", refusal)
    elif app.archive.is_switched_on:
        # The refresh has just kept what it could, so whatever is still to be said is a lasting fault.
        yield from (Finding("keep_failed", notice) for notice in keep_automatically(app.library, app.archive))
    yield from (Finding("bad_user_data", notice.text) for notice in app.notices if notice.code == "bad_user_data")
    for pattern in app.library.unused_exclusions():
        detail = f"'{pattern}' in exclude_projects matches no session."
        yield Finding("unused_exclusion", detail, f"Check its spelling in {folders.config_file()}.")


def _home_findings(app: App) -> Iterator[Finding]:
    yield from (Finding("home_missing", notice.text) for notice in app.missing_machines())
    if app.settings.is_demo:
        return
    for home, named_by in app.settings.homes.items():
        if named_by and not named_by.is_flag and _looks_copied(home):
            detail = f"{home.path} has no login or settings of its own. If it is a copy, resuming would write to it."
            yield Finding("home_is_copy", detail, _how_to_add_machine(home))
    read = {os.path.realpath(home.path) for home in app.library.homes if os.path.isdir(home.path)}
    for name, agent in AGENTS.items():
        for home in [] if app.settings.options.homes.get(name) else look_alike_homes(name):
            if os.path.realpath(home.path) not in read and any(agent.discover(home.path, SharedData(), Scan())):
                detail = f"{home.path} holds sessions of {agent.label}, and is not read."
                yield Finding("home_not_read", detail, how_to_read(home))


def _looks_copied(home: Home) -> bool:
    agent = AGENTS[home.agent]
    if not agent.own_files or not os.path.isdir(home.path) or agent.is_default_home(home.path, {}):
        return False
    return not any(os.path.exists(os.path.join(home.path, name)) for name in agent.own_files)


def _how_to_add_machine(home: Home) -> str:
    usual_name = os.path.basename(AGENTS[home.agent].default_home({}))
    parent, name = os.path.split(home.path)
    folder = parent if name == usual_name else f"a folder that holds it as {usual_name}"
    return f"List {folder} under [machines] instead, in {folders.config_file()}."


def _tool_findings(facts: Report, app: App) -> Iterator[Finding]:
    if facts.skipped.files:
        detail = f"{counted(len(facts.skipped.files), 'file')} could not be read, or not to the end."
        yield Finding("unreadable", detail, "Check the permissions, or see claude-find doctor PATH.")
    if notice := app.library.status.notice:
        yield Finding("index_stale", notice)
    if facts.rerank.on and not facts.rerank.route:
        yield Finding("no_login", "The re-rank cannot log in, so results come in local order.", facts.rerank.detail)
    if not facts.picker.fzf:
        yield Finding("no_fzf", f"Sessions are picked by number: {facts.picker.detail}.")
