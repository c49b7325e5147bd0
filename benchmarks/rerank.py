"""The wait for the re-rank in the picker, without the model's own time, beside another claude-find.

python -m benchmarks.rerank HOME QUERIES.jsonl --work DIR --client PATH_TO_CLAUDE --baseline PATH_TO_CLAUDE_FIND

A Claude Code that was installed for the purpose gets a made-up login, and a stand-in API that answers at once.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks import probes
from benchmarks.common import CLAUDE_FIND, clean_environment, machine, output_of, print_table, read_queries
from benchmarks.speed import ratio
from tests.support.real_client import RealClient
from tests.support.standin_api import Answer, StandinApi

RUNS = 15
STAGES = ("asking Claude", "ranked by Claude")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a folder laid out like a home directory")
    parser.add_argument("queries", type=Path, help="as for the quality benchmark")
    parser.add_argument("--work", type=Path, required=True, help="for the indexes and the scratch homes")
    parser.add_argument("--client", type=Path, required=True, help="Claude Code")
    parser.add_argument("--baseline", required=True, help="the claude-find to compare with")
    args = parser.parse_args()
    queries = [labelled.query for labelled in read_queries(args.queries) if " " in labelled.query]
    queries = queries[:: max(len(queries) // RUNS, 1)]
    programs = {"own": CLAUDE_FIND, "baseline": args.baseline}
    times: dict[str, list[list[float]]] = {name: [] for name in programs}
    with StandinApi() as api:
        api.script(Answer({"s1": 95}))
        environments = {name: logged_in(args.home, args.work / name, args.client, api) for name in programs}
        for name, program in programs.items():
            output_of([program, "index", "--quiet"], environments[name])
        for query in queries:
            for name, program in programs.items():
                times[name].append(probes.seconds_until_drawn([program, "--", query], environments[name], *STAGES))
    print(f"{machine()}; medians of {len(queries)} queries\n")
    measures: dict[str, Callable[[float, float], float]] = {
        "From the start to the local list": lambda local, _: local,
        "From the local list to the re-ranked one": lambda local, ranked: ranked - local,
        "From the start to the re-ranked list": lambda _, ranked: ranked,
    }
    rows = []
    for measure, take in measures.items():
        own, baseline = (median(take(*run) for run in times[name]) for name in programs)
        rows.append(ratio(measure, own, "the baseline", baseline))
    print_table(["Measure", "claude-find", "Compared with", "Ratio"], rows)


def logged_in(home: Path, work: Path, client: Path, api: StandinApi) -> dict[str, str]:
    scratch = work.resolve() / "home"
    shutil.rmtree(scratch, ignore_errors=True)
    RealClient(scratch, api).log_in()
    (scratch / ".claude" / "projects").symlink_to(home.resolve() / ".claude" / "projects")
    (scratch / "bin").mkdir()
    (scratch / "bin" / "claude").symlink_to(client.resolve())
    environment = clean_environment(scratch, work)
    # A baseline that does not turn the client's other traffic off must not reach the network either.
    variables = {"ANTHROPIC_BASE_URL": api.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return environment | variables | {"PATH": f"{scratch / 'bin'}:{environment['PATH']}"}


if __name__ == "__main__":
    main()
