"""The sessions that made the commits, or opened the pull requests, that a query refers to."""

from typing import NamedTuple

from index.query.references import References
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
        for made in session.made("commits")
        if is_same_commit(made.name, commit)
    ]
    for number in references.numbers:
        found = [(session, made) for session in sessions for made in session.made("pull_requests")]
        makers += [
            Maker(session, made, bool(number.repository), number.is_sure)
            for session, made in found
            if number.matches(made.name)
        ]
    return makers
