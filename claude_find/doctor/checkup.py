"""`doctor` without a REF: gathers the whole setup in one report."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from claude_find import __version__, folders
from claude_find.app import History
from claude_find.doctor import report
from claude_find.doctor.expiry import SOON_DAYS, Expiry
from claude_find.doctor.report import Finding, Report
from claude_find.doctor.skipped import count_skipped
from claude_find.doctor.whereabouts import excluded_threads, how_to_read
from claude_find.keep.copying import keep_automatically
from claude_find.keep.status import all_mirrors, bytes_in, status_of
from claude_find.picker import fzf
from claude_find.term.formats import counted
from index.refresh.homes import Home
from index.sessions.catalog import Session
from index.transcripts.files import describe
from rerank import check_login

_FZF_SECONDS = 10


def check_up(history: History) -> Report:
    catalog, expiry = history.catalog, Expiry(history)
    soon = list(filter(expiry.is_soon, catalog.sessions))
    at_risk = [session for session in soon if not expiry.is_safe(session)]
    is_semantic = history.meaning.is_on
    facts = Report(
        version=__version__,
        config=report.ConfigFile(folders.config_file(), os.path.isfile(folders.config_file())),
        homes=[_home(home, catalog.sessions, at_risk, expiry) for home in history.homes],
        sessions=report.Sessions(len(catalog.sessions), dict(Counter(s.agent for s in catalog.sessions).most_common())),
        skipped=count_skipped(history),
        index=_index(history),
        semantic=report.Semantic(is_semantic, history.meaning.pending(catalog) if is_semantic else 0),
        rerank=_rerank(history),
        picker=_picker(),
        keep=status_of(catalog, history.archive),
        expiring=report.Expiring(SOON_DAYS, len(at_risk), len(soon) - len(at_risk)),
        findings=[],
    )
    if at_risk:
        detail = f"The agents may delete {counted(len(at_risk), 'session')} within {SOON_DAYS} days."
        facts.findings.append(Finding("expiring", detail, expiry.how_to_stop(at_risk)))
    facts.findings += [*_home_findings(history), *_exclusion_findings(history), *_tool_findings(facts, history)]
    return facts


def _home(home: Home, sessions: list[Session], at_risk: list[Session], expiry: Expiry) -> report.HomeRead:
    def count(among: list[Session]) -> int:
        return sum((session.agent, session.home_path) == (home.agent, home.path) for session in among)

    days = expiry.retention_days(home.agent, home.path)
    return report.HomeRead(home.agent, home.path, os.path.isdir(home.path), count(sessions), days, count(at_risk))


def _index(history: History) -> report.IndexState:
    cache = history.cache
    cache.settle()  # Until its merge ends, the folder holds files that are about to go.
    return report.IndexState(cache.folder, bytes_in(cache.folder), cache.state)


def _rerank(history: History) -> report.RerankRoute:
    defaults = history.config.defaults
    if history.is_demo:
        return report.RerankRoute(False, defaults.auth, None, "The demo calls no model.")
    login = check_login(defaults.auth)
    return report.RerankRoute(defaults.llm, defaults.auth, login.route, login.detail)


def _picker() -> report.Picker:
    try:
        # Without the person's FZF_ variables, as the picker runs it.
        answer = subprocess.check_output(
            [fzf.program(), "--version"], env={}, stdin=subprocess.DEVNULL, timeout=_FZF_SECONDS
        )
    except (fzf.Unavailable, OSError, subprocess.SubprocessError) as error:
        return report.Picker(False, f"fzf cannot run ({describe(error)})")
    return report.Picker(True, f"fzf {answer.decode(errors='replace').partition(' ')[0].strip()}")


def _home_findings(history: History) -> Iterator[Finding]:
    if not history.catalog.sessions:
        yield Finding("no_history", history.no_history_note())
    for home, named_by in history.homes.items():
        if named_by and not os.path.isdir(home.path):
            yield Finding("home_missing", f"{named_by} names {home.path}, which is not a directory.", "Correct it.")
    for mirror in all_mirrors(history.archive):
        if mirror not in history.cache.homes:
            detail = f"There are kept copies from {mirror.mirrors}, which this run does not read."
            yield Finding("home_not_read", detail, how_to_read(mirror))
    if refusal := history.archive.refusal:
        yield Finding("later_format", refusal)
    elif history.archive.is_automatic:
        # The refresh has just kept what it could, so whatever is still to be said is a lasting fault.
        yield from (Finding("keep_failed", note) for note in keep_automatically(history.catalog, history.archive))


def _exclusion_findings(history: History) -> Iterator[Finding]:
    exclusions = history.cache.exclusions
    unused = set(exclusions.patterns)
    for thread in chain(history.catalog.threads, excluded_threads(history)):
        if not unused:
            return
        unused -= set(exclusions.matching(thread.directory))
        unused -= set(exclusions.matching_hash(thread.entry.thread.directory_sha256))
    for pattern in sorted(unused):
        detail = f"'{pattern}' in exclude_projects matches no session."
        yield Finding("unused_exclusion", detail, f"Check its spelling in {folders.config_file()}.")


def _tool_findings(facts: Report, history: History) -> Iterator[Finding]:
    if facts.skipped.files:
        detail = f"{counted(len(facts.skipped.files), 'file')} could not be read, or not to the end."
        yield Finding("unreadable", detail, "Check the permissions, or see claude-find doctor PATH.")
    if note := history.cache.notice:
        yield Finding("index_stale", note)
    if facts.rerank.on and not facts.rerank.route:
        yield Finding("no_login", "The re-rank cannot log in, so results come in local order.", facts.rerank.detail)
    if not facts.picker.fzf:
        yield Finding("no_fzf", f"Sessions are picked by number: {facts.picker.detail}.")
