"""Where an excerpt is, and where it ends."""

from datetime import datetime, timedelta

import pytest

from tests.support.transcripts import START


@pytest.fixture
def transcript(chat):
    transcript = chat("set up the walrus").turn("now shrink the video", "Use the narwhal preset.")
    transcript.tool(
        "Bash", {"command": "ffmpeg -i in.mov \\\n  -crf 28 out.mp4", "description": "Run ffmpeg"}, "ffmpeg done"
    )
    return transcript.tool("Bash", {"command": "cd out\ndu -sh pelican"}, "heron").tool("Grep", {"pattern": "egret"})


@pytest.mark.parametrize(
    ("query", "text", "turn", "seconds"),
    [
        ("walrus", "set up the walrus", 1, 1),
        ("", "set up the walrus", 1, 1),
        ("narwhal", "Use the narwhal preset.", 2, 4),
        ("ffmpeg", "ffmpeg -i in.mov -crf 28 out.mp4", 2, 5),
        ("pelican", "cd out ↵ du -sh pelican", 2, 7),
        ("heron", "heron", 2, 8),
    ],
)
def test_an_excerpt_is_one_message_with_its_turn_and_time(transcript, search, query, text, turn, seconds):
    first = search(query)["results"][0]["excerpts"][0]
    assert (first["text"], first["turn"]) == (text, turn)
    assert datetime.fromisoformat(first["time"]) == START + timedelta(seconds=seconds)


def test_print_shows_the_place(transcript, cli):
    when = START.astimezone().strftime("%Y-%m-%d %H:%M")
    assert f"turn 2, {when} · ran: ffmpeg -i" in cli("search", "--no-llm", "--print", "ffmpeg").out
