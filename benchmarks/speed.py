"""Speed, memory and size beside fast-resume. The programs take turns, so that each ratio is from one run.

python -m benchmarks.speed HOME QUERIES.jsonl --work DIR --peer PATH_TO_FR [--large]
"""

import argparse
import compileall
import json
import shutil
import sys
import sysconfig
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from benchmarks import large_homes, probes
from benchmarks.common import CLAUDE_FIND, clean_environment, machine, output_of, print_table, read_queries

IMPORTS = "import argparse, msgspec, platformdirs, tantivy, rank_bm25"
REBUILD = [CLAUDE_FIND, "index", "--full", "--quiet"]
COLD_RUNS = 3
WARM_RUNS = 40

Row = list[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a folder laid out like a home directory")
    parser.add_argument("queries", type=Path, help="as for the quality benchmark")
    parser.add_argument("--work", type=Path, required=True, help="for the indexes and the homes that are made")
    parser.add_argument("--peer", required=True, help="fast-resume's fr program")
    parser.add_argument("--large", action="store_true", help="also ten times the home, and a 2 GB transcript")
    args = parser.parse_args()
    queries = [labelled.query for labelled in read_queries(args.queries)]
    queries = queries[:: max(len(queries) // WARM_RUNS, 1)]
    root = Path(__file__).parent.parent
    for folder in (sysconfig.get_path("purelib"), root / "claude_find", root / "index", root / "rerank"):
        compileall.compile_dir(folder, quiet=2)
    print(f"{machine()}; medians of {COLD_RUNS} cold runs and {len(queries)} queries\n")
    rows = [*against_peer(args.home, args.work, args.peer, queries), *after_append(args.home, args.work, queries)]
    rows += at_scale(args.home, args.work, queries) if args.large else []
    print_table(["Measure", "claude-find", "Compared with", "Ratio", "Target", "Met"], rows)


def against_peer(home: Path, work: Path, peer: str, queries: list[str]) -> Iterator[Row]:
    environment = clean_environment(home, work / "plain")
    cold = in_turn(
        [""] * COLD_RUNS,
        own=lambda _: probes.seconds(REBUILD, environment),
        peer=lambda _: probes.seconds([peer, "--rebuild", "--list", "--limit", "1"], environment),
    )
    yield ratio("Cold index", cold["own"], "fast-resume's rebuild", cold["peer"], 1.0)
    newest = json.loads(output_of([CLAUDE_FIND, "timeline", "--json", "--limit", "1"], environment))["results"][0]
    in_picker = probes.picker_search(environment)
    with probes.mcp_search(environment) as in_server:
        in_picker("warm up")
        in_server("warm up")
        warm = in_turn(
            queries,
            peer=lambda query: probes.seconds([peer, "--json", "--limit", "25", "--", query], environment),
            picker=in_picker,
            server=in_server,
            first_row=lambda _: probes.first_row_seconds(environment, newest["title"][:12].encode()),
            resolve=lambda _: probes.seconds(
                [CLAUDE_FIND, "resolve", "--agent=all", newest["session_id"]], environment
            ),
            timeline=lambda _: probes.seconds([CLAUDE_FIND, "timeline"], environment),
            whole=lambda query: whole_search(query, environment),
            imports=lambda _: probes.seconds([sys.executable, "-c", IMPORTS], environment),
        )
    for measure, name, target in (
        ("Search in the open picker", "picker", 1.0),
        ("Search in the MCP server, with its refresh and excerpts", "server", 1.0),
        ("First row in the picker, no query", "first_row", 6),
        ("`resolve`", "resolve", 6),
        ("`timeline`", "timeline", 6),
        ("Whole-process search", "whole", 10),
    ):
        yield ratio(measure, warm[name], "fast-resume's query", warm["peer"], target)
    yield ratio("Whole-process search", warm["whole"], "importing its libraries", warm["imports"], 1.3)
    index_bytes = sum(path.stat().st_size for path in Path(environment["CLAUDE_FIND_CACHE_DIR"]).rglob("*"))
    home_bytes = sum(path.stat().st_size for path in large_homes.transcripts(home))
    share = index_bytes / home_bytes
    sizes = [f"{index_bytes / 1e6:.0f} MB", f"the transcripts, {home_bytes / 1e6:.0f} MB"]
    yield ["Index size", *sizes, f"{share:.1%}", "6%", verdict(share <= 0.06)]


def after_append(home: Path, work: Path, queries: list[str]) -> Iterator[Row]:
    """The home, and beside it one 100 MB transcript that grows by a turn before every other search."""
    shutil.rmtree(work / "append", ignore_errors=True)
    path = large_homes.add_long_session(home, work / "append" / "home", 100_000_000)
    environment = clean_environment(home, work / "append")
    homes = [f"--claude-home={folder.resolve() / '.claude'}" for folder in (home, work / "append" / "home")]
    output_of([*REBUILD, *homes], environment)

    def appended(query: str) -> float:
        with path.open("a") as file:
            for role in ("user", "assistant"):
                record = {"type": role, "uuid": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
                print(json.dumps(record | {"message": {"role": role, "content": f"One more: {query}"}}), file=file)
        return whole_search(query, environment, *homes)

    times = in_turn(queries, unchanged=lambda query: whole_search(query, environment, *homes), appended=appended)
    measure = "Search after a turn is appended to a 100 MB transcript"
    yield ratio(measure, times["appended"], "unchanged", times["unchanged"], 1.5)


def at_scale(home: Path, work: Path, queries: list[str]) -> Iterator[Row]:
    large_homes.multiply(home, work / "tenfold" / "home", 10)
    plain, tenfold = (
        clean_environment(home, work / "plain"),
        clean_environment(work / "tenfold" / "home", work / "tenfold"),
    )
    cold = in_turn(
        [""] * COLD_RUNS,
        plain=lambda _: probes.seconds(REBUILD, plain),
        tenfold=lambda _: probes.seconds(REBUILD, tenfold),
    )
    yield ratio("Cold index, ten times the home", cold["tenfold"], "the home", cold["plain"], 12)
    warm = in_turn(queries, plain=lambda q: whole_search(q, plain), tenfold=lambda q: whole_search(q, tenfold))
    yield ratio("Whole-process search, ten times the home", warm["tenfold"], "the home", warm["plain"], 2)
    yield memory("Peak memory, indexing ten times the home and searching", queries[0], tenfold)
    huge = large_homes.add_long_session(home, work / "huge" / "home", 2_000_000_000)
    yield memory(
        "Peak memory, the same for a 2 GB transcript",
        queries[0],
        clean_environment(work / "huge" / "home", work / "huge"),
    )
    huge.unlink()


def whole_search(query: str, environment: dict[str, str], *options: str) -> float:
    return probes.seconds(
        [CLAUDE_FIND, "search", "--no-llm", "--mode=lexical", "--json", *options, "--", query], environment
    )


def in_turn(queries: list[str], **measures: Callable[[str], float]) -> dict[str, float]:
    rounds = [{name: measure(query) for name, measure in measures.items()} for query in queries]
    return {name: median(times[name] for times in rounds) for name in measures}


def ratio(measure: str, own: float, other_name: str, other: float, target: float) -> Row:
    own_text, other_text = (f"{time:.1f} s" if time >= 1 else f"{time * 1000:.0f} ms" for time in (own, other))
    return [
        measure,
        own_text,
        f"{other_name}, {other_text}",
        f"{own / other:.2f}",
        f"{target}",
        verdict(own / other <= target),
    ]


def memory(measure: str, query: str, environment: dict[str, str]) -> Row:
    peak = probes.peak_memory([CLAUDE_FIND, "search", "--reindex", "--no-llm", "--json", "--", query], environment)
    return [measure, f"{peak / 1e6:.0f} MB", "", "", "500 MB", verdict(peak <= 500e6)]


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


if __name__ == "__main__":
    main()
