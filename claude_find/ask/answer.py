"""One question: the best turns go to Claude, whose answer counts only with a quote that stands in its turn."""

import sys
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from claude_find.app import App
from claude_find.ask.sources import SESSIONS_SEARCHED, SourceTurn, best_turns, identity, pack
from claude_find.search.claude import Calls, searched_again
from claude_find.search.consent import first_call_notice, reasons_not_to_call
from claude_find.search.pipeline import Search
from claude_find.search.ranking import Ranking
from claude_find.search.wordings import search_wordings
from claude_find.status import SessionStatus
from claude_find.term.formats import counted, local_time
from claude_find.term.terminal import console
from index.library import Notice, Request, Session
from index.text.secrets import mask_strictly
from rerank import ANSWERING, MAX_PROMPT_CHARS, Claim, Prompt, TurnText, answering_prompt

if TYPE_CHECKING:
    from index.library import Turn

# The second prompt also has this many of the first turns, which may hold a part of the answer.
_CARRIED_OVER = 3


class Citation(Struct, frozen=True):
    source: SourceTurn
    quote: str


class Answer(Struct):
    sources: list[SourceTurn]
    """The turns that were chosen, best first."""
    notices: list[Notice]
    text: str | None = None
    """None if the history does not say, or no model answered."""
    citations: list[Citation] = []
    searches: list[str] = []

    def document(self, status: SessionStatus) -> dict[str, Any]:
        return {
            "answer": self.text,
            "citations": [each.source.record(status) | {"quote": each.quote} for each in self.citations],
            "turns": [source.with_text(status) for source in self.sources],
            "searches": self.searches,
            "notes": [notice.text for notice in self.notices],
        }


class Question:
    """The local part: the sessions that match a question, and their best turns."""

    def __init__(self, app: App, request: Request) -> None:
        self._app = app
        self._ranking = Search(app, request).ranking
        results = self._ranking.results
        self.text = results.query.typed if results else ""
        """The question as typed, without its filters."""
        self.notices = app.notices + self._ranking.notices
        self._filters = results.query.filters if results else request.filters

    @property
    def sessions(self) -> list[Session]:
        return [row.session for row in self._ranking.rows]

    def turns(self, allows: Callable[[Session], bool] = bool) -> list["Turn"]:
        return self._best_turns(self.text, self._ranking, allows)

    def turns_for(self, wordings: list[str], allows: Callable[[Session], bool] = bool) -> list[list["Turn"]]:
        """For each other wording, under the question's filters."""
        rankings = search_wordings(self._app, self._ranking, wordings, self._ranking.request.limit)
        return [self._best_turns(each.request.text, each, allows) for each in rankings]

    def _best_turns(self, words: str, ranking: Ranking, allows: Callable[[Session], bool]) -> list["Turn"]:
        sessions = [row.session for row in ranking.rows if allows(row.session)]
        return best_turns(self._app, words, sessions, self._ranking.results)

    def recall(self, room: int, size: Callable[[SourceTurn], int], wordings: list[str]) -> Answer:
        """The turns alone, for a reader who answers from them."""
        sources = pack(_in_turn([self.turns(), *self.turns_for(wordings)]), room, size)
        return Answer(sources, self.notices + ([] if sources else [self.nothing_found]))

    @property
    def room(self) -> int:
        """What a prompt has for turns."""
        return MAX_PROMPT_CHARS - len(self.prompt([]).render())

    def prompt(self, sources: list[SourceTurn]) -> Prompt[Claim]:
        """The likeliest session comes first, with its turns in the order in which they happened."""
        sessions = list(dict.fromkeys(source.session for source in sources))
        keyed = sorted(
            _keyed(sources).items(), key=lambda each: (sessions.index(each[1].session), each[1].turn.time or 0)
        )
        turns = [_evidence(source, key) for key, source in keyed]
        return answering_prompt(mask_strictly(self.text), turns, time.strftime("%Y-%m-%d"))

    @property
    def nothing_found(self) -> Notice:
        if not self._app.library.sessions:
            return Notice(self._app.no_history_notice())
        advice = "Try other words, or fewer filters. Long outputs are searched whole only for text in double quotes."
        return Notice(self._app.unknown_project(self._filters) or f"No turn matches. {advice}")

    @property
    def has_sessions_to_search(self) -> bool:
        return bool(self._filters.apply(self._app.library.sessions))


class Asker(Calls):
    """The one or two calls for a question. Make it early, so that the client starts up during the search."""

    task = ANSWERING

    def first_prompt(self, question: Question) -> tuple[Answer, Prompt[Claim] | None]:
        """What would be sent, if anything, and the turns in it."""
        if reasons := reasons_not_to_call(self._app, question.text):
            return Answer([], question.notices + reasons), None
        withheld = [session for session in question.sessions[:SESSIONS_SEARCHED] if not self._consent.allows(session)]
        sources = pack(question.turns(self._consent.allows), question.room, size_in_prompt)
        may_search = self._options.second_search and question.has_sessions_to_search and not withheld
        prompt = question.prompt(sources) if sources or may_search else None
        return Answer(sources, question.notices + self._consent.notices(withheld)), prompt

    def answer(self, question: Question) -> Answer:
        with closing(self):
            answer, prompt = self.first_prompt(question)
            if prompt:
                answer.notices[:0] = first_call_notice(self._app, "first-ask")
                claim = self._call(answer, prompt)
                if claim and not answer.text and claim.searches and self._options.second_search:
                    claim = self._search_again(question, answer, claim)
                if claim and not answer.text:
                    answer.notices.append(_no_answer(claim))
        if not answer.text and (not answer.sources or not all(map(self._consent.allows, question.sessions))):
            # What Claude may not see, the person may.
            answer.sources = pack(question.turns(), question.room, size_in_prompt) or answer.sources
        if not answer.sources:
            answer.notices.append(question.nothing_found)
        return answer

    def _search_again(self, question: Question, answer: Answer, claim: Claim) -> Claim | None:
        answer.searches = claim.searches
        answer.notices.append(searched_again(claim.searches))
        seen = {identity(source.turn) for source in answer.sources}
        found = _in_turn(question.turns_for(claim.searches, self._consent.allows))
        carried = answer.sources[:_CARRIED_OVER]
        room = question.room - sum(map(size_in_prompt, carried))
        new = pack([turn for turn in found if identity(turn) not in seen], room, size_in_prompt)
        if not new:
            return claim
        answer.sources = new + carried
        return self._call(answer, question.prompt(answer.sources))

    def _call(self, answer: Answer, prompt: Prompt[Claim]) -> Claim | None:
        """Fills in the answer, if a quote bears it out."""
        self._app.tell(answer.notices)
        waiting = f"Asking Claude about {counted(len(answer.sources), 'turn')}…"
        with console(sys.stderr).status(waiting) if self._app.shows_waiting else nullcontext():
            outcome = self._connection.ask(prompt)
        answer.notices += [Notice(failure, "rerank_failed") for failure in outcome.failures]
        if not (claim := outcome.answer):
            return None
        route = Notice(f"Asked {outcome.model} on the {outcome.route} route.", "route")
        answer.notices += [route] * (route not in answer.notices)
        keyed = _keyed(answer.sources)
        found = [(key, keyed[key].find(quote) if key in keyed else None) for key, quote in claim.quotes]
        citations = [Citation(keyed[key], quote) for key, quote in dict.fromkeys(found) if quote]
        if claim.answer and citations:
            answer.text, answer.citations = claim.answer, citations
            if false := sum(not quote for _, quote in found):
                text = f"Left out {counted(false, 'quote')} that Claude gave and that the cited turn does not hold."
                answer.notices.append(Notice(text))
        return claim


def size_in_prompt(source: SourceTurn) -> int:
    return len(_evidence(source, "t000").line) + 1


def _no_answer(claim: Claim) -> Notice:
    if claim.answer:
        return Notice("Claude's answer is not shown, since none of its quotes is in the turn that it cites.")
    return Notice("Your history does not say, as far as these turns show.")


def _keyed(sources: list[SourceTurn]) -> dict[str, SourceTurn]:
    return {f"t{number}": source for number, source in enumerate(sources, 1)}


def _evidence(source: SourceTurn, key: str) -> TurnText:
    date = local_time(source.turn.time or source.session.last_active)
    return TurnText(key, source.project, source.title, source.turn.number, date, source.text)


def _in_turn(lists: list[list["Turn"]]) -> list["Turn"]:
    """Scores are relative to the best of their own list."""
    scaled = [[replace(turn, score=turn.score / turns[0].score) for turn in turns] for turns in lists]
    return [turn for turn in chain(*zip_longest(*scaled)) if turn]
