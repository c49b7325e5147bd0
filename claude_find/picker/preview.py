"""The preview of one row: why it matched and where it left off, fitted to the height of the window."""

import textwrap
from collections.abc import Iterator

from msgspec import Struct

from claude_find.outcome import came_from, made_lines, open_lines, went_on
from claude_find.resume.plan import ResumeOptions, plan_resume
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.formats import cells, counted, fit, local_time, short_path
from claude_find.term.terminal import Look, Paint
from claude_find.views.results import speaker
from index.agents import AGENTS
from index.library import Session
from index.text.plain import one_line

_ORDER = ("", "note", "file", "Claude", "lacks", "from", "began", "match", "ended", "recap", "open", "next", "made")
_LABEL_COLUMNS = 7
_TURN_CHARS = 480
_FILES_SHOWN = _MADE_SHOWN = _TASKS_SHOWN = 6
_FULL_LINE_SHARE = 0.75
# Two texts that share this many characters in a row are taken for the same passage.
_SAME_PASSAGE_CHARS = 40


class _Entry(Struct):
    label: str
    text: str
    who: str = ""
    look: Look | None = None
    is_match: bool = False
    """Its matching words are highlighted, and stay in view when it is cut."""
    is_essential: bool = True
    """It gets a line before any entry gets a second."""
    lines: int = 0


class Preview:
    def __init__(self, row: Row, with_match: bool, status: SessionStatus, paint: Paint, columns: int) -> None:
        self._row, self._status, self._paint = row, status, paint
        self._hit = row.hit if with_match else None
        self._columns = max(columns - 1, 30)

    def text(self, options: ResumeOptions, height: int) -> str:
        """All down to how the session ended fits in `height` lines. The rest may need scrolling."""
        session = self._row.session
        course = _course(session)
        entries = [*_heading(session), *self._matches(course), *course, *_outcome(session)]
        entries.sort(key=lambda entry: _ORDER.index(entry.label))
        self._share_lines(entries, height)
        wrote = session.wrote()
        files = [short_path(path, session.directory) for path in wrote[:_FILES_SHOWN]]
        if len(wrote) > _FILES_SHOWN:
            files.append(f"and {len(wrote) - _FILES_SHOWN} more")
        entries.append(_Entry("wrote", ", ".join(files), lines=_FILES_SHOWN))
        lines, previous = [], ""
        for entry in entries:
            for line in self._render(entry):
                label = "" if entry.label == previous else entry.label
                lines.append(self._paint(label.ljust(_LABEL_COLUMNS), "project") + line if entry.label else line)
                previous = entry.label
        # Not wrapped here, so that it can be selected whole.
        return "\n".join([*lines, "", plan_resume(session, self._status, options).text]) + "\n"

    def _matches(self, course: list[_Entry]) -> Iterator[_Entry]:
        """An excerpt from how the session began or ended is highlighted there, and not repeated."""
        if not (hit := self._hit):
            return
        row, explanation = self._row, hit.explain()
        for position, path in enumerate(explanation.files):
            state = "exists" if self._status.file_exists(path) else "no longer exists"
            yield _Entry("file", f"{short_path(path, row.session.directory)} ({state})", is_essential=not position)
        yield _Entry("Claude", "Withheld: it was not shown this session." if row.withheld else row.reason or "")
        if row.found_by:
            yield _Entry("match", f"found by searching for: {row.found_by}", look="dim")
        elif hit.is_guess:
            yield _Entry("match", "A guess by meaning: none of the query's words is in it.", look="dim")
        for position, excerpt in enumerate(explanation.excerpts):
            who = speaker(excerpt.role)
            same = next((e for e in course if e.who == who and _is_same_passage(e.text, excerpt.text)), None)
            if same:
                same.text, same.is_match = same.text if hit.highlights(same.text) else excerpt.text, True
            else:
                yield _Entry("match", excerpt.text, who, is_match=True, is_essential=not position)
        if not hit.is_guess and not row.found_by:
            yield _Entry("lacks", one_line(", ".join(explanation.unmatched_words), 100), is_essential=False)

    def _share_lines(self, entries: list[_Entry], height: int) -> None:
        """A line for each essential entry, and then one more for each entry in turn while there is room."""
        needs = [len(self._wrap(entry, entry.text)) for entry in entries]
        for entry, need in zip(entries, needs, strict=True):
            entry.lines = min(int(entry.is_essential), need)
        spare = height - sum(entry.lines for entry in entries)
        for _ in range(max(needs)):
            # Matches first: they are what tells this row from its neighbours.
            for entry, need in sorted(zip(entries, needs, strict=True), key=lambda pair: not pair[0].is_match):
                if spare > 0 and entry.lines < need:
                    entry.lines, spare = entry.lines + 1, spare - 1

    def _render(self, entry: _Entry) -> Iterator[str]:
        hit, text = self._hit if entry.is_match else None, entry.text
        lines = self._wrap(entry, text)
        if hit and len(lines) > entry.lines and (spans := hit.highlights(text)):
            shown = sum(map(len, lines[: entry.lines])) - len(entry.who) - 4
            if spans[0][1] > shown:
                lines = self._wrap(entry, "…" + text[text.rfind(" ", 0, max(spans[0][0] - 12, 0)) + 1 :])
        last, width = entry.lines - 1, self._width(entry)
        if 0 <= last < len(lines) - 1 and cells(lines[last]) < width * _FULL_LINE_SHARE:
            # A path or a URL went to a line that is not shown: its start says more than a gap.
            lines[last] = fit(" ".join(lines[last:]), width).rstrip("… ")
        for number, line in enumerate(lines[: entry.lines]):
            prefix = f"{entry.who}:" if entry.who and not number else ""
            rest = line[len(prefix) :] + ("…" if number + 1 == entry.lines < len(lines) else "")
            if hit:
                rest = self._paint.highlight(rest, hit.highlights(rest))
            yield self._paint(prefix, "dim") + (self._paint(rest, entry.look) if entry.look else rest)

    def _width(self, entry: _Entry) -> int:
        """One column is left for an ellipsis."""
        return self._columns - (_LABEL_COLUMNS if entry.label else 0) - 1

    def _wrap(self, entry: _Entry, text: str) -> list[str]:
        """Wide characters narrow the measure."""
        if not text:
            return []
        text = f"{entry.who}: {text}" if entry.who else text
        columns = self._width(entry)
        return textwrap.wrap(text, max(columns * len(text) // max(cells(text), len(text)), 12), break_on_hyphens=False)


def _heading(session: Session) -> Iterator[_Entry]:
    title = session.headline.removeprefix(f"{session.name}: ")
    repeats_prompt = one_line(session.first_prompt, _TURN_CHARS).lower().startswith(title.rstrip("…").lower())
    yield _Entry("", session.name or "" if repeats_prompt else session.headline, look="bold")
    facts = [
        local_time(session.last_active),
        counted(session.turns, "turn"),
        session.directory and short_path(session.directory),
        session.branch and f"branch {session.branch}",
        AGENTS[session.agent].label,
    ]
    yield _Entry("", " · ".join(filter(None, facts)), look="dim")
    yield _Entry("note", one_line(session.annotation or ""), is_match=True)


def _course(session: Session) -> list[_Entry]:
    first, last = one_line(session.first_prompt, _TURN_CHARS), one_line(session.last_prompt, _TURN_CHARS // 2)
    return [
        _Entry("began", first, "you"),
        _Entry("ended", "" if last and first.startswith(last.rstrip("…")) else last, "you"),
        _Entry("ended", one_line(session.last_reply, _TURN_CHARS), "agent"),
    ]


def _outcome(session: Session) -> Iterator[_Entry]:
    yield _Entry("from", came_from(session))
    yield _Entry("recap", session.recap.text if session.recap else "", is_essential=False)
    yield _Entry("open", "; ".join(open_lines(session, _TASKS_SHOWN)) if session.is_unfinished else "")
    yield _Entry("next", went_on(session) and f"went on {went_on(session)}")
    yield _Entry("made", "; ".join(made_lines(session.made(), _MADE_SHOWN)))


def _is_same_passage(text: str, excerpt: str) -> bool:
    return bool(text) and excerpt.strip("… ")[:_SAME_PASSAGE_CHARS] in text
