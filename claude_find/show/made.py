"""A commit or pull request can be asked for in many forms, of which its transcript has one."""

from typing import TYPE_CHECKING

from index.library import Library, Session
from index.query.references import find_references

if TYPE_CHECKING:
    from index.library import Locator


def locator_in(session: Session, query: str, library: Library) -> "Locator":
    return library.locator(as_printed(query, session) or query)


def as_printed(query: str, session: Session) -> str | None:
    """If the query only names something that the session made: how that stands in the transcript."""
    references = find_references(query)
    if not references or references.other_words:
        return None
    for commit in session.commits():
        if any(commit.startswith(typed) or typed.startswith(commit) for typed in references.hashes):
            return commit
    for url in session.pull_requests():
        if any(number.matches(url) for number in references.numbers):
            return "/".join(url.split("/")[-2:])  # The rest of the address is all over the session.
    return None
