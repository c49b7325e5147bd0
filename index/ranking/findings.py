"""What one query found: each hit's evidence, the notices, and how good the match is."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from index.notices import Notice
from index.ranking.literals import Literals
from index.ranking.matcher import Matcher, Word
from index.ranking.matches import TOOL, Matches
from index.ranking.results import Evidence, MatchedPassage
from index.ranking.scoring import LexicalScores
from index.sessions.session import Session
from index.text.terms import STOP_WORDS, is_unspaced

if TYPE_CHECKING:
    from index.semantic.vectors import Similarities

# Any one makes a good match: this share of the attainable score or of the query's terms, or this similarity.
_GOOD_SCORE, _GOOD_COVERAGE, _GOOD_SIMILARITY = 0.38, 0.9, 0.42
# The score makes a good match only with this share of the terms, since in a small history one word can earn it.
_LEAST_COVERAGE = 0.35
WEAK_FIT = 0.5
_MAX_WORDS_NAMED = 12
_PASSAGES_READ = 2


class Findings(Struct):
    """One query's arrays. A hit keeps only its `Evidence`, so these are freed when the search returns."""

    matches: Matches
    scores: LexicalScores
    literals: Literals
    similarities: "Similarities | None"

    def matcher(self, *literals: str) -> Matcher:
        query, inflections = self.matches.query, self.matches.lookup.inflections
        if query.keys:
            return Matcher(query.typed, (), query.keys)
        terms = zip(query.terms, self.scores.terms.tolist(), strict=True)
        words = [Word(weight, [term, *inflections[term]]) for term, weight in terms]
        return Matcher(query.typed, words, [*self.literals.sessions, *literals])

    def evidence(self, session: Session) -> Evidence:
        passages, position = self.matches.lookup.passages, session.position
        start, end = passages.bounds[position : position + 2].tolist()
        closest = self.similarities.closest[position] if self.similarities else 0
        similar = passages.address(start + closest) if closest and start + closest < end else None
        return Evidence(self.matches.lookup.text, self._best_passages(start, end), similar, self._unmatched(position))

    def missing_literals(self) -> list[str]:
        """What the query gives letter for letter and no passage has: keys, phrases, a paste, or all of its words."""
        query, found = self.matches.query, self.literals.sessions
        words = [] if self.matches.present.any() else [term.word for term in query.terms]
        missing = [each for each in (*query.keys, *query.phrases, *self.literals.sought) if not found[each].any()]
        return list(dict.fromkeys(missing or words))

    def notices(self, has_hits: bool, any_word_occurs: bool) -> list[Notice]:
        query, notices = self.matches.query, []
        if query.corrections:
            pairs = ", ".join(f'"{word}" for "{typed}"' for typed, word in query.corrections.items())
            notices.append(Notice(f"Corrected the spelling: searched {pairs}."))
        nowhere = [word for word in self._unmatched(slice(None)) if word not in query.corrections]
        if not any_word_occurs:
            guesses = " These are guesses by meaning." if has_hits else ""
            notices.append(Notice(f"None of the query's words is in the index.{guesses}"))
        elif nowhere:
            notices.append(Notice(f"Matched nothing: {', '.join(nowhere[:_MAX_WORDS_NAMED])}."))
        if (period := query.period) and has_hits:
            notices.append(Notice(f'Favouring sessions from {period.dates} ("{period.phrase}").'))
        return notices

    def fit(self, positions: list[int]) -> float:
        """How well the best of these sessions fits, against what the query could score: 1 is a good match."""
        if not positions:
            return 0
        if self.matches.query.keys:
            return WEAK_FIT if self._unmatched(positions[0]) else 1
        if self.literals.paste or not self.matches.terms:
            return 1 if self.literals.tiers[positions[0]] else WEAK_FIT
        score, coverage = self.scores.shares(self.matches, max(positions, key=self.scores.sessions.__getitem__))
        score = score if coverage >= _LEAST_COVERAGE else min(score, _GOOD_SCORE * WEAK_FIT)
        similarity = np.nan_to_num(self.similarities.sessions[positions[0]]) if self.similarities else 0
        return min(max(score / _GOOD_SCORE, coverage / _GOOD_COVERAGE, float(similarity) / _GOOD_SIMILARITY), 1)

    def _unmatched(self, sessions: int | slice) -> list[str]:
        """The query's keys or words that none of these sessions has."""
        query = self.matches.query
        if query.keys:
            return [key for key, has_key in self.literals.sessions.items() if not has_key[sessions].any()]
        present = self.matches.present[:, sessions]
        found = {term.word for term, has_term in zip(query.terms, present, strict=True) if has_term.any()}
        # A script without spaces is cut into overlapping pairs, some of which span two words.
        characters = {character for word in found if is_unspaced(word) for character in word}
        found |= query.files.kind_words
        words = dict.fromkeys(term.word for term in query.terms if not characters.issuperset(term.word))
        return [word for word in words if word not in found and word not in STOP_WORDS]

    def _best_passages(self, start: int, end: int) -> list[MatchedPassage]:
        """Reading is the slow part of explaining, so a second passage must add a term, and only the first is read with
        its tool text, if its rarest term is there.
        """
        passages, has_literal = self.matches.lookup.passages, self.literals.passages
        scores = self.scores.passages[start:end] + np.where(has_literal[start:end], 1e3, 0)
        scores[passages.in_thread[start:end] == 0] = 0  # A heading is no passage.
        best: list[MatchedPassage] = []
        seen = np.zeros(len(self.matches.terms), np.bool_)
        for passage in (np.argsort(-scores, kind="stable")[:_PASSAGES_READ] + start).tolist():
            counts = self.matches.counts[:, :, passage]
            present = counts.any(axis=0)
            if scores[passage - start] <= 0 or (best and not (present & ~seen).any()):
                break
            in_tool_text = not best and present.any() and counts[TOOL, np.argmax(self.scores.terms * present)]
            best.append(MatchedPassage(passages.address(passage), bool(has_literal[passage]), bool(in_tool_text)))
            seen |= present
        return best
