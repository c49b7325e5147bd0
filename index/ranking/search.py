"""One search, from the typed text to the shortlist."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from index.meaning.model import ModelUnavailable
from index.meaning.state import Meaning
from index.query.parse import Query, parse
from index.ranking import favours
from index.ranking.evidence import Evidence
from index.ranking.lexical import Corpus, WordMatch
from index.ranking.literal import find_literals, rows_with_literal
from index.ranking.prefilter import Sample, own_counts, sample_scores
from index.ranking.request import Request
from index.ranking.results import Result, Results, Traces
from index.ranking.rows import Flags, Floats, Integers, Rows
from index.ranking.weights import Weights
from index.sessions.catalog import Catalog, Session
from index.store.cache import Cache
from index.store.entries import CacheDamaged

if TYPE_CHECKING:
    from index.meaning.similarity import Similarity

# The full text gathers this many candidates, and their sampled turns are then scored.
POOL_SIZE = 100
_WEAK_BELOW_SHARE = 0.6
_SHORT_QUERY_TERMS = 2


class Searcher:
    """Searches one catalog. Keep it for as long as the catalog stands: it remembers all that does not vary."""

    def __init__(self, catalog: Catalog, cache: Cache, meaning: Meaning, weights: Weights | None = None) -> None:
        self.catalog = catalog
        self.weights = weights or Weights()
        self._cache = cache
        self._meaning = meaning
        self._samples: dict[int, Sample] = {}
        self._similarity: Similarity | None = None

    def search(self, request: Request, now: datetime | None = None) -> Results:
        query = parse(request.text, request.filters, now or datetime.now())
        sessions = query.filters.apply(self.catalog.sessions)
        try:
            for word in request.excluded_words if sessions else ():
                holders = self._rows.sessions_with(rows_with_literal(self._cache.full_text(), self._rows, word))
                sessions = [session for session in sessions if not holders[session.place]]
            if not query.text or not sessions:
                return listing(query, sessions, request)
            if not query.has_words:
                return self._by_samples(query, sessions, request)
            return self._rank(query, sessions, request)
        except CacheDamaged:
            if not self._cache.notes:  # Nothing stands in the way of a rebuild.
                raise
            results = self._by_samples(query, sessions, request)
            results.notes.append("The full text cannot be read, so only titles and sampled turns were searched.")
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
        scores = self._lexical_scores(words, allowed, request.limit)
        literals, literal_rows, tiers = find_literals(query, evidence, words.row_scores * allowed[rows.session])
        tiers *= self.weights.literal
        has_words = tiers > 0 if query.keys else (scores > 0) | (tiers > 0)
        results = Results(request, query, Traces(evidence.text, rows, words, literal_rows, literals))
        listed, by_chunk = has_words, None
        if request.mode != "lexical" and not query.keys and (found := self._similarities(query, results)):
            results.mode, by_chunk = request.mode, found[1]
            if request.mode == "semantic":
                # Words then stand in only for the sessions that have no vectors yet.
                scores, tiers = scores * np.isnan(found[0]), tiers * 0
            elif 0 < len(words.terms) <= _SHORT_QUERY_TERMS:
                # One or two words are a lookup, and too little for the model to overrule.
                tiers = tiers + words.held.all(axis=0)
            listed = (scores > 0) | (tiers > 0)
            scores, is_close = favours.with_meaning(scores, found[0], self.weights.meaning)
            listed |= is_close
        scores = self._favoured(query, scores * (listed & allowed))
        named = favours.named_outright(sessions, query.typed, bool(has_words.any()))
        if named:
            places = [session.place for session in named]
            listed, has_words = listed.copy(), has_words.copy()
            tiers[places], listed[places], has_words[places] = tiers.max() + 1, True, True
        # Within a tier the score decides, and between equals the newer session.
        final = scores / max(scores.max(), 1e-9) * 0.999 + tiers + 1e-6
        shortlist = _best(final, listed & allowed, request.limit)
        for place, score in zip(
            shortlist.tolist(), (100 * final[shortlist] / final[shortlist[:1]]).tolist(), strict=True
        ):
            result = Result(self.catalog.sessions[place], round(score), not has_words[place])
            if result.is_guess and self._similarity and by_chunk is not None:
                result.closest_row = self._similarity.closest_row(place, by_chunk)
            results.ranked.append(result)
        if not named:
            _add_notes(results, words, literals, bool(has_words.any()))
        return results

    def _lexical_scores(self, words: WordMatch, allowed: Flags, limit: int) -> Floats:
        scores, discounts = words.scores(), words.discounts()
        pool = _best(scores * discounts, allowed & (scores > 0), max(POOL_SIZE, min(limit, 4 * POOL_SIZE)))
        stems = [term.stem for term in words.terms]
        samples, counts = self._sampled(pool.tolist(), stems)
        own = own_counts(samples, counts, stems, self.weights.template)
        if (own < counts).any():
            shares = np.ones((len(stems), len(scores)), np.float32)
            shares[:, pool] = np.where(counts > 0, own / np.maximum(counts, 1), 1)
            before, scores = scores, words.scores(shares)
            # Outside the pool templates go unnoticed, which must not lift those sessions over the ones inside.
            outside = np.ones(len(scores), np.bool_)
            outside[pool] = False
            scores[outside] *= (scores[pool] / before[pool]).min()
        inherits = np.array([bool(self.catalog.sessions[place].inherited_rows) for place in pool.tolist()], np.bool_)
        scores[pool] += self.weights.sample * sample_scores(samples, own, stems) * ~inherits
        return scores * discounts

    def _sampled(self, places: list[int], stems: list[str]) -> tuple[list[Sample], Floats]:
        for place in places:
            if place not in self._samples:
                self._samples[place] = Sample(self.catalog.sessions[place])
        samples = [self._samples[place] for place in places]
        counts = np.array([sample.counts(stems) for sample in samples], np.float32)
        return samples, counts.reshape(len(samples), len(stems)).T

    def _similarities(self, query: Query, results: Results) -> tuple[Floats, Floats] | None:
        from index.meaning.similarity import Similarity

        try:
            vector = self._meaning.model().embed(query.text)
        except ModelUnavailable as error:
            results.notes.append(f"Searched by words alone: {error}. Run claude-find index --semantic.")
            return None
        vectors = self._meaning.vectors
        vectors.reload()
        if not self._similarity or self._similarity.stamp != vectors.stamp:
            self._similarity = Similarity(vectors, self.catalog)
        found = self._similarity.of(vector)
        if (without := int(np.isnan(found[0]).sum())) * 10 > len(found[0]):
            results.notes.append(f"{without:,} of the sessions have no vectors yet; claude-find index makes them.")
        return found

    def _favoured(self, query: Query, scores: Floats) -> Floats:
        if query.period:
            scores = scores * (1 + self.weights.period * favours.closeness(self._rows, query.period))
        if query.files and query.files.is_explicit:
            for place in _best(scores, scores > 0, POOL_SIZE).tolist():
                if query.files.among(self.catalog.sessions[place].wrote()):
                    scores[place] *= 1 + self.weights.file
        return scores

    def _by_samples(self, query: Query, sessions: list[Session], request: Request) -> Results:
        """From the JSON index alone: for a query of symbols, which the full text lacks, or when that cannot be read."""
        if stems := [term.stem for term in query.terms]:
            scores = sample_scores(*self._sampled([session.place for session in sessions], stems), stems)
        else:
            texts = ("\n".join([session.title, *session.entry.gist().sample]).casefold() for session in sessions)
            scores = np.array([query.text.casefold() in text for text in texts], np.float32)
        results = Results(request, query)
        for place in _best(scores, scores > 0, request.limit).tolist():
            results.ranked.append(Result(sessions[place], round(100 * float(scores[place] / scores.max()))))
        return results


def listing(query: Query, sessions: list[Session], request: Request) -> Results:
    results = Results(request, query)
    results.mode = request.mode
    if period := query.period:
        sessions = [s for s in sessions if s.started < period.end and s.last_active >= period.start]
        results.notes += [] if sessions else [f"No session was active {period.phrase}."]
    results.ranked = [Result(session, 100) for session in sessions[: request.limit]]
    return results


def _best(scores: Floats, among: Flags, count: int) -> Integers:
    places = np.flatnonzero(among)
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _add_notes(results: Results, words: WordMatch, literals: dict[str, Flags], any_word_occurs: bool) -> None:
    query, notes = results.query, results.notes
    if words.corrections:
        pairs = ", ".join(f'"{word}" for "{typed}"' for typed, word in words.corrections.items())
        notes.append(f"Corrected the spelling: searched {pairs}.")
    if query.keys:
        nowhere = [key for key, holders in literals.items() if not holders.any()]
    else:
        nowhere = [word for word in words.unmatched_words() if word not in words.corrections]
    if not any_word_occurs:
        guesses = " These are guesses by meaning." if results.ranked else ""
        notes.append(f"None of the query's words occurs in any session.{guesses}")
    elif nowhere:
        notes.append(f"Matched nothing: {', '.join(nowhere[:12])}.")
    if query.period:
        notes.append(f'Favouring sessions from {query.period.dates} ("{query.period.phrase}").')
    if not query.keys and words.terms:
        found = words.held[:, results.ranked[0].session.place] if results.ranked else 0
        results.is_weak = (words.rarities * found).sum() < _WEAK_BELOW_SHARE * words.rarities.sum()
