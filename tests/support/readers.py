"""Runs an agent's reader as the index does, and holds the checks that every reader must pass."""

import json
import os
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from index.agents import AGENTS
from index.refresh.builder import WrittenFiles
from index.transcripts.events import READ_ERRORS, Message, ReadContext, Source, StartOver, ToolUse, Usage
from index.transcripts.files import Scan
from index.transcripts.stage import Stage, edits_made
from index.zstd import zstd
from tests.support import SAMPLE_HOMES
from tests.support.checks import seeded

SAMPLED_AGENTS = [name for name in AGENTS if (SAMPLE_HOMES / name).is_dir()]


@dataclass
class Read:
    source: Source
    reading: ReadContext
    events: list
    stage: Stage

    @property
    def thread(self):
        return self.reading.thread

    @property
    def messages(self):
        return [event for event in self.events if isinstance(event, Message)]

    @property
    def said(self):
        return [(message.role, message.kind, message.text) for message in self.messages if is_shown(message)]

    @property
    def edits(self):
        return list(edits_made(self.messages, None))

    @property
    def wrote(self):
        written = WrittenFiles()
        for message in self.messages:
            written.add(message, position=1)
        return list(written.passages())

    @property
    def tokens(self):
        return sum({event.call_id: event.total for event in self.events if isinstance(event, Usage)}.values())

    @property
    def tool_calls(self):
        return Counter({event.call_id: event.tool for event in self.events if isinstance(event, ToolUse)}.values())

    def typed(self, inherited=False):
        wanted = ("user", "text", inherited)
        return [message.text for message in self.messages if (message.role, message.kind, message.inherited) == wanted]


def discover(agent, home, scan=None):
    return list(agent.discover(str(home), agent.read_shared(str(home)), scan or Scan()))


def is_shown(message):
    return message.text or message.failed or message.kind == "call"


def read(agent, source, reading=None, stage=None):
    reading, stage = reading or ReadContext(), stage or Stage(source.path)
    return Read(source, reading, list(stage.run(agent.read(source, reading), agent.tools, reading)), stage)


def read_home(agent, home):
    """By session id; of several files for one id, the fullest."""
    reads = sorted((read(agent, source) for source in discover(agent, home)), key=lambda found: len(found.events))
    return {found.thread.session_id: found for found in reads}


def read_records(agent, path, records):
    """Writes a transcript and reads it."""
    write_lines(path, records)
    return read(agent, agent.source_at(str(path))[1])


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def run_sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def files_in(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def expected_sessions(name):
    return json.loads((SAMPLE_HOMES / f"{name}.expected.json").read_text())["sessions"]


def check_sample_home(agent, home):
    before = files_in(home)
    reads, sessions = read_home(agent, home), expected_sessions(agent.name)
    assert reads.keys() == sessions.keys()
    for session_id, expected in sessions.items():
        found, thread = reads[session_id], reads[session_id].thread
        referred = [
            event.text
            for event in agent.referred_history(found.source)
            if getattr(event, "is_prompt", False) and not event.rewound
        ]
        assert found.typed() == expected["typed"]
        assert referred + found.typed(inherited=True) == expected.get("typed_inherited", [])
        assert found.tokens == (expected["total_tokens"] or 0)
        assert found.tool_calls == expected["tool_calls"]
        assert thread.directory == expected["directory"]
        assert thread.archived == expected["archived"]
        assert thread.subagent_of == expected.get("subagent_of")
        # Nothing in OpenCode's tables names the origin of a fork.
        assert thread.forked_from == (expected.get("forked_from") if agent.name not in ("opencode", "kilo") else None)
        assert thread.subagent_of or thread.resumable == expected.get("resumable", True)
        assert thread.name in (expected["name"], expected["name"] or expected.get("auto_title"))
        assert expected.get("auto_title") in (None, thread.name, thread.generated_title)
        assert all(message.time < thread.created for message in found.messages if message.inherited)
        assert not found.reading.skipped
        unwanted = ["zebrafish", *expected.get("typed_rewound", [])]
        assert not [text for text in unwanted for message in found.messages if text in message.text]
    calls = [
        (type(event), event.call_id)
        for found in reads.values()
        for event in found.events
        if isinstance(event, Usage | ToolUse)
    ]
    assert len(calls) == len(set(calls))
    assert files_in(home) == before


def check_compressed_mirror(agent, home):
    mirror = home.with_name("mirror")
    for path, data in files_in(home).items():
        copy = mirror / path.relative_to(home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".zst", ".db", ".sqlite"):
            copy.write_bytes(data)
        else:
            Path(f"{copy}.zst").write_bytes(zstd.compress(data))
    originals, copies = (
        {key: (r.thread, r.events) for key, r in read_home(agent, at).items()} for at in (home, mirror)
    )
    assert copies == originals


def check_knows_its_files(agent, home):
    sources = [source for source in discover(agent, home) if source.files]
    assert sources
    assert [agent.source_at(source.path) for source in sources] == [(str(home), source) for source in sources]
    transcripts = {Path(file.path) for source in sources for file in source.files}
    others = [path for name in SAMPLED_AGENTS if name != agent.name for path in files_in(SAMPLE_HOMES / name)]
    os.mkfifo(home / "pipe.jsonl")
    strangers = [*others, *files_in(home).keys() - transcripts, home, home / "missing.jsonl", home / "pipe.jsonl"]
    assert [path for path in strangers if agent.source_at(str(path))] == []


def check_damage_costs_no_turn(agent, home, session_id):
    whole = read_home(agent, home)[session_id]
    path = Path(whole.source.path)
    first, *rest = path.read_bytes().splitlines(keepends=True)
    damage = [b"\0" * 64 + b"\n", b"[1, 2]\n", b'{"type": 7}\n', b'{"type": "new"}\n', b"\n", b'{"half": "a rec']
    path.write_bytes(b"".join([b"\xef\xbb\xbf", first, *damage, *rest, b'{"unfinished": ']).replace(b"\n", b"\r\n"))
    damaged = read_home(agent, home)[session_id]
    assert (damaged.thread, damaged.events) == (whole.thread, whole.events)
    assert sum(damaged.reading.skipped.values()) == 4


def check_continuing_equals_fresh(agent, home):
    """Stops each transcript at, and in the middle of, every line. Returns how often the reading could go on."""
    continued = 0
    for source in discover(agent, home):
        path = Path(source.files[0].path)
        if path.suffix != ".jsonl":
            continue
        data, fresh = path.read_bytes(), read(agent, source)
        line_ends = [position + 1 for position, byte in enumerate(data) if byte == ord("\n")]
        for size in [size for end in line_ends for size in (end - 20, end - 2, end - 1, end)]:
            if size < line_ends[0] and len(source.files) > 1:
                continue
            path.write_bytes(data[:size])
            first = read(agent, source)
            path.write_bytes(data)
            if first.reading.parser_state is not None:
                with suppress(StartOver):
                    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(first.reading), type=ReadContext)
                    rest = read(agent, source, stored, first.stage)
                    assert (first.events + rest.events, rest.reading) == (fresh.events, fresh.reading)
                    continued += 1
    return continued


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from([10**30, "\ud800"]),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.sampled_from(["id", "text", "type"]), values),
    max_leaves=3,
)


def with_a_value_replaced(draw, value):
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 5:
        return draw(JSON_VALUES)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = with_a_value_replaced(draw, value[key])
    return value


def mangled(draw, data):
    lines = data.splitlines(keepends=True) if data.startswith(b'{"') else [data]
    for position in draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=6)):
        line = lines[position]
        start = draw(st.integers(0, len(line)))
        lines[position] = line[:start] + draw(st.binary(max_size=20)) + line[start + draw(st.integers(0, 20)) :]
        if draw(st.integers(0, 3)):
            with suppress(ValueError):
                lines[position] = json.dumps(with_a_value_replaced(draw, json.loads(line))).encode() + b"\n"
    return b"".join(lines)


def check_no_bytes_crash(agent, home):
    originals = files_in(home)

    @seeded(60)
    @given(st.data())
    def check(data):
        path = home / data.draw(st.sampled_from([path.relative_to(home) for path in originals]))
        path.write_bytes(mangled(data.draw, originals[path]))
        try:
            agent.source_at(str(path))
            for source in discover(agent, home):
                with suppress(*READ_ERRORS):
                    check_storable(agent, source)
        finally:
            path.write_bytes(originals[path])

    check()


def check_storable(agent, source):
    """All that a reader gives has the declared types, and survives being stored."""
    found = read(agent, source)
    for value in (*found.events, found.reading, source):
        if isinstance(value, Message):
            value.arguments = None  # They are never stored, and may be any JSON.
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(value), type=type(value)) == value


def check_results_pair_with_calls(agent, home):
    for found in read_home(agent, home).values():
        calls = {}
        for message in found.messages:
            if message.kind == "call" or message.command:
                assert message.call_id not in ("", *calls)
                calls[message.call_id] = message.tool
            elif message.kind == "result":
                assert calls[message.call_id] == message.tool


HOME_CHECKS = [
    check_sample_home,
    check_results_pair_with_calls,
    check_compressed_mirror,
    check_knows_its_files,
    check_no_bytes_crash,
]
