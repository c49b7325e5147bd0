"""One search, from the typed text to the shortlist. docs/contributing/ranking.md describes the steps."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from index.notices import Notice
from index.query.code import lines_named, looks_like_lines
from index.query.filters import BadQuery, check_length, filter_words, from_fzf_syntax
from index.query.parse import Query, parse, parse_words, without_colours
from index.query.references import find_references
from index.query.times import Period
from index.query.word_table import synonyms_of
from index.ranking import boosts, spelling
from index.ranking.findings import WEAK_FIT, Findings
from index.ranking.literals import find_literals, has_symbols, passages_with_literal, was_said
from index.ranking.matcher import Matcher, Word
from index.ranking.matches import TOOL, Lookup, Matches
from index.ranking.passages import Flags, Floats, Passages, best_indexes
from index.ranking.request import Match, Request
from index.ranking.rescoring import Rescorer
from index.ranking.results import Hit, Results
from index.ranking.samples import POOL_SIZE, Samples
from index.ranking.scoring import Scorer
from index.ranking.weights import Weights
from index.refresh.cache import Cache
from index.semantic.model import ModelUnavailable
from index.semantic.state import Semantic
from index.sessions.catalog import Catalog
from index.sessions.filters import Filters, listing
from index.sessions.session import Session
from index.store.fulltext import Address
from index.text.terms import words_in

if TYPE_CHECKING:
    from index.ranking.turns import Turn
    from index.semantic.vectors import Similarities

# One or two words are a lookup, and too little for the embedding model to overrule.
_LOOKUP_TERMS = 2
_PASTE_FROM_WORDS = 3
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
        check_length(request.text)
        has_text = bool(self.catalog.sessions)
        typed = from_fzf_syntax(request.text, lambda word: has_text and was_said(self._lookup(), word))
        try:
            query = parse(typed, request.filters, now, was_typed=self._was_typed, is_typing=request.is_typing)
        except BadQuery:
            if pasted := self._as_pasted(request, now):
                return pasted
            raise
        results = self._answer(query, request)
        if not results.hits and (query.filters.inline or query.excluded_words):
            taken = " ".join(filter_words(typed, query.typed, now))
            results.notices.insert(0, Notice(f"Taken as a filter: {taken}. Put it in double quotes to search for it."))
            return self._as_pasted(request, now) or results
        return results

    def matcher(self, text: str, session: Session) -> Matcher:
        """For finding the query in a session, which need not be in the index. Raises as `search` does."""
        from index.ranking.makers import made_matcher

        if self.catalog.sessions and (made := made_matcher(text, session, self._lookup())):
            return made
        query = parse(text, Filters(), datetime.now(), inline_filters=False)
        if not query.typed:
            raise BadQuery("--around needs some words to look for.")
        repaired = spelling.repair(query, self._lookup()) if self.catalog.sessions else query
        return self._turn_matcher(query, repaired, [term.weight for term in repaired.terms])

    def best_turns(
        self, text: str, sessions: Sequence[Session], limit: int, is_typing: bool, results: Results | None
    ) -> list["Turn"]:
        from index.ranking.makers import made_matcher
        from index.ranking.turns import best_turns

        query = parse(text, Filters(), datetime.now(), inline_filters=False, is_typing=is_typing)
        if not query.typed or not sessions:
            return []
        passages, lookup = self._passages, self._lookup()
        if made := made_matcher(text, sessions[0], lookup):
            query = parse_words(made.text, Filters())
        repaired = spelling.repair(query, lookup)
        matches, allowed = Matches(repaired, lookup), passages.session_flags(sessions)
        scores = self._scorer.score(matches, allowed, self.weights)
        among = allowed[passages.session] & (passages.in_thread > 0) & ((scores.passages > 0) | (not query.terms))
        chosen: dict[Session, dict[Address, bool]] = {session: {} for session in sessions}
        filters = results.query.filters if results else Filters()
        # A passage has no time of its own, so the best ones may all be outside the period.
        count = passages.count if filters.has_period else limit * _PASSAGES_PER_TURN
        for rank, passage in enumerate(best_indexes(scores.passages, among, count).tolist()):
            in_talk = matches.counts[:TOOL, :, passage].any()
            reads_tools = matches.counts[TOOL, :, passage].any() and (rank < _TOOL_TEXTS_READ or not in_talk)
            chosen[self.catalog.sessions[passages.session[passage]]][passages.address(passage)] = bool(reads_tools)
        matcher = self._turn_matcher(query, repaired, scores.terms.tolist())
        scanned = {hit.session: hit.scanned for hit in results.hits if hit.scanned} if results else {}
        return best_turns(matcher, lookup.text, chosen, limit, filters, scanned)

    def _turn_matcher(self, query: Query, repaired: Query, weights: list[float]) -> Matcher:
        """A word as typed still counts, and the whole query is a literal, which also finds stop words."""
        own, share = set(repaired.sequence), self.weights.synonym
        words = [
            Word(weight, [typed, meant], [(stem, share) for stem in synonyms_of(meant.stem) if stem not in own])
            for typed, meant, weight in zip(query.terms, repaired.terms, weights, strict=True)
        ]
        return Matcher(query.typed, words, [] if len(words) == 1 else [query.typed.strip('" ') or query.typed])

    @cached_property
    def _passages(self) -> Passages:
        return Passages(self.catalog)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._passages, self._samples)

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
        for word in (*request.excluded_words, *query.excluded_words) if sessions else ():
            has_word = self._passages.sessions_with(passages_with_literal(self._lookup(), word))
            sessions = [session for session in sessions if not has_word[session.position]]
        if sessions and (query.keys or words_in(query.text)):
            return self._rank(query, sessions, request)
        results = self._list(query, listing(sessions), request)
        return _with_named_first(results, sessions) or results

    def _rank(self, query: Query, sessions: list[Session], request: Request) -> Results:
        passages, weights, lookup = self._passages, self.weights, self._lookup()
        allowed = passages.session_flags(session for session in sessions if not session.is_hidden)
        repaired = spelling.repair(query, lookup) if weights.spelling else query
        matches = Matches(repaired, lookup)
        lexical = self._scorer.score(matches, allowed, weights)
        lines = None if request.plain_words else lines_named(query.typed)
        pasted = "" if request.is_quick or request.plain_words or lines else without_colours(request.text)
        literals = find_literals(query, lookup, lexical.passages * allowed[passages.session], sessions, pasted)
        scores, tiers = lexical.sessions, literals.tiers * weights.literal
        has_words = tiers > 0 if query.keys else (scores > 0) | (tiers > 0)

        listed = has_words
        similarities, notices = self._similarities(query, request)
        if matches.terms and not (request.is_quick or query.keys or (similarities and request.mode == "semantic")):
            so_far = boosts.fuse(scores, similarities.sessions, weights.semantic) if similarities else scores
            pool = best_indexes(self._boost(query, so_far), allowed & (so_far > 0), POOL_SIZE)
            gains = Rescorer(matches, lexical, self._samples).gains(pool, weights)
            scores = scores.copy()
            scores[pool] += gains * self._scorer.length_discount(weights)[pool]
        if similarities:
            if request.mode == "semantic":
                # Words then count only for the sessions that have no vectors yet.
                scores, tiers = np.where(np.isnan(similarities.sessions), scores, 0), np.zeros_like(tiers)
            elif 0 < len(matches.terms) <= _LOOKUP_TERMS:
                tiers = tiers + matches.present.all(axis=0)
            listed = (scores > 0) | (tiers > 0) | boosts.is_similar(similarities.sessions)
            scores = boosts.fuse(scores, similarities.sessions, weights.semantic)
        scores = self._boost(query, np.where(listed & allowed, scores, 0))
        heights = tiers + scores / (scores.max() or 1)  # A whole tier is as high as the best score.
        positions = np.flatnonzero(listed & allowed)
        best = positions[np.lexsort((-tiers[positions], -heights[positions]))[: request.limit]].tolist()

        findings = Findings(matches, lexical, literals, similarities)
        fit, matcher, hits = findings.fit(best), findings.matcher(), []
        for position in best:
            score = round(100 * fit * float(heights[position] / (heights[best[0]] or 1)))
            session = self.catalog.sessions[position]
            hits.append(Hit(session, score, query, matcher, findings.evidence(session), not has_words[position]))
        notices += findings.notices(has_hits=bool(hits), any_word_occurs=bool(has_words.any()))
        match: Match = "good" if fit == 1 else "weak" if fit >= WEAK_FIT else "none"
        results = Results(request, query, hits, notices, request.mode if similarities else "lexical", match)
        if lines:
            from index.ranking.makers import with_writers_first

            return with_writers_first(results, lines, [each for each in sessions if not each.is_hidden], lookup)
        if looks_like_lines(query.typed) and not request.is_typing:
            notices.append(Notice("There is no such file here, so no line was traced. This is a search."))
        return results if literals.paste else self._with_sure_hits(results, sessions, findings)

    def _with_sure_hits(self, results: Results, sessions: list[Session], findings: Findings) -> Results:
        """Puts first the sessions that the query points to, by more than its words."""
        request, query, visible = results.request, results.query, [each for each in sessions if not each.is_hidden]
        if named := _with_named_first(results, sessions, findings):
            return named
        if not request.plain_words and not query.keys and (references := find_references(query.text)):
            from index.ranking.makers import with_makers_first

            if made := with_makers_first(results, references, visible, findings):
                return made
        missing = findings.missing_literals()
        if missing and not (request.is_typing or request.is_quick or request.plain_words):
            from index.ranking.scan import with_scanned_first

            return with_scanned_first(results, missing, visible)
        if missing:
            advice = ": type a space to do so" if request.is_typing else ""
            results.notices.append(Notice(f"The middle of long outputs was not searched{advice}."))
        return results

    def _similarities(self, query: Query, request: Request) -> "tuple[Similarities | None, list[Notice]]":
        if request.mode == "lexical" or query.keys:
            return None, []
        try:
            similarities = self._semantic.similarities(query.text, self.catalog)
        except ModelUnavailable as error:
            return None, [Notice(f"Searched by words alone: {error}. Run claude-find index --semantic.")]
        if (missing := int(np.isnan(similarities.sessions).sum())) * 10 > len(similarities.sessions):
            text = f"{missing:,} of the sessions have no vectors yet; claude-find index makes them."
            return similarities, [Notice(text)]
        return similarities, []

    def _boost(self, query: Query, scores: Floats) -> Floats:
        sessions = self.catalog.sessions
        if query.period:
            closeness = np.maximum(boosts.closeness(sessions, query.period), self._mentioning(query.period))
            scores = scores * (1 + self.weights.period * closeness)
        return scores * boosts.file_factors(sessions, query.files, scores, self.weights.file)

    def _mentioning(self, period: Period) -> Flags:
        """The sessions in which the person spoke of that day or month."""
        return self._passages.sessions_with(self._lookup().typed_in_order(period.name))

    def _list(self, query: Query, sessions: list[Session], request: Request) -> Results:
        """For a query without words: nothing, symbols or a time."""
        period, active, notices = query.period, sessions, []
        if query.text:
            period, active = None, [session for session in sessions if has_symbols(session, query.text)]
        elif period:
            active = [session for session in sessions if session.was_active(period.start, period.end)]
            if not active:
                notices.append(Notice(f"No session was active {period.phrase} ({period.dates})."))
        scored = dict.fromkeys(active[: request.limit], 100)
        # For "June 14" alone, or when nothing happened then, add the sessions that speak of that day.
        if period and period.name and sessions and (not active or query.typed == period.phrase):
            mentioning = self._mentioning(period)
            scored |= {session: 50 for session in sessions if mentioning[session.position] and session not in scored}
        matcher = Matcher(query.typed, (), [query.text])
        hits = [Hit(session, score, query, matcher) for session, score in scored.items()][: request.limit]
        return Results(request, query, hits, notices, "lexical" if query.text and sessions else request.mode)


def _with_named_first(results: Results, sessions: list[Session], findings: Findings | None = None) -> Results | None:
    """None unless the query gives the name or id of a session."""
    query, is_known_word = results.query, any(not hit.is_guess for hit in results.hits)
    if results.request.plain_words or not (named := boosts.named_outright(sessions, query.typed, is_known_word)):
        return None
    matcher = findings.matcher() if findings else Matcher(query.typed, (), [query.text])
    hits = [Hit(s, 100, query, matcher, findings.evidence(s) if findings else None, is_named=True) for s in named]
    return results.led_by(hits)
