"""Damaged and odd transcripts: every intact turn stays findable, and doctor counts what was skipped."""

import codecs
import errno
import json
import os
import shlex

import pytest

from index.agents import AGENTS
from index.transcripts import json_lines
from index.zstd import zstd
from tests.support.checks import must_end
from tests.support.readers import read_home


@pytest.fixture
def skipped(cli):
    return lambda: cli("doctor", "--json").json["skipped"]


def respelt(line, **options):
    return json.dumps(json.loads(line), **options).encode() + b"\n"


def changed(line, **fields):
    return json.dumps(json.loads(line) | fields).encode() + b"\n"


TOO_DEEP = 900_000  # Python 3.14 goes as deep as the stack allows, and 8 MB holds over 200,000 levels

# What becomes of the line of the prompt "a walrus here", and how many skips that makes.
DAMAGE = {
    "NUL bytes on a line": (lambda line: b"\0" * 4096 + b"\n" + line, 1),
    "NUL bytes before a record": (lambda line: b"\0" * 4096 + line, 1),
    "NUL bytes in place of a newline": (lambda line: line[:-1] + b"\0" * 100 + b'{"type":"mode"}\n', 1),
    "half a record glued on": (lambda line: line[:50] + line, 1),
    "half a record on its own": (lambda line: line[:50] + b"\n" + line, 1),
    "two records on a line": (lambda line: b'{"type":"mode"}' + line, 0),
    "lone surrogate": (lambda line: line.replace(b"here", b"\\ud83d here"), 0),
    "invalid UTF-8": (lambda line: line.replace(b"here", b"\xff\xc3 here"), 0),
    "raw U+2028": (lambda line: line.replace(b" here", "\u2028here\x85".encode()), 0),
    "raw control character": (lambda line: line.replace(b" here", b"\there\x0c"), 0),
    "byte-order mark": (lambda line: codecs.BOM_UTF8 + line, 0),
    "blank lines": (lambda line: b"\n  \n\r\n" + line + b"\n", 0),
    "spacing": (lambda line: b"  " + respelt(line, separators=(" , ", " : ")), 0),
    "other key order": (lambda line: respelt(line, sort_keys=True), 0),
    "wrong type": (lambda line: changed(line, cwd=7, isMeta="no", gitBranch=[], timestamp={}), 1),
    "wrong type in a block": (lambda line: line.replace(b'"a walrus here"', b'[7,{"text":1},{"text":"walrus"}]'), 1),
    "null fields": (lambda line: changed(line, cwd=None, uuid=None, isSidechain=None), 1),
    "impossible time": (lambda line: changed(line, timestamp="0000-99-99"), 0),
    "huge number": (lambda line: line[:-2] + b',"size":' + b"9" * 5000 + b"}\n", 0),
    "NaN": (lambda line: line[:-2] + b',"ratio":NaN}\n', 0),
    "unknown record": (lambda line: b'{"type":"hologram","payload":[1]}\n{}\n' + line, 0),
    "not an object": (lambda line: b'[1]\n"text"\n42\nnull\n' + line, 4),
    "not JSON": (lambda line: b"<<<<<<< HEAD\n" + line, 1),
    "deep list": (lambda line: b"[" * TOO_DEEP + b"]" * TOO_DEEP + b"\n" + line, 1),
    "half a record with many objects glued on": (lambda line: b'{"rows":[' + b'{"k":1},' * 900 + b'{"k":' + line, 1),
    "glued between two halves": (lambda line: line[:50] + line[:-1] + line[:50] + b"\n", 2),
    "glued before a whole record": (lambda line: line[:50] + line[:-1] + b'{"type":"mode"}\n', 1),
    "deep object": (lambda line: b'{"a":' * TOO_DEEP + b"1" + b"}" * TOO_DEEP + b"\n" + line, 1),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_costs_no_intact_turn(chat, search, skipped, kind):
    damage, skips = DAMAGE[kind]
    transcript = chat("an aardvark first")
    transcript.raw(damage(transcript.line("user", "a walrus here"))).turn("a narwhal last")
    [result] = search("aardvark,walrus,narwhal")["results"]
    assert (result["unmatched_words"], result["turns"], result["directory"]) == ([], 3, "/work/shop")
    report = skipped()
    assert (sum(lines["count"] for lines in report["lines"]), report["files"]) == (skips, [])


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
    ],
    ids=["byte-order mark", "CRLF", "no final newline"],
)
def test_a_file_saved_another_way_reads_the_same(chat, typed, skipped, convert):
    transcript = chat("an aardvark first").user("a narwhal last")
    transcript.path.write_bytes(convert(transcript.path.read_bytes()))
    assert typed(transcript) == ["an aardvark first", "a narwhal last"]
    assert skipped()["lines"] == []


@pytest.mark.parametrize("agent", ["codex", "copilot", "gemini", "pi"])
def test_a_damaged_first_line_costs_no_session(sample_home, cli, agent):
    folder = sample_home(agent)
    for path in folder.rglob("workspace.yaml"):
        path.unlink()
    before = {record["session_file"] for record in cli("timeline", "--json").json["results"]}
    for path in folder.rglob("*.jsonl"):
        first, *rest = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join([first[:30], *rest]))
    assert before <= {record["session_file"] for record in cli("timeline", "--json").json["results"]}


@pytest.mark.parametrize(
    ("convert", "cause"),
    [
        (lambda data: data.decode().encode("utf-16"), "not JSON Lines in UTF-8"),
        (lambda data: b"".join(respelt(line, indent=2) for line in data.splitlines()), "not JSON Lines in UTF-8"),
    ],
    ids=["UTF-16", "indented"],
)
def test_a_format_that_no_client_writes_is_named(chat, search, skipped, convert, cause):
    readable, other = chat("a walrus here"), chat("a walrus there")
    other.path.write_bytes(convert(other.path.read_bytes()))
    found = search("walrus")
    assert [result["session_id"] for result in found["results"]] == [readable.id]
    assert cause in found["notes"][0]
    assert [(file["path"], cause in file["reason"]) for file in skipped()["files"]] == [(str(other.path), True)]


def test_a_line_nested_too_deeply_is_named(chat, skipped):
    chat("a walrus here").raw(b'{"a":' * TOO_DEEP + b"1" + b"}" * TOO_DEEP + b"\n")
    assert [lines["reason"] for lines in skipped()["lines"]] == ["nesting too deep to parse"]


def test_a_document_that_is_cut_off_is_named_and_stays_findable(sample_home, find, skipped):
    [path] = sample_home("gemini").glob("tmp/77*/chats/*.json")
    before = find()
    path.write_bytes(path.read_bytes()[:-30])
    assert find() == before
    assert skipped()["files"] == [{"path": str(path), "reason": "not a complete JSON object in UTF-8"}]


def test_a_record_survives_being_glued_to_any_part_of_another(home, session):
    transcript = session()
    broken = transcript.line("assistant", [{"type": "text", "text": 'Use {"a": [1]} — "so"'}]).replace(
        b"\\u2014", b"\xc3\xa9"
    )
    prompts = [f"prompt {cut}" for cut in range(1, len(broken))]
    for cut, prompt in enumerate(prompts, 1):
        transcript.raw(broken[:cut] + transcript.line("user", prompt))
    assert read_home(AGENTS["claude"], home / ".claude")[transcript.id].typed() == prompts


@pytest.mark.parametrize("junk", [b"{}", b'{"a":"', b"\0x", b"{\n"], ids=ascii)
def test_a_long_run_of_junk_takes_linear_work(home, session, junk):
    transcript = session().raw(b"\n" + junk * 20_000 + b" " * 4_000_000 + b"x\n").turn("a narwhal last")
    with must_end():
        assert read_home(AGENTS["claude"], home / ".claude")[transcript.id].typed() == ["a narwhal last"]


class TestFloods:
    """Work is counted in lines that reach Python, over all passes."""

    @pytest.fixture
    def lines_read(self, monkeypatch):
        sizes, sized_lines = [], json_lines.sized_lines

        def counting(file):
            for line, size in sized_lines(file):
                sizes.append(size)
                yield line, size

        monkeypatch.setattr(json_lines, "sized_lines", counting)
        monkeypatch.setattr(json_lines, "_MAX_DAMAGED_LINES", 400)
        monkeypatch.setattr(json_lines, "_RECORDS_IN_ANY_FILE", 1000)
        return sizes

    def compress(self, transcript):
        transcript.path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(transcript.path.read_bytes()))
        transcript.path.unlink()

    @pytest.mark.parametrize("blank", [b"\n", b" \r\n"], ids=ascii)
    @pytest.mark.parametrize("is_compressed", [True, False])
    def test_ten_million_blank_lines_are_passed_over(self, chat, find, skipped, lines_read, blank, is_compressed):
        transcript = chat("an aardvark first").raw(blank * 10_000_000).turn("a narwhal last")
        if is_compressed:
            self.compress(transcript)
        assert find("narwhal") == [transcript.id]
        assert len(lines_read) < 1000
        assert (skipped()["files"], skipped()["lines"]) == ([], [])

    @pytest.mark.parametrize(
        ("junk", "cause"),
        [
            (b"x\n", "damaged lines"),
            (b"1\n\n", "damaged lines"),
            (b"\0\n", "damaged lines"),
            (b'{"a\n', "damaged lines"),
            (b"{}\n", "more records"),
            (codecs.BOM_UTF8 + b"\n", "more records"),
            (b'{"type":7}\n', "more records"),
            (b"{}", "more records"),
        ],
        ids=ascii,
    )
    def test_a_million_useless_records_end_the_file(self, chat, find, skipped, lines_read, junk, cause):
        transcript = chat("an aardvark first").raw(junk * 1_000_000)
        self.compress(transcript)
        assert find("aardvark") == [transcript.id]
        assert len(lines_read) < 5000
        assert [cause in file["reason"] for file in skipped()["files"]] == [True]

    def test_a_decompression_bomb_is_not_unpacked(self, chat, find, skipped, lines_read, monkeypatch):
        monkeypatch.setattr("index.transcripts.files._UNPACKED_BYTES_OF_ANY_FILE", 1_000_000)
        transcript = chat("an aardvark first").raw((b'{"pad":"' + b"a" * 100_000 + b'"}\n') * 500)
        self.compress(transcript)
        assert find("aardvark") == [transcript.id]
        assert sum(lines_read) < 20_000_000
        assert ["unpacks to over" in file["reason"] for file in skipped()["files"]] == [True]

    def test_any_number_of_records_may_lose_a_field(self, session, find, lines_read):
        transcript = session()
        transcript.raw(changed(transcript.line("user", "go on"), cwd=7) * 2000).turn("a narwhal last")
        assert find("narwhal") == [transcript.id]


@pytest.mark.parametrize("continue_from", [0, 10**9], ids=["continued", "read again"])
def test_an_unfinished_line_is_read_once_it_is_completed(chat, find, skipped, monkeypatch, continue_from):
    monkeypatch.setattr("index.refresh.jobs.CONTINUE_FROM_BYTES", continue_from)
    transcript = chat("an aardvark first")
    line = transcript.line("user", "a walrus here")
    transcript.raw(line[:-30])
    assert (find("aardvark"), find("walrus")) == ([transcript.id], [])
    assert [lines["count"] for lines in skipped()["lines"]] == [1]
    transcript.raw(line[-30:])
    assert (find("walrus"), skipped()["lines"]) == ([transcript.id], [])


def image_line(transcript, prompt, size):
    image = {"type": "image", "source": {"type": "base64", "data": "DATA"}}
    return transcript.line("user", [image, {"type": "text", "text": prompt}]).replace(b"DATA", b"A" * size)


def test_a_prompt_beside_60_mb_of_image_is_found(session, find, cache):
    transcript = session()
    transcript.raw(image_line(transcript, "a walrus here", 60 * 2**20))
    assert find("walrus") == [transcript.id]
    assert sum(path.stat().st_size for path in cache.rglob("*")) < 100_000
    transcript.path.unlink()


@pytest.mark.parametrize("size", [10_000, 55_000])
def test_a_line_over_the_limit_is_passed_over(chat, typed, skipped, monkeypatch, size):
    monkeypatch.setattr("index.transcripts.json_lines.MAX_LINE_BYTES", 10_000)
    transcript = chat("an aardvark first")
    transcript.raw(image_line(transcript, "a walrus here", size)).turn("a narwhal last")
    assert typed(transcript) == ["an aardvark first", "a narwhal last"]
    assert [(lines["count"], "limit" in lines["reason"]) for lines in skipped()["lines"]] == [(1, True)]


def test_messages_repeated_by_compaction_count_once(chat, cli, typed):
    transcript = chat("continue").turn("continue")
    transcript.raw(transcript.path.read_bytes()).turn("a narwhal last")
    assert typed(transcript) == ["continue", "continue", "a narwhal last"]
    assert cli("stats", "tokens", "--json").json["total"] == 3 * 15


def test_the_name_and_the_middle_of_a_long_file_are_found(chat, search):
    transcript = chat("an aardvark first").named("early-name")
    for number in range(400):
        transcript.turn("a walrus here" if number == 203 else f"step {number} " + "filler " * 100)
    assert [(result["name"], result["turns"]) for result in search("walrus")["results"]] == [("early-name", 401)]


class TestOddFiles:
    def test_a_linked_project_folder_is_read_once(self, home, chat, find, skipped):
        transcript = chat("a walrus here")
        elsewhere = transcript.path.parent.rename(home / "elsewhere")
        transcript.path.parent.symlink_to(elsewhere)
        transcript.path.parent.with_name("again").symlink_to(elsewhere)
        assert (find("walrus"), skipped()["duplicates"]) == ([transcript.id], 0)

    def test_a_loop_of_folders_ends(self, chat, find):
        transcript = chat("a walrus here")
        subagents = transcript.path.with_suffix("") / "subagents"
        subagents.mkdir(parents=True)
        (subagents / "loop").symlink_to(subagents)
        (subagents / "up").symlink_to(transcript.path.parent.parent)
        assert find("walrus") == [transcript.id]

    @pytest.mark.parametrize(
        "make",
        [os.mkfifo, lambda path: path.symlink_to(path), lambda path: path.symlink_to("nowhere")],
        ids=["FIFO", "link loop", "dangling link"],
    )
    def test_what_is_no_file_is_reported(self, chat, search, skipped, make):
        transcript = chat("a walrus here")
        make(odd := transcript.path.with_name("odd.jsonl"))
        found = search("walrus")
        assert len(found["results"]) == 1
        assert str(odd) in found["notes"][0]
        assert [file["path"] for file in skipped()["files"]] == [str(odd)]

    @pytest.mark.parametrize("content", [b"", b"\n", b"\0" * 5000, bytes(range(256)) * 20, b"\xff\xfe\x00"])
    def test_a_file_without_records_is_no_session(self, chat, session, find, content):
        transcript = chat("a walrus here")
        session().raw(content)
        assert find() == [transcript.id]

    def test_a_file_name_that_is_not_utf_8_spoils_nothing(self, chat, find):
        transcript = chat("a walrus here")
        transcript.path.with_name(os.fsdecode(b"\xff.jsonl")).write_bytes(b"{}\n")
        assert find("walrus") == [transcript.id]

    @pytest.mark.parametrize("code", [errno.EACCES, errno.EIO], ids=errno.errorcode.get)
    def test_an_unreadable_file_is_reported_and_read_once_it_can_be(self, chat, find, skipped, code):
        readable, unreadable = chat("a walrus here"), chat("a walrus there")
        real_open = os.open

        def refusing(path, *arguments, **options):
            if str(path) == str(unreadable.path):
                raise OSError(code, os.strerror(code))
            return real_open(path, *arguments, **options)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "open", refusing)
            assert find("walrus") == [readable.id]
            assert skipped()["files"] == [{"path": str(unreadable.path), "reason": os.strerror(code)}]
        if code == errno.EACCES:
            unreadable.path.chmod(0o600)
        assert sorted(find("walrus")) == sorted([readable.id, unreadable.id])

    @pytest.mark.parametrize("name", ["two words", 'it\'s "so"', "$(touch x) `y`", "-rf", "café 日本"])
    def test_an_odd_directory_is_kept_and_quoted(self, home, chat, search, name):
        (directory := home / name).mkdir()
        transcript = chat("a walrus here", directory=directory)
        [result] = search("walrus")["results"]
        assert result["directory"] == str(directory)
        assert shlex.split(result["resume_command"]) == [
            "cd",
            str(directory),
            "&&",
            "claude",
            "--resume",
            transcript.id,
        ]

    @pytest.mark.parametrize("directory", ["/work/two\nlines/shop", "C:\\Users\\dev\\shop", "\\\\server\\share\\shop"])
    def test_a_foreign_directory_is_kept_and_can_be_filtered_by(self, chat, search, directory):
        chat("a walrus here", directory=directory)
        chat("a walrus there", directory="/work/blog")
        assert [result["directory"] for result in search("walrus project:shop")["results"]] == [directory]
