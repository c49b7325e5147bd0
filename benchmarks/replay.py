"""How exact `show --file` is, against the copies of a file that Claude Code records before each edit.

python -m benchmarks.replay HOME --work DIR
"""

import argparse
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from benchmarks.common import clean_environment, open_app, print_table
from claude_find.show.replay import Replay, read_steps
from index.transcripts.edits import Edit

ROWS = {
    "all": "as `show --file` gives it",
    "complete": "of those, given as complete",
    "doubtful": "of those, given with a warning",
    "blind": "with no record but a file's first",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a folder laid out like a home directory")
    parser.add_argument("--work", type=Path, required=True, help="for the index")
    args = parser.parse_args()
    app = open_app(clean_environment(args.home, args.work), quiet=True)
    checked, exact, files = Counter[str](), Counter[str](), Counter[bool]()
    for session in app.library.sessions:
        replay, blind = Replay(), Replay()
        for step in read_steps(session):
            if not isinstance(step, Edit):
                replay.run(step)
                continue
            # A record is the truth about the file as the steps before it left it.
            state, blind_state = replay.files.get(step.path), blind.files.get(step.path)
            if step.before and state and state.content is not None and blind_state:
                for row in ("all", "doubtful" if state.doubts else "complete", "blind"):
                    checked[row] += 1
                    exact[row] += (blind_state if row == "blind" else state).content == step.before
            replay.apply(step)
            blind.apply(replace(step, before=None) if blind_state and blind_state.content is not None else step)
        files.update(state.content is not None for state in replay.files.values())
    rows = ([label, f"{checked[row]:,}", f"{exact[row] / (checked[row] or 1):.1%}"] for row, label in ROWS.items())
    print_table(["The file before an edit", "Checked", "Exact"], rows)
    print(f"Of {files.total():,} edited files, {files[True]:,} can be given; the start of the others is unknown.")


if __name__ == "__main__":
    main()
