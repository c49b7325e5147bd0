"""Puts first the sessions that made what a query refers to: lines of a file, a commit or a pull request."""

from msgspec.structs import replace

from index.notices import Notice
from index.query.code import Lines, lines_named, read_commit
from index.query.references import References, find_references
from index.ranking.authors import Authors, Maker
from index.ranking.excerpts import excerpt_at
from index.ranking.findings import Findings
from index.ranking.matcher import Matcher
from index.ranking.matches import Lookup
from index.ranking.results import Explanation, Hit, MatchedPassage, Results
from index.sessions.filters import ends_with_path
from index.sessions.session import Session
from index.store.session_index import is_same_commit


def with_writers_first(results: Results, lines: Lines, sessions: list[Session], lookup: Lookup) -> Results:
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


def with_makers_first(
    results: Results, references: References, sessions: list[Session], findings: Findings
) -> Results | None:
    """The query's other words order them. None if there is nothing to change."""
    matches = findings.matches
    topic = [index for index, term in enumerate(matches.terms) if term.word in references.other_words]

    def is_meant(maker: Maker) -> bool:
        return maker.is_sure or 2 * matches.present[topic, maker.session.position].sum() >= len(topic)

    def order(maker: Maker) -> tuple[bool, int, float]:
        position = maker.session.position
        return maker.is_unique, matches.present[topic, position].sum(), findings.scores.sessions[position]

    makers: dict[Session, Maker] = {}
    found = sorted(filter(is_meant, _recorded_makers(references, sessions)), key=order, reverse=True)
    by_content = _makers_by_content(references, sessions, matches.lookup)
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
    return replace(results.led_by(hits), is_settled=is_only_a_commit) if hits else None


def made_matcher(text: str, session: Session, lookup: Lookup) -> Matcher | None:
    """If the query only refers to something that the session made: for that, as its transcript has it."""
    printed, turn = "", 0
    if (lines := lines_named(text.strip())) and session.is_listed:
        for wrote in Authors(lookup, [session]).of_lines(lines):
            printed, turn = wrote.line, wrote.turn or 0
    elif (references := find_references(text)) and not references.other_words:
        makers = _recorded_makers(references, [session]) or _makers_by_content(references, [session], lookup)
        # The rest of an address is all over the session.
        printed = next(("/".join(maker.made.name.split("/")[-2:]) for maker in makers if maker.made), "")
    return Matcher(printed, (), [printed], turn) if printed else None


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
    return Authors(lookup, [session for session in sessions if session.is_listed]).of_commit(commit)
