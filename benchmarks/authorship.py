"""How often a line of code, or a commit that was rebased, finds the session that wrote it.

python -m benchmarks.authorship HOME QUERIES.jsonl CHECKOUT… --work DIR

Each line of QUERIES is {"kind": "line" or "commit", "repository", "query", "relevant": [session ids]}. A checkout's
folder is named as its repository is, and is at the commit that the queries were drawn from.
"""

import argparse
import contextlib
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks import probes
from benchmarks.common import CLAUDE_FIND, clean_environment, open_app, print_table, read_queries
from index.library import Request

ORDINARY_QUERY = "why the tests kept failing after the refactoring"
TIMED = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a folder laid out like a home directory")
    parser.add_argument("queries", type=Path)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True, help="for the index")
    args = parser.parse_args()
    checkouts = {path.resolve().name: path.resolve() for path in args.checkouts}
    queries = [(query, query.repository.rpartition("/")[2]) for query in read_queries(args.queries)]
    if missing := {name for _, name in queries} - checkouts.keys():
        parser.error(f"no checkout is named {', '.join(sorted(missing))}")
    environment = clean_environment(args.home, args.work)
    app = open_app(environment)

    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    ratios: defaultdict[str, list[float]] = defaultdict(list)
    for number, (query, name) in enumerate(queries):
        with contextlib.chdir(checkouts[name]):
            results = app.library.search(Request(query.query))
            is_named = results.match == "good"
            # For a commit, a guess that is right counts, and one that is wrong claims nothing.
            is_right = (
                (is_named or query.kind == "commit") and results.hits and results.hits[0].session.id in query.relevant
            )
            outcomes[query.kind]["right" if is_right else "wrong" if is_named else "none"] += 1
            if number % (len(queries) // (2 * TIMED) or 1) == 0:
                ratios[query.kind].append(seconds(query.query, environment) / seconds(ORDINARY_QUERY, environment))
    rows = (
        [kind, str(counts.total())]
        + [f"{counts[outcome] / counts.total():.1%}" for outcome in ("right", "wrong", "none")]
        + [f"{statistics.median(ratios[kind]):.2f}" if ratios[kind] else ""]
        for kind, counts in outcomes.items()
    )
    print_table(["Kind", "Queries", "Right session", "Another", "None", "Time against an ordinary search"], rows)


def seconds(query: str, environment: dict[str, str]) -> float:
    return probes.seconds([CLAUDE_FIND, "search", "--no-llm", "--json", "--", query], environment)


if __name__ == "__main__":
    main()
