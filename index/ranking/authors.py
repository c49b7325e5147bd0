"""The sessions that wrote some code, judged by what their edits added, and not by its place or its commit's hash.

The index names the candidates, by the hashes of the lines that each passage added. For a line, their transcripts
settle it.
"""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from msgspec import Struct

from index.projects import forward_slashes
from index.query.code import Commit, Lines
from index.ranking.matches import Lookup, idf
from index.ranking.passages import Flags, best_indexes
from index.ranking.results import Wrote
from index.sessions.session import Made, Session
from index.store.documents import line_hashes
from index.store.fulltext import Address
from index.transcripts.edits import Edit
from index.transcripts.events import READ_ERRORS, Message

# The lines on either side of one that are compared too.
_AROUND = 4
# How many characters of these lines an edit must have, by how like its file is: see `_likeness`.
_ENOUGH_CHARS = (80, 40, 40, 10)
# An edit in a project of another name is a clone's, or only shares boilerplate. This much of it must be here.
_ENOUGH_OF_EDIT = 0.33
_LOOKUPS, _PASSAGES_RANKED = 300, 100
_THREADS_READ, _MOST_THREADS_READ, _EARLIER_VERSIONS = 3, 12, 2
# A commit's maker added this share of its lines, or this many. A shorter line could be anybody's.
_ENOUGH_SHARE, _ENOUGH_LINES, _TELLING_CHARS = 0.2, 10, 16
# A call that runs tests first can begin this long before its commit.
_COMMIT_SECONDS = 120
_WORK_SECONDS, _FILES_COMPARED = 1800, 50


class Maker(Struct):
    session: Session
    made: Made | None
    """None if it wrote a commit's lines, but somebody else committed them."""
    address: Address | None
    """The passage that shows it. With neither, it is a guess: it was writing the commit's files just before."""
    is_unique: bool = True
    """The query's reference can mean nothing else, as with a hash or an address."""
    is_sure: bool = True


class _Change(Struct):
    session: Session
    thread: Session
    edit: Edit
    old: dict[int, str]
    new: dict[int, str]
    """The lines that are not blank, by their hashes."""
    order: list[int]
    """The hashes of the new lines."""
    added: Counter[int]
    share_here: float
    """How much of the new text is in the file that was asked about."""


class Authors:
    def __init__(self, lookup: Lookup, sessions: Sequence[Session]) -> None:
        self._lookup, self._passages = lookup, lookup.passages
        self._sessions = {session.position: session for session in sessions}
        self._among = self._passages.session_flags(sessions)[self._passages.session] & ~self._passages.inherited
        self._changes: dict[Session, list[_Change]] = {}

    def of_lines(self, lines: Lines) -> list[Wrote]:
        """One for each session: first those that wrote most of the lines, then those that wrote what they replaced."""
        numbers = [number for number, text in enumerate(lines.texts) if text.strip()]
        texts = [lines.texts[number] for number in numbers]
        # A blank line came with the next one.
        first, end = bisect_left(numbers, lines.numbers.start), bisect_left(numbers, lines.numbers.stop)
        written = self._writers(texts, range(first, min(max(end, first + 1), len(texts))), lines, math.inf)
        counts = Counter(change.session for change, _ in written)
        written.sort(key=lambda pair: (-counts[pair[0].session], -(pair[0].edit.time or 0)))
        latest = written[:1]
        for _ in range(_EARLIER_VERSIONS):
            latest = [earlier for change, text in latest for earlier in self._writers_before(change, text, lines)]
            written += latest
        found: dict[Session, Wrote] = {}
        for change, text in written:
            turn = change.edit.turn if change.thread is change.session else None
            wrote = Wrote(change.session, change.thread, change.edit.path, turn or None, change.edit.time, text)
            found.setdefault(change.session, wrote)
        return list(found.values())

    def of_commit(self, commit: Commit) -> list[Maker]:
        """Best first, each with its own commit under the hash that it had then, or the passage with most of the lines.

        A subject alone is too common to tell, so the time or the lines must agree with it.
        """
        passages = self._passages
        lines = [(path, line) for path in commit.added for line in commit.added[path] if _size(line) >= _TELLING_CHARS]
        lines = lines[:: math.ceil(len(lines) / _LOOKUPS) or 1]
        had_begun = passages.session_flags(s for s in self._sessions.values() if s.started <= commit.committed)
        votes, shares = np.zeros(passages.count), np.zeros(passages.session_count)
        for _, line in lines:
            votes += (found := self._adding(line) & had_begun[passages.session])
            sessions = passages.sessions_with(found)
            shares += sessions / max(sessions.sum(), 1)
        # A squash lists the subjects of its commits.
        subjects = {line.strip().removeprefix("* ") for line in commit.message.split("\n")} - {""}

        def agreement_with(made: Made) -> int:
            return (made.title in subjects) + (abs((made.time or 0) - commit.authored) < _COMMIT_SECONDS)

        paths, ranked = list(commit.added)[:_FILES_COMPARED], []
        for position in np.flatnonzero(had_begun).tolist():
            session = self._sessions[position]
            made = max(session.made("commit"), key=agreement_with, default=None)
            agreement = agreement_with(made) if made else 0
            was_at_work = session.was_active(commit.authored - _WORK_SECONDS, commit.authored + _COMMIT_SECONDS)
            wrote = session.wrote() if shares[position] or was_at_work else []
            likeness = [max((_likeness(each, path, commit.project) for each in wrote), default=0) for path in paths]
            own_lines = shares[position] if any(likeness) else 0
            # A script or a formatter leaves no edits, but the session that ran it was at work on these very files.
            share = own_lines / max(len(lines), 2) + was_at_work * likeness.count(3) / max(len(paths), 1) / 2
            if agreement + (share > 0) >= 2 or share >= _ENOUGH_SHARE or own_lines >= _ENOUGH_LINES:
                start, end = passages.bounds[position : position + 2]
                address = passages.address(start + votes[start:end].argmax()) if own_lines else None
                maker = Maker(session, made, made.address) if made and agreement else Maker(session, None, address)
                ranked.append((agreement / 2 + share, maker))
        return [maker for _, maker in sorted(ranked, key=lambda pair: -pair[0])]

    def _writers(self, texts: list[str], wanted: range, lines: Lines, before: float) -> list[tuple[_Change, str]]:
        """For each wanted line of `texts`, the edit that added it, if any did."""
        near = texts[max(wanted.start - _AROUND, 0) : wanted.stop + _AROUND] if wanted else []
        threads = self._likely_threads(near, set(texts[wanted.start : wanted.stop]), lines, before)
        changes = [
            change
            for session, thread in threads[: min(_THREADS_READ + len(wanted) // 5, _MOST_THREADS_READ)]
            for change in self._read(session, thread, lines)
            if (change.edit.time or 0) < before
        ]
        written = []
        for at in wanted:
            if fits := [(fit, change) for change in changes if (fit := _fit(change, texts, at, lines))]:
                written.append((max(fits, key=lambda pair: pair[0])[1], texts[at]))
        return written

    def _writers_before(self, change: _Change, text: str, lines: Lines) -> list[tuple[_Change, str]]:
        """Of the line that this one replaced, which is the most similar of those that the edit removed."""
        from difflib import get_close_matches

        old = list(change.old.values())
        removed = [line for hashed, line in change.old.items() if hashed not in change.new]
        places = map(old.index, get_close_matches(text, removed[:_LOOKUPS], 1, cutoff=0 if len(removed) == 1 else 0.5))
        return [pair for at in places for pair in self._writers(old, range(at, at + 1), lines, change.edit.time or 0)]

    def _likely_threads(
        self, near: list[str], wanted: set[str], lines: Lines, before: float
    ) -> list[tuple[Session, Session]]:
        """Each with its session. Best first, and of equals the oldest."""
        passages, votes = self._passages, np.zeros(self._passages.count)
        for text in dict.fromkeys(near[:: math.ceil(len(near) / _LOOKUPS) or 1]):
            found = self._adding(text)
            votes += found * idf(found.sum(), passages.count) * (_AROUND if text in wanted else 1)
        threads: dict[tuple[Session, Session], float] = {}
        for passage in best_indexes(votes, votes > 0, _PASSAGES_RANKED).tolist():
            session, number = self._sessions[passages.session[passage]], passages.number[passage]
            thread = next(each for each in session.threads if each.entry.number == number)
            if (session, thread) not in threads and thread.started < before:
                likeness = max((_likeness(path, lines.path, lines.project) for path in thread.entry.wrote()), default=0)
                threads[session, thread] = votes[passage] * (1 + likeness)
        return sorted(threads, key=lambda pair: (-threads[pair], pair[1].started))

    def _adding(self, line: str) -> Flags:
        return self._passages.flags(self._lookup.text.with_added_line(_hash(line))) & self._among

    def _read(self, session: Session, thread: Session, lines: Lines) -> list[_Change]:
        from index.transcripts.stage import edits_made

        if thread not in self._changes:
            changes = self._changes[thread] = []
            edits = edits_made(_with_implied_edits(thread.messages(), lines.path), thread.entry.thread.first_directory)
            with suppress(*READ_ERRORS):  # The refresh reports these.
                changes.extend(_change(session, thread, edit, lines.hashes) for edit in edits if not edit.inherited)
        return self._changes[thread]


def _with_implied_edits(messages: Iterable[Message], path: str) -> Iterator[Message]:
    """A here-document is taken to go into the file that it is redirected to, or else into this one if it is named.

    A call that writes this file anew does not add the lines that were read from it before.
    """
    reading, read = set(), ""
    for message in messages:
        if message.kind == "call" and not message.edits and _name(path) in message.text:
            reading.add(message.call_id)
        elif message.kind == "result" and message.call_id in reading:
            read += re.sub(r"(?m)^ *\d+[\t→:|]", "", message.text) + "\n"
        for edit in message.edits:
            if edit.action == "write" and edit.before is None and _name(edit.path) == _name(path):
                edit.before = read
        if not message.edits and "<<" in (command := message.command):
            redirected = re.search(r"""\b(?:cat|tee)\b(?: -a| <<\S+)? *>{0,2} *["']?([\w./~-]+)""", command)
            if target := redirected[1] if redirected else next((n for n in (path, _name(path)) if n in command), ""):
                message.edits = (Edit(target, "unknown", new=command),)
        yield message


def _change(session: Session, thread: Session, edit: Edit, here: set[int]) -> _Change:
    old = "\n".join(line for hunk in edit.hunks() for line in hunk.old) or edit.old
    old, new = (edit.before or "") if edit.action == "write" else old, edit.new_text()
    old_hashes, new_hashes = line_hashes(old), line_hashes(new)
    old_lines, new_lines = (
        {hashed: line for hashed, line in zip(hashes, text.split("\n"), strict=True) if hashed}
        for hashes, text in ((old_hashes, old), (new_hashes, new))
    )
    added = Counter(new_hashes) - Counter(old_hashes)
    kept = sum(_size(line) for hashed, line in new_lines.items() if hashed in here)
    share = kept / max(sum(map(_size, new_lines.values())), 1)
    return _Change(session, thread, edit, old_lines, new_lines, list(filter(None, new_hashes)), added, share)


def _fit(change: _Change, texts: list[str], at: int, lines: Lines) -> tuple[float, ...] | None:
    """Greater for the likelier writer of a line: in a more alike file, with more of the lines around it, or earlier."""
    if (wanted := _hash(texts[at])) not in change.added:
        return None
    above, below = texts[max(at - _AROUND, 0) : at], texts[at : at + _AROUND + 1]
    chars = max(
        sum(_size(text) for text in above if _hash(text) in change.order[max(place - 2 * _AROUND, 0) : place])
        + sum(_size(text) for text in below if _hash(text) in change.order[place : place + 2 * _AROUND + 1])
        for place, hashed in enumerate(change.order)
        if hashed == wanted
    )
    likeness = _likeness(path := change.edit.moved_to or change.edit.path, lines.path, lines.project)
    # Every project has `import os` among the same few lines.
    enough = _ENOUGH_CHARS[likeness] * (3 if likeness < 3 and _size(texts[at]) < _TELLING_CHARS else 1)
    if chars < enough or (f"/{lines.project}/" not in forward_slashes(path) and change.share_here < _ENOUGH_OF_EDIT):
        return None
    return likeness, chars, -(change.edit.time or 0)


def _likeness(written: str, path: str, project: str) -> int:
    """1 for a file of the same name, 2 for the same path within a repository, and 3 if that has the same name too."""
    written = f"/{forward_slashes(written)}"
    if written.endswith(f"/{path}"):
        return 3 if f"/{project}/" in written else 2
    return int(_name(written) == _name(path))


def _name(path: str) -> str:
    return forward_slashes(path).rpartition("/")[2]


def _hash(line: str) -> int:
    return line_hashes(line)[0]


def _size(line: str) -> int:
    return len("".join(line.split()))
