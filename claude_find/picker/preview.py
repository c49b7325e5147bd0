"""The preview of one row: why it matched and where it left off, fitted to the height of the window."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from claude_find.outcome import came_from, made_lines, open_lines, went_on
from claude_find.resume.plan import ResumeOptions, plan_resume
from claude_find.search.ranking import Row
from claude_find.status import SessionStatus
from claude_find.term.formats import cells, counted, fit, local_time, short_path, wrapped
from claude_find.term.terminal import Look, Paint
from claude_find.views.results import speaker
from index.agents import AGENTS
from index.library import Session
from index.text.plain import one_line, plain

if TYPE_CHECKING:
    from index.library import Excerpt

_ORDER = (
    "",
    "note",
    "line",
    "file",
    "Claude",
    "lacks",
    "from",
    "began",
    "match",
    "ended",
    "recap",
    "open",
    "next",
    "made",
)
_LABEL_COLUMNS = 7
_TURN_CHARS = 480
# From this height there is room for the matching exchange in place of an excerpt, and for the lines under it.
_TALL_LINES, _FOOT_LINES = 20, 3
_WHOLE_CHARS, _LEAD_CHARS = 5000, 12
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
    turn: int | None = None

    @property
    def prefix(self) -> str:
        return self.who and f"{self.who}{f', turn {self.turn}' if self.turn else ''}: "


class Preview:
    def __init__(self, row: Row, with_match: bool, status: SessionStatus, paint: Paint, columns: int) -> None:
        self._row, self._status, self._paint = row, status, paint
        self._hit = row.hit if with_match else None
        self._columns = max(columns - 1, 30)

    def text(self, options: ResumeOptions, height: int) -> str:
        """All down to how the session ended fits in `height` lines. The rest may need scrolling."""
        session = self._row.session
        course, is_tall = _course(session), height >= _TALL_LINES
        entries = [*_heading(session), *self._matches(course, is_tall), *course, *_outcome(session)]
        entries.sort(key=lambda entry: _ORDER.index(entry.label))
        wrote = _wrote(session)
        self._share_lines([*entries, wrote] if is_tall else entries, height - _FOOT_LINES * is_tall)
        entries.append(wrote)
        lines, previous = [], ""
        for entry in entries:
            for line in self._render(entry):
                label = "" if entry.label == previous else entry.label
                lines.append(self._paint(label.ljust(_LABEL_COLUMNS), "project") + line if entry.label else line)
                previous = entry.label
        # Not wrapped here, so that it can be selected whole.
        return "\n".join([*lines, "", plan_resume(session, self._status, options).text]) + "\n"

    def _matches(self, course: list[_Entry], is_tall: bool) -> Iterator[_Entry]:
        """An excerpt from how the session began or ended is highlighted there, and not repeated."""
        if not (hit := self._hit):
            return
        row, explanation = self._row, hit.explain()
        yield _Entry("line", one_line(f"it wrote: {hit.wrote.line}", _TURN_CHARS) if hit.wrote else "", look="good")
        for position, path in enumerate(explanation.files):
            state = "exists" if self._status.file_exists(path) else "no longer exists: ^X gets it back"
            yield _Entry("file", f"{short_path(path, row.session.directory)} ({state})", is_essential=not position)
        yield _Entry("Claude", "Withheld: it was not shown this session." if row.withheld else row.reason or "")
        if row.found_by:
            yield _Entry("match", f"found by searching for: {row.found_by}", look="dim")
        elif hit.is_guess:
            yield _Entry("match", "A guess by meaning: none of the query's words is in it.", look="dim")
        exchange = _exchange(explanation.excerpts[0], explanation.messages) if is_tall and explanation.excerpts else []
        others = [excerpt for excerpt in explanation.excerpts if not any(_holds(e.text, excerpt) for e in exchange)]
        for position, excerpt in enumerate([*exchange, *others]):
            who, is_whole = speaker(excerpt.role), position < len(exchange)
            if same := next((entry for entry in course if entry.who == who and _holds(entry.text, excerpt)), None):
                same.text = same.text if hit.matcher.spans(same.text) and not is_whole else excerpt.text
                same.is_match, same.turn = True, excerpt.turn
            else:
                yield _Entry("match", excerpt.text, who, is_match=True, is_essential=not position, turn=excerpt.turn)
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
        best = hit.matcher.best_start(text) if hit and len(lines) > entry.lines else 0
        if best and len(self._wrap(entry, text[: best + _LEAD_CHARS])) > entry.lines - entry.lines // 3:
            start = max(best - _LEAD_CHARS - entry.lines // 5 * self._width(entry), 0)
            lines = self._wrap(entry, "…" + text[text.rfind(" ", 0, start) + 1 :])
        last, width = entry.lines - 1, self._width(entry)
        if 0 <= last < len(lines) - 1 and cells(lines[last]) < width * _FULL_LINE_SHARE:
            # A path or a URL went to a line that is not shown: its start says more than a gap.
            lines[last] = fit(" ".join(lines[last:]), width).rstrip("… ")
        for number, line in enumerate(lines[: entry.lines]):
            prefix = "" if number else entry.prefix.rstrip()
            rest = line[len(prefix) :] + ("…" if number + 1 == entry.lines < len(lines) else "")
            if hit:
                rest = self._paint.highlight(rest, hit.matcher.spans(rest))
            yield self._paint(prefix, "dim") + (self._paint(rest, entry.look) if entry.look else rest)

    def _width(self, entry: _Entry) -> int:
        """One column is left for an ellipsis."""
        return self._columns - (_LABEL_COLUMNS if entry.label else 0) - 1

    def _wrap(self, entry: _Entry, text: str) -> list[str]:
        return list(filter(None, wrapped(entry.prefix + text, self._width(entry)))) if text else []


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
    yield _Entry("next", went_on(session) and f"(^T) went on {went_on(session)}")
    yield _Entry("made", "; ".join(made_lines(session.made(), _MADE_SHOWN)))


def _wrote(session: Session) -> _Entry:
    wrote = session.wrote()
    files = [short_path(path, session.directory) for path in wrote[:_FILES_SHOWN]]
    if len(wrote) > _FILES_SHOWN:
        files.append(f"and {len(wrote) - _FILES_SHOWN} more")
    return _Entry("wrote", ", ".join(files), lines=_FILES_SHOWN)


def _exchange(excerpt: "Excerpt", messages: list["Excerpt"]) -> list["Excerpt"]:
    """The prompt of the excerpt's turn, and the reply that holds the excerpt or else the last."""
    turn = [message for message in messages if excerpt.turn and message.turn == excerpt.turn]
    prompts, replies = ([message for message in turn if message.role == role] for role in ("user", "assistant"))
    chosen = [*prompts[:1], *([reply for reply in replies if _holds(reply.text, excerpt)] or replies)[-1:]]
    return [replace(message, text=plain(message.text[:_WHOLE_CHARS]).replace("**", "").strip()) for message in chosen]


def _holds(text: str, excerpt: "Excerpt") -> bool:
    def letters(words: str) -> str:
        return "".join(words.replace("*", "").split())

    return bool(text) and letters(excerpt.text.strip("… "))[:_SAME_PASSAGE_CHARS] in letters(text)
