"""Puts first the sessions that made what a query refers to: lines of a file, a commit or a pull request."""

from typing import NamedTuple

from msgspec.structs import replace

from index.notices import Notice
from index.query.code import Lines, read_commit
from index.query.references import References
from index.ranking.excerpts import excerpt_at
from index.ranking.findings import Findings
from index.ranking.matcher import Matcher
from index.ranking.matches import Lookup
from index.ranking.results import Explanation, Hit, MatchedPassage, Results
from index.sessions.filters import ends_with_path
from index.sessions.session import Made, Session
from index.store.fulltext import Address
from index.store.session_index import is_same_commit


class Maker(NamedTuple):
    session: Session
    made: Made | None
    """None if it wrote a commit's lines, but somebody else committed them."""
    address: Address | None
    """The passage that shows it."""
    is_unique: bool = True
    """The query's reference can mean nothing else, as with a hash or an address."""
    is_sure: bool = True


def with_writers_first(results: Results, lines: Lines, sessions: list[Session], lookup: Lookup) -> Results:
    from index.ranking.authors import Authors

    hits = []
    for wrote in Authors(lookup, sessions).of_lines(lines):
        talk = wrote.talk(lookup.text)
        explanation = Explanation([excerpt_at(piece, 0) for piece in talk], [], [], talk)
        wrote = replace(wrote, turn=wrote.turn or (talk[0].turn if talk else None))
        hits.append(Hit(wrote.session, 100, results.query, Matcher(""), explanation=explanation, wrote=wrote))
    if hits:
        name = lines.path.rpartition("/")[2]
        others = [hit for hit in results.hits if any(ends_with_path(path, name) for path in hit.session.wrote())]
        return replace(results, hits=others, is_settled=True).led_by(hits)
    is_past_end = lines.numbers.start >= len(lines.texts) - (not lines.texts[-1])
    cause = f"{lines.path} is not that long" if is_past_end else "No session's edits wrote that"
    return results.doubted(Notice(f"{cause}, so this is a search for the file's name."))


def with_makers_first(results: Results, references: References, sessions: list[Session], findings: Findings) -> Results:
    """The query's other words order them."""
    matches = findings.matches
    topic = [index for index, term in enumerate(matches.terms) if term.word in references.other_words]

    def is_meant(maker: Maker) -> bool:
        return maker.is_sure or 2 * matches.present[topic, maker.session.position].sum() >= len(topic)

    def order(maker: Maker) -> tuple[bool, int, float]:
        place = maker.session.position
        return maker.is_unique, matches.present[topic, place].sum(), findings.scores.sessions[place]

    makers: dict[Session, Maker] = {}
    found = sorted(filter(is_meant, _recorded_makers(references, sessions)), key=order, reverse=True)
    by_content = _makers_by_content(references, sessions, findings.lookup)
    # The session that rebased a commit printed its hash, but the one that first committed it made it.
    earlier = [maker for maker in by_content[:1] if maker.made or not found]
    for maker in (*earlier, *(found or by_content)):
        makers.setdefault(maker.session, maker)
    is_only_a_commit = bool(references.hashes) and not references.numbers and not topic
    if not makers and is_only_a_commit and results.hits:
        return results.doubted(Notice("No session is known to have made that commit. These mention it."))
    hits = []
    for session, maker in makers.items():
        evidence = findings.evidence(session)
        evidence.unmatched_words = [word for word in evidence.unmatched_words if word in references.other_words]
        if maker.address:
            evidence.passages = [MatchedPassage(maker.address, True, True)]
        is_named = len(makers) == 1 and (maker.is_unique or not topic)
        matcher = findings.matcher(*([maker.made.name] if maker.made else []))
        hits.append(Hit(session, 100, results.query, matcher, evidence, is_named=is_named))
    if hits and not any(maker.made or maker.address for maker in makers.values()):
        guess = "No session's edits are in that commit, but the first was writing its files just before."
        return results.led_by(hits).doubted(Notice(guess))
    return replace(results.led_by(hits), is_settled=is_only_a_commit) if hits else results


def as_printed(references: References, session: Session, lookup: Lookup) -> str | None:
    """How the commit or pull request stands in the session's transcript, if the session made it."""
    makers = _recorded_makers(references, [session]) or _makers_by_content(references, [session], lookup)
    # The rest of an address is all over the session.
    return next(("/".join(maker.made.name.split("/")[-2:]) for maker in makers if maker.made), None)


def _recorded_makers(references: References, sessions: list[Session]) -> list[Maker]:
    """Those of a commit before those of a pull request."""
    makers = [
        Maker(session, made, made.address)
        for commit in references.hashes
        for session in sessions
        for made in session.made("commit")
        if is_same_commit(made.name, commit)
    ]
    for number in references.numbers:
        found = [(session, made) for session in sessions for made in session.made("pull_request")]
        makers += [
            Maker(session, made, made.address, bool(number.repository), number.is_sure)
            for session, made in found
            if number.matches(made.name)
        ]
    return makers


def _makers_by_content(references: References, sessions: list[Session], lookup: Lookup) -> list[Maker]:
    """A rebase, an amend or a squash gives a commit a hash that its session never saw."""
    if not references.hashes or not (commit := read_commit(references.hashes[0])):
        return []
    from index.ranking.authors import Authors

    found = Authors(lookup, [session for session in sessions if session.is_listed]).of_commit(commit)
    return [Maker(session, made, made.address if made else address) for session, made, address in found]
