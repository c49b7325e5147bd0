"""Long output and long pastes that a client saved beside the transcript."""

import pytest

from index.agents import AGENTS
from index.transcripts.side_files import END_BYTES, saved_output, saved_text
from index.zstd import zstd
from tests.support import readers


@pytest.mark.parametrize(
    ("agent", "transcript", "saved", "notice"),
    [
        ("claude", "projects/p/id/subagents/a.jsonl", "projects/p/id/tool-results/b1.txt", "Full output saved to: {}"),
        ("opencode", "opencode.db", "tool-output/tool_c1", "Full output saved to: {}\nUse Grep"),
        ("cursor", "projects/p/agent-transcripts/i/i.jsonl", "projects/p/agent-tools/a.txt", "written to: {} (2 KB)"),
        ("droid", "sessions/p/i.jsonl", "artifacts/tool-outputs/a.log", "[Full command output saved to: {} (4KB)]"),
        ("gemini", "tmp/p/chats/s.jsonl", "tmp/p/tool-outputs/session-1/a_1.txt", "For full output see: {}"),
        ("qwen", "projects/p/chats/i.jsonl", f"tmp/{'a1' * 32}/run_shell_command_8a.output", "has been saved to: {}"),
        ("qwen", "projects/p/chats/i.jsonl", f"tmp/{'a1' * 32}/tool-results/call_1.txt", "Full output saved to: {}"),
        ("kimi", "s/agents/main/wire.jsonl", "s/agents/main/tasks/bash-95wm/output.log", "output_path: {}\nnext_step"),
        ("kimi", "s/agents/main/wire.jsonl", "s/agents/main/tool-results/Grep-call_1.txt", "output_path: {}"),
    ],
)
@pytest.mark.parametrize("old_home", ["/Users/pat/.agent/", "C:\\Users\\Pat Lee\\.agent\\"])
def test_output_is_found_in_a_home_that_has_moved(home, agent, transcript, saved, notice, old_home):
    (path := home / ".agent" / saved).parent.mkdir(parents=True)
    path.write_text("the last line")
    text = "preview\n" * 500 + notice.format(old_home + saved.replace("/", old_home[-1]))
    assert saved_output(text, AGENTS[agent].tools.output_folder, str(home / ".agent" / transcript)) == "the last line"


def test_a_transcript_cannot_name_a_file_outside_its_home(home):
    (secret := home / "tool-results" / "secret.txt").parent.mkdir()
    secret.write_text("secret")
    (link := home / ".claude" / "id" / "tool-results" / "link.txt").parent.mkdir(parents=True)
    link.symlink_to(secret)
    names = [str(secret), str(link), "x/../tool-results/secret.txt", "id/tool-results/../../../tool-results/secret.txt"]
    assert {saved_text(name, "tool-results", str(home / ".claude" / "s.jsonl")) for name in names} == {""}


@pytest.mark.parametrize("suffix", ["", ".zst"])
def test_a_huge_output_gives_its_two_ends(home, suffix):
    data = b"first\n" + b"filler\n" * END_BYTES + b"last\n"
    (path := home / "h" / "tool-results" / f"a.txt{suffix}").parent.mkdir(parents=True)
    path.write_bytes(zstd.compress(data) if suffix else data)
    text = saved_text("/h/tool-results/a.txt", "tool-results", str(home / "h" / "s.jsonl"))
    assert (set(text.split()), len(text) < 2.01 * END_BYTES) == ({"first", "filler", "...", "last"}, True)


def test_claudes_longer_copy_stands_in_for_a_file_that_is_gone(session, find):
    preview = "<persisted-output>\nFull output saved to: /x/tool-results/a.txt\n\nPreview (first 2KB):\nstart"
    result = [{"type": "tool_result", "tool_use_id": "a", "content": preview}]
    chat = session().turn("build").user(result, toolUseResult={"stdout": "start\nerror: walrus"})
    assert find("walrus") == [chat.id]


def test_copilots_paste_is_part_of_the_prompt(home):
    (paste := home / ".copilot" / "session-state" / "id" / "files" / "paste-1.txt").parent.mkdir(parents=True)
    paste.write_text("a walrus")
    prompt = {"type": "user.message", "data": {"content": f'Why? <pasted_content file="{paste}" lines="1" />'}}
    assert readers.read_records(AGENTS["copilot"], paste.parent.parent / "events.jsonl", [prompt]).typed() == [
        "Why? a walrus"
    ]
