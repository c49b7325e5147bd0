"""`doctor` without a REF: the whole setup in one report. Scripts read its JSON, so fields may only be added."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator

from claude_find import __version__, folders
from claude_find.app import App
from claude_find.doctor.diagnosis import how_to_read, look_alike_homes
from claude_find.doctor.report import Finding, Section
from claude_find.expiry import SOON_DAYS, Expiry
from claude_find.keep.copying import keep_automatically
from claude_find.keep.status import all_mirrors, bytes_in, status_of
from claude_find.picker import fzf
from claude_find.term.formats import counted, short_path, size
from index.agents import AGENTS
from index.agents.base import SharedData
from index.library import Home, Library, Session
from index.transcripts.files import Scan, describe
from rerank import Login, check_login

_FZF_SECONDS = 10
_FILES_LISTED = 10
_INDEX_STATES = {"current": "up to date", "busy": "being updated by another process", "unwritable": "not writable"}


def check_setup(app: App) -> tuple[dict[str, Section], list[Finding]]:
    """The sections by their names in the JSON, and all that is to be fixed."""
    expiry = Expiry(app)
    soon = list(filter(expiry.is_soon, app.library.sessions))
    at_risk = [session for session in soon if not expiry.is_safe(session)]
    sessions = [session for session in app.library.sessions if not session.is_deleted]
    sections = {
        "version": Section("Version", __version__, [__version__]),
        "config": _config(),
        "homes": _homes(app, sessions, at_risk, expiry),
        "sessions": _sessions(sessions),
        "skipped": _skipped(app.library),
        "index": _index(app),
        "semantic": _semantic(app.library),
        "rerank": _rerank(app),
        "picker": _picker(),
        "keep": _keep(app),
        "expiring": _expiring(len(at_risk), len(soon) - len(at_risk)),
    }
    detail = f"The agents may delete {counted(len(at_risk), 'session')} within {SOON_DAYS} days."
    findings = [Finding("expiring", detail, expiry.how_to_stop(at_risk))] if at_risk else []
    findings += [*_history_findings(app), *_home_findings(app)]
    return sections, findings + [finding for section in sections.values() for finding in section.findings]


def _config() -> Section:
    path = folders.config_file()
    exists = os.path.isfile(path)
    line = short_path(path) + ("" if exists else " (none; using the defaults)")
    return Section("Config", {"path": path, "exists": exists}, [line])


def _homes(app: App, sessions: list[Session], at_risk: list[Session], expiry: Expiry) -> Section:
    machine_homes = [h for h in app.settings.machine_homes if os.path.isdir(h.path) or app.library.has_indexed(h)]
    totals, expiring = (Counter((s.agent, s.home_path) for s in among) for among in (sessions, at_risk))
    facts, lines = [], []
    is_installed: dict[str, bool] = {}
    for home in [*app.settings.homes, *machine_homes]:
        count, days = totals[home.agent, home.path], expiry.retention_days(home.agent, home.path)
        if not count and AGENTS[home.agent].is_absent_from(home.path):
            continue
        facts.append(
            {
                "agent": home.agent,
                "path": home.path,
                "exists": home.exists,
                "sessions": count,
                "retention_days": days,
                "expiring": expiring[home.agent, home.path],
                "machine": home.origin.machine,
            }
        )
        lines += [_home_line(home, count, days)] if home.exists or count else []
        is_installed[home.agent] = bool(is_installed.get(home.agent) or home.exists or count)
    if absent := [agent.label for name, agent in AGENTS.items() if not is_installed.get(name, True)]:
        lines.append(f"Not installed: {', '.join(absent)}")
    return Section("Homes", facts, lines)


def _home_line(home: Home, sessions: int, retention_days: float | None) -> str:
    where = f" on {home.origin.machine}" if home.origin.machine else ""
    name = f"{AGENTS[home.agent].label}{where}: {short_path(home.path)}"
    if not home.exists:
        return f"{name} (not there; {sessions:,} known from before)"
    retention = f", each deleted after {retention_days:g} days" if retention_days else ""
    return f"{name} ({counted(sessions, 'session')}{retention})"


def _sessions(sessions: list[Session]) -> Section:
    by_agent = dict(Counter(session.agent for session in sessions).most_common())
    counts = ", ".join(f"{agent} {count:,}" for agent, count in by_agent.items())
    line = f"{len(sessions):,}" + (f" ({counts})" if counts else "")
    return Section("Sessions", {"total": len(sessions), "by_agent": by_agent}, [line])


def _skipped(library: Library) -> Section:
    unused, files = library.count_unused(), sorted(library.unreadable().items())
    threads = sorted(library.threads, key=lambda thread: thread.path)
    damage = [(thread.source_path, *skipped) for thread in threads for skipped in thread.skipped_lines.items()]
    deleted = sum(session.is_deleted for session in library.sessions)
    totals = {
        "stubs": (unused["stub"], "file", "with no conversation"),
        "duplicates": (unused["duplicate"], "duplicate", "of a session in another file"),
        "orphan_subagents": (unused["orphan"], "subagent thread", "without a parent"),
        "excluded": (unused["excluded"], "transcript", "in excluded projects"),
        "deleted": (deleted, "session", "that you deleted; claude-find doctor --deleted lists them"),
    }
    facts = {
        "files": [{"path": path, "reason": reason} for path, reason in files],
        "lines": [{"path": path, "reason": reason, "count": count} for path, reason, count in damage],
        **{name: count for name, (count, _, _) in totals.items()},
    }
    lines = [f"{counted(count, noun)} {why}" for count, noun, why in totals.values() if count]
    lines += _damage_lines(damage)
    lines += [f"{short_path(path)}: {reason}" for path, reason in files[:_FILES_LISTED]]
    if rest := files[_FILES_LISTED:]:
        lines.append(f"and {counted(len(rest), 'more unreadable file')}, which --json lists")
    detail = f"{counted(len(files), 'file')} could not be read, or not to the end."
    finding = Finding("unreadable", detail, "Check the permissions, or see claude-find doctor PATH.")
    return Section("Skipped", facts, lines or ["nothing"], [finding] if files else [])


def _damage_lines(damage: list[tuple[str, str, int]]) -> Iterator[str]:
    by_reason: Counter[str] = Counter()
    for _, reason, count in damage:
        by_reason[reason] += count
    for reason, count in by_reason.most_common():
        first, *rest = (path for path, own_reason, _ in damage if own_reason == reason)
        others = f" and {counted(len(rest), 'other file')}" if rest else ""
        yield f"{count:,} × {reason}, in {short_path(first)}{others}"


def _index(app: App) -> Section:
    app.library.close()  # Until its merge ends, the folder holds files that are about to go.
    folder, status = app.settings.cache_folder, app.library.status
    total = bytes_in(folder)
    line = f"{_INDEX_STATES[status.state]}, {size(total)} in {short_path(folder)}"
    findings = [Finding("index_stale", status.notice)] if status.notice else []
    return Section("Index", {"folder": folder, "bytes": total, "state": status.state}, [line], findings)


def _semantic(library: Library) -> Section:
    is_on, pending = library.semantic.is_on, library.pending_vectors()
    line = "on" if is_on else "off; claude-find index --semantic turns search by meaning on"
    line += f"; claude-find index has {counted(pending, 'session')} left to do" if pending else ""
    return Section("Meaning", {"on": is_on, "pending": pending}, [line])


def _rerank(app: App) -> Section:
    defaults, is_demo = app.settings.config.defaults, app.settings.is_demo
    login = Login(None, "The demo calls no model.") if is_demo else check_login(defaults.auth)
    facts = {"on": defaults.llm and not is_demo, "auth": defaults.auth, "route": login.route, "detail": login.detail}
    if not facts["on"]:
        return Section("Re-rank", facts, [f"off by default. {login.detail}"])
    if login.route:
        return Section("Re-rank", facts, [f"by the {login.route} route. {login.detail}"])
    finding = Finding("no_login", "The re-rank cannot log in, so results come in local order.", login.detail)
    return Section("Re-rank", facts, ["cannot log in"], [finding])


def _picker() -> Section:
    try:
        answer = subprocess.check_output(
            [fzf.program(), "--version"], env=fzf.environment(), stdin=subprocess.DEVNULL, timeout=_FZF_SECONDS
        )
    except (fzf.FzfError, OSError, subprocess.SubprocessError) as error:
        detail = f"fzf cannot run ({describe(error)})"
        finding = Finding("no_fzf", f"Sessions are picked by number: {detail}.")
        return Section("Picker", {"fzf": False, "detail": detail}, [detail], [finding])
    detail = f"fzf {answer.decode(errors='replace').partition(' ')[0].strip()}"
    return Section("Picker", {"fzf": True, "detail": detail}, [detail])


def _keep(app: App) -> Section:
    status = status_of(app.library, app.archive)
    line = f"automatic keeping is {'on' if status.automatic else 'off'}"
    return Section("Keep", status, [line, status.in_words()] if status.bytes else [line])


def _expiring(at_risk: int, kept: int) -> Section:
    line = f"{counted(at_risk, 'session')} within {SOON_DAYS} days" + (f"; {kept:,} more, but kept" if kept else "")
    return Section("Expiring", {"within_days": SOON_DAYS, "sessions": at_risk, "kept": kept}, [line])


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
