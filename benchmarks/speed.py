"""Speed, memory and size beside fast-resume. The programs take turns, so that each ratio is from one run.

python -m benchmarks.speed HOME QUERIES.jsonl --work DIR --peer PATH_TO_FR [--large] [--quick]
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
COLD_RUNS, WARM_RUNS = 3, 40
QUICK_COLD_RUNS, QUICK_WARM_RUNS = 1, 5
REPETITIVE_QUERY = "in " * 3300 + "healthy week"
FIRST_MATCH = "With no index, the picker's first matching rows"
AWAITED_CHARS = 12

Row = list[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a folder laid out like a home directory")
    parser.add_argument("queries", type=Path, help="as for the quality benchmark")
    parser.add_argument("--work", type=Path, required=True, help="for the indexes and the homes that are made")
    parser.add_argument("--peer", required=True, help="fast-resume's fr program")
    parser.add_argument("--large", action="store_true", help="also ten times the home, and a 2 GB transcript")
    parser.add_argument("--quick", action="store_true", help="fewer repeats, for a rough look")
    args = parser.parse_args()
    cold_runs, warm_runs = (QUICK_COLD_RUNS, QUICK_WARM_RUNS) if args.quick else (COLD_RUNS, WARM_RUNS)
    queries = [labelled.query for labelled in read_queries(args.queries)]
    queries = queries[:: max(len(queries) // warm_runs, 1)]
    root = Path(__file__).parent.parent
    for folder in (sysconfig.get_path("purelib"), root / "claude_find", root / "index", root / "rerank"):
        compileall.compile_dir(folder, quiet=2)
    print(f"{machine()}; medians of {cold_runs} cold runs and {len(queries)} queries\n")
    rows = [
        *without_index(args.home, args.work, args.peer, cold_runs),
        *with_index(args.home, args.work, args.peer, queries),
        *after_append(args.home, args.work, queries),
    ]
    rows += at_scale(args.home, args.work, args.peer, queries, cold_runs) if args.large else []
    print_table(["Measure", "claude-find", "Compared with", "Ratio"], rows)


def without_index(home: Path, work: Path, peer: str, runs: int) -> Iterator[Row]:
    environment = clean_environment(home, work / "plain")
    title = newest_session(environment)["title"]
    cold = in_turn(
        [""] * runs,
        first_match=lambda _: first_match(title, environment),
        own=lambda _: probes.seconds(REBUILD, environment),
        peer=lambda _: peer_rebuild(peer, environment),
    )
    yield ratio(FIRST_MATCH, cold["first_match"], "fast-resume's rebuild", cold["peer"])
    yield ratio("Cold index", cold["own"], "fast-resume's rebuild", cold["peer"])
    index_bytes = sum(path.stat().st_size for path in Path(environment["CLAUDE_FIND_CACHE_DIR"]).rglob("*"))
    home_bytes = sum(path.stat().st_size for path in large_homes.transcripts(home))
    sizes = [f"{index_bytes / 1e6:.0f} MB", f"the transcripts, {home_bytes / 1e6:.0f} MB"]
    yield ["Index size", *sizes, f"{index_bytes / home_bytes:.1%}"]


def with_index(home: Path, work: Path, peer: str, queries: list[str]) -> Iterator[Row]:
    environment, only_claude = clean_environment(home, work / "plain"), with_only_claude(home, work / "only-claude")
    newest = newest_session(environment)
    in_picker = probes.picker_search(environment)
    with probes.mcp_search(environment) as in_server:
        in_picker("warm up")
        in_server("warm up")
        warm = in_turn(
            queries,
            peer=lambda query: probes.seconds([peer, "--json", "--limit", "25", "--", query], environment),
            picker=in_picker,
            server=in_server,
            first_row=lambda _: probes.first_row_seconds(environment, newest["title"][:AWAITED_CHARS]),
            resolve=lambda _: probes.seconds(
                [CLAUDE_FIND, "resolve", "--agent=all", newest["session_id"]], environment
            ),
            timeline=lambda _: probes.seconds([CLAUDE_FIND, "timeline"], environment),
            whole=lambda query: whole_search(query, environment),
            imports=lambda _: probes.seconds([sys.executable, "-c", IMPORTS], environment),
            only_claude=lambda query: whole_search(query, only_claude),
            repetitive=lambda _: whole_search(REPETITIVE_QUERY, environment),
        )
    for measure, name in (
        ("Search in the open picker", "picker"),
        ("Search in the MCP server, with its refresh and excerpts", "server"),
        ("First row in the picker, no query", "first_row"),
        ("`resolve`", "resolve"),
        ("`timeline`", "timeline"),
        ("Whole-process search", "whole"),
    ):
        yield ratio(measure, warm[name], "fast-resume's query", warm["peer"])
    for measure, name in (("Whole-process search", "whole"), ("The same with only Claude Code's home", "only_claude")):
        yield ratio(measure, warm[name], "importing its libraries", warm["imports"])
    yield ratio("Search for one word repeated 3,300 times", warm["repetitive"], "an ordinary query", warm["whole"])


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
    yield ratio(measure, times["appended"], "unchanged", times["unchanged"])


def at_scale(home: Path, work: Path, peer: str, queries: list[str], runs: int) -> Iterator[Row]:
    large_homes.multiply(home, work / "tenfold" / "home", 10)
    plain, tenfold = (
        clean_environment(home, work / "plain"),
        clean_environment(work / "tenfold" / "home", work / "tenfold"),
    )
    title = newest_session(plain)["title"]  # The copies are all older.
    cold = in_turn(
        [""] * runs,
        first_match=lambda _: first_match(title, plain),
        plain=lambda _: probes.seconds(REBUILD, plain),
        tenfold_first_match=lambda _: first_match(title, tenfold),
        tenfold=lambda _: probes.seconds(REBUILD, tenfold),
        peer=lambda _: peer_rebuild(peer, tenfold),
    )
    for other_name, other in (("the home", "first_match"), ("fast-resume's rebuild", "peer")):
        yield ratio(f"{FIRST_MATCH}, ten times the home", cold["tenfold_first_match"], other_name, cold[other])
    yield ratio("Cold index, ten times the home", cold["tenfold"], "the home", cold["plain"])
    warm = in_turn(queries, plain=lambda q: whole_search(q, plain), tenfold=lambda q: whole_search(q, tenfold))
    yield ratio("Whole-process search, ten times the home", warm["tenfold"], "the home", warm["plain"])
    yield memory("Peak memory, indexing ten times the home and searching", queries[0], tenfold)
    huge = large_homes.add_long_session(home, work / "huge" / "home", 2_000_000_000)
    yield memory(
        "Peak memory, the same for a 2 GB transcript",
        queries[0],
        clean_environment(work / "huge" / "home", work / "huge"),
    )
    huge.unlink()


def newest_session(environment: dict[str, str]) -> dict[str, str]:
    listed = json.loads(output_of([CLAUDE_FIND, "timeline", "--json", "--limit", "1"], environment))
    return {field: listed["results"][0][field] for field in ("title", "session_id")}


def with_only_claude(home: Path, work: Path) -> dict[str, str]:
    shutil.rmtree(work, ignore_errors=True)
    (work / "home").mkdir(parents=True)
    (work / "home" / ".claude").symlink_to(home.resolve() / ".claude")
    environment = clean_environment(work / "home", work)
    output_of(REBUILD, environment)
    return environment


def first_match(title: str, environment: dict[str, str]) -> float:
    """Until the picker, with no index, lists the session with this title for a query of the title's first words."""
    shutil.rmtree(environment["CLAUDE_FIND_CACHE_DIR"], ignore_errors=True)
    query = " ".join(title.split()[:4]).swapcase()  # so that the query on screen is not taken for the row
    return probes.first_row_seconds(environment, title[:AWAITED_CHARS], "--no-llm", "--", query)


def peer_rebuild(peer: str, environment: dict[str, str]) -> float:
    return probes.seconds([peer, "--rebuild", "--list", "--limit", "1"], environment)


def whole_search(query: str, environment: dict[str, str], *options: str) -> float:
    return probes.seconds(
        [CLAUDE_FIND, "search", "--no-llm", "--mode=lexical", "--json", *options, "--", query], environment
    )


def in_turn(queries: list[str], **measures: Callable[[str], float]) -> dict[str, float]:
    rounds = [{name: measure(query) for name, measure in measures.items()} for query in queries]
    return {name: median(times[name] for times in rounds) for name in measures}


def ratio(measure: str, own: float, other_name: str, other: float) -> Row:
    own_text, other_text = (f"{time:.1f} s" if time >= 1 else f"{time * 1000:.0f} ms" for time in (own, other))
    return [measure, own_text, f"{other_name}, {other_text}", f"{own / other:.2f}"]


def memory(measure: str, query: str, environment: dict[str, str]) -> Row:
    peak = probes.peak_memory([CLAUDE_FIND, "search", "--reindex", "--no-llm", "--json", "--", query], environment)
    return [measure, f"{peak / 1e6:.0f} MB", "", ""]


if __name__ == "__main__":
    main()
