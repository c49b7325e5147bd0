"""Threads' names, which Codex keeps apart from the rollouts."""

from index.agents.codex.records import Payload
from index.transcripts.events import Reading
from index.transcripts.files import stamp_of
from index.transcripts.json_lines import read_lines
from index.transcripts.sqlite import open_database, text_columns


def names_in_log(path: str) -> dict[str, str]:
    stamp = stamp_of(path)
    namings = read_lines(stamp.path, Payload, Reading()) if stamp else ()
    return {naming.id: naming.thread_name.strip() for naming in namings if naming.id and naming.thread_name is not None}


def names_in_database(path: str) -> dict[str, str]:
    names = {}
    with open_database(path, ["threads"]) as database:
        columns = text_columns(database, "threads", "id", "name", "title", "first_user_message")
        for thread_id, name, title, first_prompt in database.execute(f"SELECT {columns} FROM threads"):
            # A title starts out as the first prompt, and differs from it only after a rename.
            if name := (name or (title if title.strip() != first_prompt.strip() else "")).strip():
                names[thread_id] = name
    return names
