"""Accounts for everything that was found in a home and is not a session."""

from collections import Counter

from claude_find.app import App
from claude_find.doctor.report import Skipped, SkippedFile, SkippedLines
from index.library import Session


def count_skipped(app: App) -> Skipped:
    catalog = app.library.catalog
    kinds = _count_unused(app)
    indexes = (catalog.stored.homes.get(home.key) for home in app.library.cache.homes)
    return Skipped(
        files=[SkippedFile(path, reason) for path, reason in sorted(app.library.unreadable().items())],
        lines=[
            SkippedLines(thread.source_path, reason, count)
            for thread in sorted(catalog.threads, key=lambda thread: thread.path)
            for reason, count in thread.entry.skipped.items()
        ],
        stubs=kinds["stub"],
        duplicates=kinds["duplicate"],
        orphan_subagents=kinds["orphan"],
        excluded=kinds["excluded"] + sum(len(index.excluded) for index in indexes if index),
    )


def _count_unused(app: App) -> Counter[str]:
    sessions = app.library.sessions
    used = {entry.number for session in sessions for entry in (session.entry, *session.subagents)}
    known = {(s.agent, entry.thread.session_id) for s in sessions for entry in (s.entry, *s.subagents)}

    def kind_of(thread: Session) -> str:
        if not thread.id or not thread.entry.is_conversation:
            return "unreadable" if thread.entry.error else "stub"
        if app.library.cache.exclusions.matches(thread.directory):
            return "excluded"
        return "duplicate" if (thread.agent, thread.id) in known else "orphan"

    return Counter(kind_of(thread) for thread in app.library.catalog.threads if thread.entry.number not in used)
