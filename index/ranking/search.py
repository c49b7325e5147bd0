"""One search, from the typed text to the shortlist."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from index.query.filters import BadQuery
from index.query.parse import Query, parse
from index.query.times import Period
from index.ranking import boosts
from index.ranking.lexical import Corpus, WordMatch
from index.ranking.literals import find_literals, holds_symbols, rows_with_literal
from index.ranking.notes import add_notes
from index.ranking.request import Request
from index.ranking.results import Result, Results, Traces
from index.ranking.rows import Flags, Floats, Rows, best_places
from index.ranking.sample_rescore import POOL_SIZE, Prefilter
from index.ranking.term_counts import Evidence
from index.ranking.weights import Weights
from index.refresh.cache import Cache
from index.semantic.model import ModelUnavailable
from index.semantic.state import Meaning
from index.sessions.catalog import Catalog, Session
from index.store.session_index import CacheDamaged

if TYPE_CHECKING:
    from index.semantic.similarity import Similarity

# One or two words are a lookup, and too little for the model to overrule.
_LOOKUP_TERMS = 2
_PASTE_FROM_WORDS = 3
_WEAK_FILE_SHARE = 0.25


class Searcher:
    """Searches one catalog. Keep it for as long as the catalog stands: it remembers all that does not vary."""

    def __init__(self, catalog: Catalog, cache: Cache, meaning: Meaning) -> None:
        self.catalog = catalog
        self.weights = Weights()
        self._cache = cache
        self._meaning = meaning
        self._prefilter = Prefilter(catalog.sessions)
        self._similarity: Similarity | None = None

    def search(self, request: Request, now: datetime | None = None) -> Results:
        now = now or datetime.now()
        try:
            query = parse(request.text, request.filters, now)
        except BadQuery:
            if pasted := self._as_pasted(request, now):
                return pasted
            raise
        results = self._answer(query, request)
        if not results.ranked and query.filters != request.filters:
            taken = [word for word in request.text.split() if ":" in word and word not in query.typed]
            results.notes.insert(0, f"Taken as a filter: {' '.join(taken)}. Put it in double quotes to search for it.")
            return self._as_pasted(request, now) or results
        return results

    def _as_pasted(self, request: Request, now: datetime) -> Results | None:
        """What looks like a filter is none if the whole query stands in a session, as an error message may."""
        query = parse(request.text, request.filters, now, inline_filters=False)
        if not self.catalog.sessions or len(query.typed.split()) < _PASTE_FROM_WORDS:
            return None
        if not rows_with_literal(self._cache.full_text(), self._rows, query.typed).any():
            return None
        return self._answer(query, request)

    def _answer(self, query: Query, request: Request) -> Results:
        sessions = query.filters.apply(self.catalog.sessions)
        try:
            for word in request.excluded_words if sessions else ():
                holders = self._rows.sessions_with(rows_with_literal(self._cache.full_text(), self._rows, word))
                sessions = [session for session in sessions if not holders[session.place]]
            if not query.text or not sessions:
                results = _listing(query, sessions, request)
                self._add_those_naming_the_period(results, sessions)
            elif query.has_words or query.keys:
                results = self._rank(query, sessions, request)
            else:
                results = Results(request, query)
                results.ranked = [Result(s, 100) for s in sessions if holds_symbols(s, query.text)][: request.limit]
        except CacheDamaged:
            if not self._cache.notes:  # Nothing stands in the way of a rebuild.
                raise
            results = self._by_samples_alone(query, sessions, request)
        has_words = any(not result.is_guess for result in results.ranked)
        if named := boosts.named_outright(sessions, query.typed, has_words):
            results.lead_with(named)
        return results

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.catalog)

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(self._rows, self.catalog.sessions)

    def _rank(self, query: Query, sessions: list[Session], request: Request) -> Results:
        rows, evidence = self._rows, Evidence(self._cache.full_text(), self._rows)
        allowed = np.zeros(rows.session_count, np.bool_)
        allowed[[session.place for session in sessions]] = True
        words = WordMatch(query, self._corpus, evidence, self.weights, request.is_typing)
        scores = self._prefilter.scores(words, allowed, self.weights)
        promise = words.row_scores * allowed[rows.session]
        literals, literal_rows, tiers = find_literals(query, evidence, promise, sessions)
        tiers *= self.weights.literal
        listed = has_words = tiers > 0 if query.keys else (scores > 0) | (tiers > 0)
        results = Results(request, query, Traces(evidence.text, rows, words, literal_rows, literals))
        if request.mode != "lexical" and not query.keys and (similarity := self._similarities(results)) is not None:
            if request.mode == "semantic":
                # Words then stand in only for the sessions that have no vectors yet.
                scores, tiers = scores * np.isnan(similarity), tiers * 0
            elif 0 < len(words.terms) <= _LOOKUP_TERMS:
                tiers = tiers + words.held.all(axis=0)
            listed = (scores > 0) | (tiers > 0)
            scores, is_close = boosts.with_meaning(scores, similarity, self.weights.meaning)
            listed |= is_close
        scores = self._favoured(query, scores * (listed & allowed))
        # No score reaches the next tier, and none is zero.
        final = tiers + 0.999 * scores / max(scores.max(), 1e-9) + 1e-6
        results.ranked = self._shortlist(final, listed & allowed, request.limit)
        for result in results.ranked:
            result.is_guess = not has_words[result.session.place]
        add_notes(results, words, literals, bool(has_words.any()))
        return results

    def _shortlist(self, scores: Floats, among: Flags, limit: int) -> list[Result]:
        places = best_places(scores, among, limit)
        scaled = np.rint(100 * scores[places] / scores[places[:1]]).tolist() if len(places) else []
        return [Result(self.catalog.sessions[p], int(score)) for p, score in zip(places.tolist(), scaled, strict=True)]

    def _similarities(self, results: Results) -> Floats | None:
        """By session. None, and a note, if the model cannot be loaded."""
        from index.semantic.similarity import Similarity

        try:
            vector = self._meaning.model().embed(results.query.text)
        except ModelUnavailable as error:
            results.notes.append(f"Searched by words alone: {error}. Run claude-find index --semantic.")
            return None
        vectors = self._meaning.vectors
        vectors.reload()
        if not self._similarity or self._similarity.stamp != vectors.stamp:
            self._similarity = Similarity(vectors, self.catalog)
        similarity = self._similarity
        by_session, by_chunk = similarity.of(vector)
        results.mode = results.request.mode
        results.closest_row = lambda session: similarity.closest_row(session.place, by_chunk)
        if (without := int(np.isnan(by_session).sum())) * 10 > len(by_session):
            results.notes.append(f"{without:,} of the sessions have no vectors yet; claude-find index makes them.")
        return by_session

    def _favoured(self, query: Query, scores: Floats) -> Floats:
        if query.period:
            closeness = np.maximum(boosts.closeness(self.catalog.sessions, query.period), self._naming(query.period))
            scores = scores * (1 + self.weights.period * closeness)
        if (files := query.files) and (files.is_the_subject or files.names_a_file):
            weak_gain = self.weights.file * _WEAK_FILE_SHARE
            gain = self.weights.file if files.is_the_subject else weak_gain
            for place in best_places(scores, scores > 0, POOL_SIZE).tolist():
                wrote = self.catalog.sessions[place].wrote()
                if files.among(wrote):
                    scores[place] *= 1 + gain
                elif files.is_the_subject and files.guesses_among(wrote):
                    scores[place] *= 1 + weak_gain
        return scores

    def _naming(self, period: Period) -> Flags:
        """The sessions in which the person spoke of that day or month."""
        return self._rows.sessions_with(Evidence(self._cache.full_text(), self._rows).typed_in_order(period.name))

    def _add_those_naming_the_period(self, results: Results, sessions: list[Session]) -> None:
        """For "June 14" alone, or when nothing happened then."""
        period, listed = results.query.period, {result.session for result in results.ranked}
        if period and period.name and sessions and (not listed or results.query.typed == period.phrase):
            naming = self._naming(period)
            more = [Result(session, 50) for session in sessions if naming[session.place] and session not in listed]
            results.ranked = [*results.ranked, *more][: results.request.limit]

    def _by_samples_alone(self, query: Query, sessions: list[Session], request: Request) -> Results:
        places, scores = [session.place for session in sessions], np.zeros(len(self.catalog.sessions), np.float32)
        scores[places] = self._prefilter.scores_alone(places, [term.stem for term in query.terms])
        results = Results(request, query)
        results.ranked = self._shortlist(scores, scores > 0, request.limit)
        results.notes.append("The full text cannot be read, so only titles and sampled turns were searched.")
        return results


def _listing(query: Query, sessions: list[Session], request: Request) -> Results:
    results = Results(request, query)
    results.mode = request.mode
    if (period := query.period) and not query.text:
        sessions = [s for s in sessions if s.started < period.end and s.last_active >= period.start]
        results.notes += [] if sessions else [f"No session was active {period.phrase} ({period.dates})."]
    results.ranked = [Result(session, 100) for session in sessions[: request.limit]]
    return results
