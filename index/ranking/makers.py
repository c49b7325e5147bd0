"""The sessions that made the commits, or opened the pull requests, that a query refers to."""

from typing import NamedTuple

from index.query.references import References, find_references
from index.sessions.session import Made, Session
from index.store.session_index import is_same_commit


class Maker(NamedTuple):
    session: Session
    made: Made
    is_unique: bool
    """The query's reference can mean nothing else, as with a hash or an address."""
    is_sure: bool = True


def find_makers(references: References, sessions: list[Session]) -> list[Maker]:
    """Those of a commit before those of a pull request."""
    makers = [
        Maker(session, made, is_unique=True)
        for commit in references.hashes
        for session in sessions
        for made in session.made("commit")
        if is_same_commit(made.name, commit)
    ]
    for number in references.numbers:
        found = [(session, made) for session in sessions for made in session.made("pull_request")]
        makers += [
            Maker(session, made, bool(number.repository), number.is_sure)
            for session, made in found
            if number.matches(made.name)
        ]
    return makers


def as_printed(query: str, session: Session) -> str | None:
    """If the query only names something that the session made: how that stands in the transcript."""
    references = find_references(query)
    if not references or references.other_words:
        return None
    named = {maker.made.name for maker in find_makers(references, [session])}
    commits = [commit for commit in session.commits() if commit in named]
    # The rest of an address is all over the session.
    addresses = ["/".join(url.split("/")[-2:]) for url in session.pull_requests() if url in named]
    return next(iter(commits + addresses), None)
