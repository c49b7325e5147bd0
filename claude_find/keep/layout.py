"""Where kept copies are. Every run looks here, so this module stays light. docs/keeping.md describes the format."""

import contextlib
import os

from index.fs import is_flag_set, replace_file
from index.hashes import path_sha256
from index.refresh.homes import Home
from index.sessions.catalog import Session
from index.transcripts.files import COMPRESSED, names_in

FORMAT = 1
LABEL_FILE = "home.json"
SEEN_FILE = "seen.json"
_LONGEST_PLAIN_ID = 100


class Archive:
    """Each kept home is mirrored file for file, compressed, so that the agent's own reader can read the copies."""

    def __init__(self, data_folder: str) -> None:
        self.folder = os.path.join(data_folder, "kept")
        self.root = os.path.join(self.folder, f"v{FORMAT}")
        self.switch = os.path.join(self.folder, "automatic")
        self.staging = os.path.join(self.root, "incoming")

    @property
    def is_switched_on(self) -> bool:
        return is_flag_set(self.switch)

    @property
    def refusal(self) -> str | None:
        """Why nothing here may be changed, if so."""
        formats = [int(name[1:]) for name in names_in(self.folder, "v", "") if name[1:].isdecimal()]
        if max(formats, default=FORMAT) <= FORMAT:
            return None
        return (
            f"The copies in {self.folder} are in format {max(formats)}, from a later claude-find, and were left as "
            "they are. Upgrade claude-find to use them."
        )

    def mirror_of(self, agent: str, home: str) -> Home:
        return Home(agent, os.path.join(self.root, agent, _short_hash(home)), mirrors=home)

    def mirrors(self, homes: list[Home]) -> list[Home]:
        """The mirrors that exist, to be indexed beside these homes."""
        mirrors = [self.mirror_of(home.agent, home.path) for home in homes] if os.path.isdir(self.root) else []
        return [mirror for mirror in mirrors if os.path.isdir(mirror.path)]

    def copy_of(self, session: Session) -> str:
        """Where the copy of its transcript is, or would be."""
        return place_in(self.mirror_of(session.agent, session.home_path), session.path) + COMPRESSED

    def has_copy(self, session: Session) -> bool:
        return os.path.isfile(self.copy_of(session))

    def versions_of(self, session: Session) -> str:
        """The folder for those versions of its files that are not in the mirror."""
        return os.path.join(self.root, "versions", session.agent, _as_file_name(session.id))

    def tombstones_of(self, agent: str) -> str:
        return os.path.join(self.root, "forgotten", agent)

    def tombstone_of(self, session: Session) -> str:
        """The file that says it was forgotten."""
        return os.path.join(self.tombstones_of(session.agent), _as_file_name(session.id))

    def is_forgotten(self, session: Session) -> bool:
        return os.path.exists(self.tombstone_of(session))

    def write(self, path: str, data: bytes) -> None:
        replace_file(path, data, durable=True, staging=self.staging)

    def remove(self, path: str) -> None:
        """Also removes the folders that this leaves empty, since their names reveal projects."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        with contextlib.suppress(OSError):
            while (path := os.path.dirname(path)).startswith(self.root + os.sep):
                os.rmdir(path)


def place_in(mirror: Home, original: str) -> str:
    """Where a file or folder of the mirrored home belongs in the mirror."""
    return mirror.path + original[len(mirror.mirrors or "") :]


def _as_file_name(session_id: str) -> str:
    """An id comes from a transcript, so it could be anything, `../x` included."""
    is_plain = session_id.isascii() and session_id.replace("-", "").isalnum() and len(session_id) <= _LONGEST_PLAIN_ID
    return session_id if is_plain else _short_hash(session_id)


def _short_hash(text: str) -> str:
    return path_sha256(text)[:16]
