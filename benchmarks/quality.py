"""How well search ranks: beside fast-resume, with each signal off in turn, and on request with Claude's stages.

python -m benchmarks.quality HOME QUERIES.jsonl… --work DIR [--peer PATH_TO_FR] [--semantic] [--no-ablations]
    [--rerank [MODEL]] [--replay SEARCHES.jsonl] [--questions QUESTIONS.jsonl]
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import msgspec
import numpy as np

from benchmarks import answers
from benchmarks.common import (
    CLAUDE_FIND,
    LabelledQuery,
    clean_environment,
    open_app,
    output_of,
    print_table,
    read_queries,
)
from claude_find.app import App
from claude_find.search.claude import Reranker, new_candidates
from claude_find.search.pipeline import Search
from claude_find.search.ranking import ClaudeOptions
from index.ranking.passages import Floats
from index.ranking.request import Mode, Request
from index.ranking.weights import Weights
from index.text.terms import STOP_WORDS

DEPTH = 25
RESAMPLES = 10_000

# Each signal's name in `Weights`, and the value that switches it off.
OFF: dict[str, Any] = {
    "typed": 1.0,
    "tool": 0.0,
    "title": 0.0,
    "place": 0.0,
    "whole_session": 0.0,
    "best_passage": 0.0,
    "neighbours": 0.0,
    "synonym": 0.0,
    "sample": 0.0,
    "window": 0.0,
    "first_prompt": 0.0,
    "best_prompt": 0.0,
    "nearness": 0.0,
    "spelling": False,
    "literal": 0.0,
    "length": 0.0,
    "inherited": 1.0,
    "file": 0.0,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a folder laid out like a home directory")
    parser.add_argument("queries", type=Path, nargs="+", help='lines of {"query", "kind", "relevant": [session ids]}')
    parser.add_argument("--work", type=Path, required=True, help="for the indexes; reuse it to keep the vectors")
    parser.add_argument("--peer", help="fast-resume's fr program")
    parser.add_argument("--semantic", action="store_true", help="also by meaning; the first run makes the vectors")
    parser.add_argument("--no-ablations", action="store_true", help="skip turning each signal off, which is slow")
    parser.add_argument(
        "--rerank",
        nargs="?",
        const="sonnet",
        metavar="MODEL",
        help="also through the claude on PATH, with your login: one or two calls a query",
    )
    parser.add_argument(
        "--replay", type=Path, help='lines of {"query", "searches", "relevant"}: is the session in the second list?'
    )
    parser.add_argument(
        "--questions",
        type=Path,
        help='lines of {"question", "kind", "answer", "relevant", "quote"}, for ask and recall',
    )
    args = parser.parse_args()
    own_environment = dict(os.environ)
    labelled = [(path.stem, query) for path in args.queries for query in read_queries(path)]
    absent = [query for _, query in labelled if not query.relevant]
    queries = [query for _, query in labelled if query.relevant]
    files = [name for name, query in labelled if query.relevant]
    if not queries:
        parser.error("no query has a relevant session")
    environment = clean_environment(args.home, args.work)
    network = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_CERT"))}
    output_of([CLAUDE_FIND, "index", *(["--semantic"] if args.semantic else [])], environment | network)
    app = open_app(environment)
    app.settings.config.rerank_also = ["*"]  # With --rerank, the login is that of another home than the one searched.
    print(f"{len(app.library.sessions)} sessions, {len(queries)} queries with an answer and {len(absent)} without\n")

    modes: list[Mode] = ["lexical", "semantic", "hybrid"] if args.semantic else ["lexical"]
    systems: dict[str, Floats] = {mode: ranks(queries, own_search(app, mode, Weights())) for mode in modes}
    if args.rerank:
        with_claude = claude_search(app, modes[-1], ClaudeOptions(args.rerank, "auto", 90, True), own_environment)
        systems[f"{modes[-1]}, then {args.rerank}"] = ranks(queries, with_claude)
    if args.peer:
        systems["fast-resume"] = ranks(queries, peer_search(args.peer, environment, frozenset()))
        systems["fast-resume, stop words removed"] = ranks(queries, peer_search(args.peer, environment, STOP_WORDS))
    base = systems["lexical"]
    heading = ["hit@1", "hit@5", "hit@25", "MRR"]
    rows = ([name, *figures(found), difference(found, base)] for name, found in systems.items())
    print_table(["System", *heading, "MRR against lexical (95%)"], rows)
    print_table(["System", "File", "Queries", *heading], by_group(systems, files))
    print_table(["System", "Kind", "Queries", *heading], by_group(systems, [query.kind for query in queries]))
    first = {mode: [query for query, rank in zip(queries, systems[mode], strict=True) if rank == 1] for mode in modes}
    flags = ([mode, flagged(app, mode, absent), flagged(app, mode, first[mode])] for mode in modes)
    print_table(["Match is weak or none", "Queries without an answer", "Queries whose session is first"], flags)
    if args.replay:
        scripted = read_queries(args.replay)
        print_table(
            ["Replayed searches", "Queries that miss the first list", "In the second"],
            ([mode, *replayed(app, mode, scripted)] for mode in modes),
        )
    if args.questions:
        questions = answers.read_questions(args.questions)
        answers.measure_turns(app, questions, environment)
        if args.rerank:
            answers.measure_answers(app, questions, ClaudeOptions(args.rerank, "auto", 90, True), own_environment)
    if not args.no_ablations:
        print_table(["Lexical, without", *heading, "MRR against lexical (95%)"], ablations(app, queries, base))


def own_search(app: App, mode: Mode, weights: Weights) -> Callable[[str], list[str]]:
    """The very function that the command calls."""

    def find(text: str) -> list[str]:
        app.library.searcher.weights = weights
        return [row.session.id for row in Search(app, Request(text, limit=DEPTH, mode=mode)).run().rows]

    return find


def claude_search(
    app: App, mode: Mode, options: ClaudeOptions, environment: dict[str, str]
) -> Callable[[str], list[str]]:
    """The whole pipeline. `claude` is found and logged in through the environment that the benchmark was started in."""

    def find(text: str) -> list[str]:
        search = Search(app, Request(text, limit=DEPTH, mode=mode))
        with patch.dict(os.environ, environment, clear=True):
            search.ask_claude(Reranker(app, options))
            ranking = search.run()
        if failures := [notice.text for notice in ranking.call_notices if notice.code == "rerank_failed"]:
            print(f"{text}: {' '.join(failures)}", file=sys.stderr)
        return [row.session.id for row in ranking.rows]

    return find


def replayed(app: App, mode: Mode, queries: list[LabelledQuery]) -> list[str]:
    """With given searches in place of Claude's, and no call."""
    missed = recovered = 0
    for query in queries:
        ranking = Search(app, Request(query.query, limit=DEPTH, mode=mode)).run()
        if not any(row.session.id in query.relevant for row in ranking.rows):
            missed += 1
            recovered += any(
                row.session.id in query.relevant for row in new_candidates(app, ranking, ranking.rows, query.searches)
            )
    return [str(missed), str(recovered)]


def peer_search(program: str, environment: dict[str, str], dropped: frozenset[str]) -> Callable[[str], list[str]]:
    def find(text: str) -> list[str]:
        kept = " ".join(word for word in text.split() if not dropped.issuperset(re.findall(r"\w+", word.lower())))
        output = output_of([program, "--json", "--limit", str(DEPTH), "--", kept], environment)
        return [session["id"] for session in msgspec.json.decode(output)["sessions"]] if output else []

    return find


def ranks(queries: list[LabelledQuery], find: Callable[[str], list[str]]) -> Floats:
    """For each query, the place of the first relevant session; infinite if none is listed."""
    places = ([place for place, found in enumerate(find(q.query), 1) if found in q.relevant] for q in queries)
    return np.array([min(found, default=np.inf) for found in places], float)


def figures(found: Floats) -> list[str]:
    return [f"{value:.3f}" for value in (*((found <= depth).mean() for depth in (1, 5, DEPTH)), (1 / found).mean())]


def difference(found: Floats, base: Floats) -> str:
    """In MRR, with a paired bootstrap interval over the queries."""
    gains = 1 / found - 1 / base
    low, high = np.percentile(np.random.default_rng(0).choice(gains, (RESAMPLES, len(gains))).mean(1), [2.5, 97.5])
    return f"{gains.mean():+.3f} ({low:+.3f} to {high:+.3f})" if gains.any() else "none"


def by_group(systems: dict[str, Floats], labels: list[str]) -> Iterable[list[str]]:
    for name, found in systems.items():
        for label in sorted(set(labels)):
            in_group = found[np.array(labels) == label]
            yield [name, label, str(len(in_group)), *figures(in_group)]


def flagged(app: App, mode: Mode, queries: list[LabelledQuery]) -> str:
    matches = [app.library.search(Request(query.query, limit=DEPTH, mode=mode)).match for query in queries]
    return f"{matches.count('weak')} weak and {matches.count('none')} none, of {len(matches)}"


def ablations(app: App, queries: list[LabelledQuery], base: Floats) -> Iterable[list[str]]:
    for signal, off in OFF.items():
        found = ranks(queries, own_search(app, "lexical", Weights(**{signal: off})))
        yield [f"`{signal}`", *figures(found), difference(found, base)]


if __name__ == "__main__":
    main()
