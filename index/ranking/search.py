"""One search, from the typed text to the shortlist. docs/ranking.md describes the steps of `Searcher._rank`."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from index.notes import Note
from index.query.filters import BadQuery, filter_words
from index.query.parse import Query, parse, parse_words
from index.query.references import find_references
from index.query.synonyms import synonyms_of
from index.query.times import Period
from index.ranking import boosts, spelling
from index.ranking.literals import Literals, find_literals, has_symbols, passages_with_literal
from index.ranking.matcher import Matcher, Word
from index.ranking.matches import TOOL, Lookup, Matches
from index.ranking.passages import Flags, Floats, Passages, best_places
from index.ranking.request import Match, Request
from index.ranking.results import Evidence, Hit, MatchedPassage, Results
from index.ranking.samples import Samples
from index.ranking.scoring import Scorer, Scores
from index.ranking.weights import Weights
from index.refresh.cache import Cache
from index.semantic.model import ModelUnavailable
from index.semantic.state import Semantic
from index.sessions.catalog import Catalog
from index.sessions.filters import Filters, listing
from index.sessions.session import Session
from index.store.fulltext import Address

if TYPE_CHECKING:
    from index.ranking.turns import Turn
    from index.semantic.vectors import Similarities

# One or two words are a lookup, and too little for the embedding model to overrule.
_LOOKUP_TERMS = 2
_PASTE_FROM_WORDS = 3
# For judging the match: shares of the attainable score and of the query's terms, and the embedding model's similarity.
_GOOD_SCORE, _WEAK_SCORE = 0.4, 0.2
_GOOD_COVERAGE, _WEAK_COVERAGE = 0.9, 0.5
_GOOD_SIMILARITY, _WEAK_SIMILARITY = 0.4, 0.25
_MAX_WORDS_NAMED = 12
_PASSAGES_READ = 2
# For the best turns: how many passages are looked at for each turn asked for, and how many with their tool text.
_PASSAGES_PER_TURN, _TOOL_TEXTS_READ = 3, 10


class Searcher:
    """Searches one catalog. Keep it for as long as the catalog stands: it caches all that the query does not change."""

    def __init__(self, catalog: Catalog, cache: Cache, semantic: Semantic) -> None:
        self.catalog = catalog
        self.weights = Weights()
        self._cache = cache
        self._semantic = semantic
        self._samples = Samples(catalog.sessions)

    def search(self, request: Request, now: datetime | None = None) -> Results:
        """Raises `BadQuery`, and `CacheDamaged` if the full text cannot be read."""
        if request.plain_words:
            return self._answer(parse_words(request.text, request.filters), request)
        now = now or datetime.now()
        try:
            query = parse(request.text, request.filters, now, was_typed=self._was_typed, is_typing=request.is_typing)
        except BadQuery:
            if pasted := self._as_pasted(request, now):
                return pasted
            raise
        results = self._answer(query, request)
        if not results.hits and (query.filters.inline or query.excluded_words):
            taken = " ".join(filter_words(request.text, query.typed, now))
            text = f"Taken as a filter: {taken}. Put it in double quotes to search for it."
            results.notes.insert(0, Note("taken_as_filter", text))
            return self._as_pasted(request, now) or results
        return results

    def matcher(self, text: str) -> Matcher:
        """For finding the query in the text of a session, which need not be in the index. Raises as `search` does."""
        query = parse(text, Filters(), datetime.now(), inline_filters=False)
        if not query.typed:
            raise BadQuery("--around needs some words to look for.")
        repaired = spelling.repair(query, self._lookup()) if self.catalog.sessions else query
        return self._turn_matcher(query, repaired, [term.weight for term in repaired.terms])

    def best_turns(self, text: str, sessions: Sequence[Session], limit: int, is_typing: bool) -> list["Turn"]:
        from index.ranking.turns import best_turns

        query = parse(text, Filters(), datetime.now(), inline_filters=False, is_typing=is_typing)
        if not query.typed or not sessions:
            return []
        passages, lookup = self._passages, self._lookup()
        repaired = spelling.repair(query, lookup)
        matches, allowed = Matches(repaired, lookup), passages.session_flags(sessions)
        scores = self._scorer.score(matches, allowed, self.weights)
        among = allowed[passages.session] & (passages.in_thread > 0) & ((scores.passages > 0) | (not query.terms))
        chosen: dict[Session, dict[Address, bool]] = {session: {} for session in sessions}
        for rank, passage in enumerate(best_places(scores.passages, among, limit * _PASSAGES_PER_TURN).tolist()):
            in_talk = matches.counts[:TOOL, :, passage].any()
            reads_tools = matches.counts[TOOL, :, passage].any() and (rank < _TOOL_TEXTS_READ or not in_talk)
            chosen[self.catalog.sessions[passages.session[passage]]][passages.address(passage)] = bool(reads_tools)
        return best_turns(self._turn_matcher(query, repaired, scores.terms.tolist()), lookup.text, chosen, limit)

    def _turn_matcher(self, query: Query, repaired: Query, weights: list[float]) -> Matcher:
        """A word as typed still counts, and the whole query is a literal, which also finds stop words."""
        words = [
            Word(weight, [typed, meant], [(other, self.weights.synonym) for other in synonyms_of(meant.stem)])
            for typed, meant, weight in zip(query.terms, repaired.terms, weights, strict=True)
        ]
        return Matcher(query.typed, words, [] if len(words) == 1 else [query.typed.strip('" ') or query.typed])

    @cached_property
    def _passages(self) -> Passages:
        return Passages(self.catalog)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._passages, self.catalog.sessions, self._samples)

    def _lookup(self) -> Lookup:
        return Lookup(self._cache.full_text(), self._passages)

    def _was_typed(self, words: str) -> bool:
        return bool(self.catalog.sessions) and bool(self._lookup().typed_in_order(words).any())

    def _as_pasted(self, request: Request, now: datetime) -> Results | None:
        """A `name:value` word is no filter if the whole query occurs in a session, as an error message may."""
        query = parse(request.text, request.filters, now, inline_filters=False)
        if not self.catalog.sessions or len(query.typed.split()) < _PASTE_FROM_WORDS:
            return None
        return self._answer(query, request) if passages_with_literal(self._lookup(), query.typed).any() else None

    def _answer(self, query: Query, request: Request) -> Results:
        sessions = query.filters.apply(self.catalog.sessions, with_hidden=True)
        for word in (*request.excluded_words, *query.excluded_words):
            if sessions:
                has_word = self._passages.sessions_with(passages_with_literal(self._lookup(), word))
                sessions = [session for session in sessions if not has_word[session.position]]
        if not query.text or not sessions:
            return _with_named_first(self._list(query, listing(sessions), request), sessions)
        if query.has_words or query.keys:
            return self._rank(query, sessions, request)
        matcher = _plain_matcher(query)
        hits = [Hit(session, 100, query, matcher) for session in listing(sessions) if has_symbols(session, query.text)]
        return _with_named_first(Results(request, query, hits[: request.limit]), sessions)

    def _rank(self, query: Query, sessions: list[Session], request: Request) -> Results:
        passages, weights, lookup = self._passages, self.weights, self._lookup()
        allowed = passages.session_flags(session for session in sessions if not session.is_hidden)
        repaired = spelling.repair(query, lookup) if weights.spelling else query
        matches = Matches(repaired, lookup)
        lexical = self._scorer.score(matches, allowed, weights)
        literals = find_literals(query, lookup, lexical.passages * allowed[passages.session], sessions)
        scores, tiers = lexical.sessions, literals.tiers * weights.literal
        has_words = tiers > 0 if query.keys else (scores > 0) | (tiers > 0)

        listed = has_words
        similarities, notes = self._similarities(query, request)
        if similarities:
            if request.mode == "semantic":
                # Words then count only for the sessions that have no vectors yet.
                scores, tiers = np.where(np.isnan(similarities.sessions), scores, 0), np.zeros_like(tiers)
            elif 0 < len(matches.terms) <= _LOOKUP_TERMS:
                tiers = tiers + matches.present.all(axis=0)
            listed = (scores > 0) | (tiers > 0) | boosts.is_similar(similarities.sessions)
            scores = boosts.fuse(scores, similarities.sessions, weights.semantic)
        scores = self._boost(query, np.where(listed & allowed, scores, 0))
        best = self._best(scores, tiers, listed & allowed, request.limit)

        findings = _Findings(repaired, lookup, matches, lexical, literals, similarities)
        matcher = findings.matcher()
        hits = [Hit(s, score, query, matcher, findings.evidence(s), not has_words[s.position]) for s, score in best]
        notes += findings.notes(has_hits=bool(hits), any_word_occurs=bool(has_words.any()))
        mode = request.mode if similarities else "lexical"
        results = Results(request, query, hits, notes, mode, findings.fit(hits))
        return _with_named_first(_with_makers_first(results, sessions, findings), sessions, findings)

    def _similarities(self, query: Query, request: Request) -> "tuple[Similarities | None, list[Note]]":
        if request.mode == "lexical" or query.keys:
            return None, []
        try:
            similarities = self._semantic.similarities(query.text, self.catalog)
        except ModelUnavailable as error:
            text = f"Searched by words alone: {error}. Run claude-find index --semantic."
            return None, [Note("model_unavailable", text)]
        if (missing := int(np.isnan(similarities.sessions).sum())) * 10 > len(similarities.sessions):
            text = f"{missing:,} of the sessions have no vectors yet; claude-find index makes them."
            return similarities, [Note("vectors_missing", text)]
        return similarities, []

    def _boost(self, query: Query, scores: Floats) -> Floats:
        sessions = self.catalog.sessions
        if query.period:
            closeness = np.maximum(boosts.closeness(sessions, query.period), self._mentioning(query.period))
            scores = scores * (1 + self.weights.period * closeness)
        if query.files:
            scores = scores * boosts.file_factors(sessions, query.files, scores, self.weights.file)
        return scores

    def _best(self, scores: Floats, tiers: Floats, among: Flags, limit: int) -> list[tuple[Session, int]]:
        """Each with its height as a percentage of the first one's. A whole tier is as high as the best score."""
        heights = tiers + scores / (scores.max() or 1)
        places = np.flatnonzero(among)
        places = places[np.lexsort((-tiers[places], -heights[places]))[:limit]]
        scaled = np.rint(100 * heights[places] / (heights[places].max(initial=0) or 1))
        return [(self.catalog.sessions[place], int(score)) for place, score in zip(places, scaled, strict=True)]

    def _mentioning(self, period: Period) -> Flags:
        """The sessions in which the person spoke of that day or month."""
        return self._passages.sessions_with(self._lookup().typed_in_order(period.name))

    def _list(self, query: Query, sessions: list[Session], request: Request) -> Results:
        period, active, notes = query.period, sessions, []
        if period and not query.text:
            active = [session for session in sessions if session.was_active(period.start, period.end)]
            if not active:
                notes.append(Note("period_empty", f"No session was active {period.phrase} ({period.dates})."))
        scored = dict.fromkeys(active[: request.limit], 100)
        # For "June 14" alone, or when nothing happened then, add the sessions that speak of that day.
        if period and period.name and sessions and (not active or query.typed == period.phrase):
            mentioning = self._mentioning(period)
            scored |= {session: 50 for session in sessions if mentioning[session.position] and session not in scored}
        matcher = _plain_matcher(query)
        hits = [Hit(session, score, query, matcher) for session, score in scored.items()]
        return Results(request, query, hits[: request.limit], notes, request.mode)


class _Findings(Struct):
    """One query's arrays. A hit keeps only its `Evidence`, so these are freed when the search returns."""

    query: Query
    lookup: Lookup
    matches: Matches
    scores: Scores
    literals: Literals
    similarities: "Similarities | None"

    def matcher(self, *literals: str) -> Matcher:
        if self.query.keys:
            return Matcher(self.query.typed, (), self.query.keys)
        terms = zip(self.matches.terms, self.scores.terms.tolist(), strict=True)
        words = [Word(weight, [term, *self.lookup.inflections[term]]) for term, weight in terms]
        return Matcher(self.query.typed, words, [*self.literals.sessions, *literals])

    def evidence(self, session: Session) -> Evidence:
        passages, place = self.lookup.passages, session.position
        start, end = passages.bounds[place : place + 2].tolist()
        similar_passage = self.similarities.closest_passage(place) if self.similarities else None
        similar = (
            passages.address(start + similar_passage) if similar_passage and start + similar_passage < end else None
        )
        if self.query.keys:
            unmatched = [key for key, has_key in self.literals.sessions.items() if not has_key[place]]
        else:
            unmatched = self.matches.unmatched_words(place)
        return Evidence(self.lookup.text, self._best_passages(start, end), similar, unmatched)

    def notes(self, has_hits: bool, any_word_occurs: bool) -> list[Note]:
        query, notes = self.query, []
        if query.corrections:
            pairs = ", ".join(f'"{word}" for "{typed}"' for typed, word in query.corrections.items())
            notes.append(Note("spelling_corrected", f"Corrected the spelling: searched {pairs}."))
        if query.keys:
            nowhere = [key for key, has_key in self.literals.sessions.items() if not has_key.any()]
        else:
            nowhere = [word for word in self.matches.unmatched_words() if word not in query.corrections]
        if not any_word_occurs:
            guesses = " These are guesses by meaning." if has_hits else ""
            notes.append(Note("no_word_occurs", f"None of the query's words occurs in any session.{guesses}"))
        elif nowhere:
            notes.append(Note("words_unmatched", f"Matched nothing: {', '.join(nowhere[:_MAX_WORDS_NAMED])}."))
        if (period := query.period) and has_hits:
            notes.append(Note("period_boosted", f'Favouring sessions from {period.dates} ("{period.phrase}").'))
        return notes

    def fit(self, hits: list[Hit]) -> Match:
        """Judged against what the query could score, since the best hit has 100 however poor it is."""
        if not hits:
            return "none"
        first = hits[0].session.position
        if self.query.keys:
            return "good" if all(has_key[first] for has_key in self.literals.sessions.values()) else "weak"
        if not self.matches.terms:
            return "weak" if hits[0].is_guess else "good"
        best = max((hit.session.position for hit in hits), key=self.scores.sessions.__getitem__)
        score, coverage = self.scores.shares(self.matches, best)
        similarity = self.similarities.sessions[first] if self.similarities else 0
        if score >= _GOOD_SCORE or coverage >= _GOOD_COVERAGE or similarity >= _GOOD_SIMILARITY:
            return "good"
        if score >= _WEAK_SCORE or coverage >= _WEAK_COVERAGE or similarity >= _WEAK_SIMILARITY:
            return "weak"
        return "none"

    def _best_passages(self, start: int, end: int) -> list[MatchedPassage]:
        """Reading is the slow part of explaining, so a second passage must add a term, and only the first is read with
        its tool text, if its rarest term is there.
        """
        passages, has_literal = self.lookup.passages, self.literals.passages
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


def _plain_matcher(query: Query) -> Matcher:
    if query.keys or not query.terms:
        return Matcher(query.typed, (), query.keys or [query.text])
    return Matcher(query.typed, [Word(1.0, [term]) for term in query.terms])


def _with_makers_first(results: Results, sessions: list[Session], findings: _Findings) -> Results:
    """Puts first the sessions that made a commit or pull request that the query refers to. Its words order them."""
    query, matches = results.query, findings.matches
    references = None if results.request.plain_words or query.keys else find_references(query.text)
    if not references:
        return results
    from index.ranking.makers import Maker, find_makers

    topic = [index for index, term in enumerate(matches.terms) if term.word in references.other_words]

    def is_meant(maker: Maker) -> bool:
        return maker.is_sure or 2 * matches.present[topic, maker.session.position].sum() >= len(topic)

    def order(maker: Maker) -> tuple[bool, int, float]:
        place = maker.session.position
        return maker.is_unique, matches.present[topic, place].sum(), findings.scores.sessions[place]

    makers: dict[Session, Maker] = {}
    found = find_makers(references, [session for session in sessions if not session.is_hidden])
    for maker in sorted(filter(is_meant, found), key=order, reverse=True):
        makers.setdefault(maker.session, maker)
    if not makers:
        return results
    hits = []
    for session, maker in makers.items():
        evidence = findings.evidence(session)
        evidence.unmatched_words = [word for word in evidence.unmatched_words if word in references.other_words]
        if maker.made.address:
            evidence.passages = [MatchedPassage(maker.made.address, True, True)]
        is_named = len(makers) == 1 and (maker.is_unique or not topic)
        hits.append(Hit(session, 100, query, findings.matcher(maker.made.name), evidence, is_named=is_named))
    hits += [
        replace(hit, score=hit.score // 2) for hit in results.hits if not hit.is_guess and hit.session not in makers
    ]
    return Results(results.request, query, hits[: results.request.limit], mode=results.mode)


def _with_named_first(results: Results, sessions: list[Session], findings: _Findings | None = None) -> Results:
    """Puts first the sessions whose name or id the query gives. What became of its words then no longer matters."""
    if results.request.plain_words:
        return results
    query, by_words = results.query, [hit for hit in results.hits if not hit.is_guess]
    named = dict.fromkeys(boosts.named_outright(sessions, query.typed, is_known_word=bool(by_words)))
    if not named:
        return results
    matcher = findings.matcher() if findings else _plain_matcher(query)
    hits = [Hit(s, 100, query, matcher, findings.evidence(s) if findings else None, is_named=True) for s in named]
    hits += [Hit(h.session, h.score // 2, query, matcher, h.evidence) for h in by_words if h.session not in named]
    return Results(results.request, query, hits[: results.request.limit], mode=results.mode)
