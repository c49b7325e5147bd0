"""Deletes a session's copies for good."""

from claude_find.keep.layout import Archive
from claude_find.keep.locking import writing
from claude_find.keep.members import families, files_under, own_copies_of
from claude_find.keep.status import all_mirrors
from index.sessions.catalog import Catalog, Session
from index.sessions.resolve import resolve
from index.sessions.unindexed import threads_named_like


def forget(session: Session, catalog: Catalog, archive: Archive) -> int:
    """Returns how many files it deleted. The agent's own files stay."""
    with writing(archive):
        copies = list(files_under([archive.versions_of(session)]))
        for family in families([*catalog.threads, *_in_mirrors(archive, session.id)]):
            if (family.head.agent, family.head.id) == (session.agent, session.id):
                copies += own_copies_of(family, archive.mirror_of(session.agent, family.head.home_path))
        # The tombstone first and the transcript last: if this is cut short, the session is still there to name again.
        archive.write(archive.tombstone_of(session), b"")
        for copy in dict.fromkeys(copies):
            archive.remove(copy)
    return len(set(copies))


def unlisted_copy(archive: Archive, ref: str, agent: str | None) -> Session | None:
    """A kept session that searches no longer show, because its project is now excluded or its home is not read."""
    heads = [family.head for family in families(_in_mirrors(archive, ref)) if agent in (None, family.head.agent)]
    matches, _ = resolve(heads, ref)
    return matches[0] if len({(match.agent, match.id) for match in matches}) == 1 else None


def _in_mirrors(archive: Archive, ref: str) -> list[Session]:
    return [thread for mirror in all_mirrors(archive) for thread in threads_named_like(mirror, ref)]
