"""How CPU time and memory grow when an awkward history is made ten times the size.

python -m benchmarks.growth --work DIR [--program PATH] [SHAPE ...]
"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import product
from pathlib import Path

from benchmarks.common import CLAUDE_FIND, machine, print_table

TIME = "2026-03-02T09:00:00Z"
VOCABULARY = ["".join(parts) for parts in product(*["ba de fi go ku la me ni po ru sa te".split()] * 4)]  # noqa: SIM905


def write(path: Path, records: Iterable[object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def words(seed: int, count: int) -> str:
    return " ".join(["walrus", *random.Random(seed).choices(VOCABULARY, k=count)])


def claude_record(role: str, content: object, directory: str = "/work") -> object:
    return {"type": role, "message": {"content": content}, "cwd": directory, "timestamp": TIME}


def unlisted_conversations(home: Path, count: int) -> None:
    step = {"source": "USER_EXPLICIT", "type": "USER_INPUT", "created_at": TIME}
    for number in range(count):
        logs = home / ".gemini/antigravity-cli/brain" / f"c{number}" / ".system_generated/logs"
        write(logs / "transcript.jsonl", [step | {"content": words(number, 10)}])


def cursor_chats(path: Path, count: int, bubble_words: int = 10) -> sqlite3.Connection:
    """Each odd chat is a subagent that only its parent names. The rows stay in the log until it is closed."""
    path.parent.mkdir(parents=True)
    database = sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
        "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB);"
        "CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, isSubagent)"
    )
    for number in range(count):
        chat = {"fullConversationHeadersOnly": [{"bubbleId": "b"}], "subagentComposerIds": [f"c{number + 1}-"]}
        bubble = {"type": 1, "text": words(number, 10), "codeBlocks": words(number, bubble_words)}
        rows = [(f"composerData:c{number}-", json.dumps(chat)), (f"bubbleId:c{number}-:b", json.dumps(bubble))]
        database.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", rows)
        database.execute("INSERT INTO composerHeaders VALUES (?, ?)", (f"c{number}-", number % 2))
    database.commit()
    return database


def unnamed_parents(home: Path, count: int) -> None:
    cursor_chats(home / ".config/Cursor/User/globalStorage/state.vscdb", 2 * count).close()


def left_log(home: Path, megabytes: int) -> None:
    with closing(cursor_chats(home / "open" / "state.vscdb", 10 * megabytes, 11_000)):
        shutil.copytree(
            home / "open", home / ".config/Cursor/User/globalStorage", ignore=shutil.ignore_patterns("*-shm")
        )


def moved_projects(home: Path, count: int) -> None:
    for number in range(count):
        write(
            home / f".claude/projects/p{number}/s{number}.jsonl",
            [claude_record("user", words(number, 10), f"/p/{number}")],
        )
    moves = [{"old": f"/p/{number}", "new": f"/q/{number}", "time": 2e9} for number in range(count // 30)]
    write(home / ".local/share/claude-find/claude-find-user-data.json", [{"version": 1, "pins": [], "moves": moves}])


def prompt_log(home: Path, megabytes: int) -> None:
    prompts = (
        {"display": words(n, 100), "timestamp": 1e9 + n, "project": "/work", "sessionId": f"s{n // 8}"}
        for n in range(megabytes * 1000)
    )
    write(home / ".claude/history.jsonl", prompts)


def damaged_log(home: Path, megabytes: int) -> None:
    (home / ".claude").mkdir()
    (home / ".claude/history.jsonl").write_bytes(b'{"a\n' * (megabytes * 250_000))


def long_chat(home: Path, megabytes: int) -> None:
    request = {"message": {"text": "Go on"}, "response": [{"value": "Done."}], "variableData": "x" * 100_000}
    changes = [{"kind": 2, "k": ["requests"], "v": [request]}] * (megabytes * 10)
    path = home / ".config/Code/User/globalStorage/emptyWindowChatSessions/s.jsonl"
    write(path, [{"kind": 0, "v": {"sessionId": "s", "requests": []}}, *changes])


def saved_output(home: Path, megabytes: int) -> None:
    preview = [{"type": "tool_result", "content": "Full output saved to: /p/s/tool-results/a.txt"}]
    write(home / ".claude/projects/p/s.jsonl", [claude_record("user", "Build"), claude_record("user", preview)])
    write(home / ".claude/projects/p/s/tool-results/a.txt", [words(0, 11)] * (megabytes * 10_000))


# What is counted, the smaller size, and what makes the history.
SHAPES: dict[str, tuple[str, int, Callable[[Path, int], None]]] = {
    "antigravity": ("Antigravity conversations that no file lists", 100, unlisted_conversations),
    "cursor": ("Cursor subagents that name no parent", 120, unnamed_parents),
    "wal": ("MB of write-ahead log, with no editor running", 4, left_log),
    "moves": ("projects, one in 30 of them moved", 300, moved_projects),
    "log": ("MB of `history.jsonl`", 10, prompt_log),
    "damage": ("MB of damaged lines in `history.jsonl`", 1, damaged_log),
    "vscode": ("MB of one VS Code chat", 20, long_chat),
    "output": ("MB of saved tool output", 20, saved_output),
}


def search(program: str, home: Path) -> tuple[float, float]:
    """CPU seconds with those of its workers, and the megabytes of the largest process."""
    command = [program, "search", "--no-llm", "--json", "-q", "walrus"]
    process = subprocess.Popen(command, env={"HOME": str(home)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    process.returncode = 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--work", type=Path, required=True, help="for the homes that are made, on Linux")
    parser.add_argument("--program", default=CLAUDE_FIND, help="another claude-find to measure")
    args = parser.parse_args()
    rows = []
    for counted, size, make in map(SHAPES.__getitem__, args.shapes):
        measured = []
        for count in (size, 10 * size):
            home = args.work.resolve() / "growth"
            home.mkdir(parents=True)
            make(home, count)
            (cold, memory), (warm, _) = search(args.program, home), search(args.program, home)
            measured.append([f"{cold:.1f} s", f"{memory:.0f} MB", f"{warm:.2f} s"])
            shutil.rmtree(home)
        rows.append([f"{size:,} → {10 * size:,} {counted}", *map(" → ".join, zip(*measured, strict=True))])
    print(f"{machine()}\n")
    print_table(["History", "First search", "Its memory", "Next search"], rows)


if __name__ == "__main__":
    main()
