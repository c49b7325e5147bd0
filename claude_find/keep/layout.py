"""Where kept copies are, and which files make up a session.

Stored format, version 1. A hash is the first 16 hex digits of a SHA-256; an id that is not just letters, digits and
dashes is hashed too. With a `v2` or later beside it, nothing is changed.

    kept/
      automatic                         empty; present while automatic keeping is on
      lock
      v1/
        <agent>/<hash of the home's path>/
          home.json                     {"format": 1, "agent", "home"}
          seen.json                     what automatic keeping can pass over; safe to delete
          <path in the home>.zst        the copy, with the original's mtime; see `packing`
        versions/<agent>/<id>/          never searched
          <file name>.<hash>.zst        an earlier or damaged copy
          <file name>.latest.zst        an original that became shorter or damaged, and so did not replace its copy
        forgotten/<agent>/<id>          empty
        pinned/<agent>/<id>             empty; the copy goes when the pin does
        incoming/                       files being written

Every run imports this module, so it imports nothing that writes copies.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from index.agents import AGENTS
from index.agents.base import SharedData
from index.fs import is_flag_set, replace_file
from index.hashes import path_sha256
from index.library import Home, Origin, Session
from index.transcripts.events import Source
from index.transcripts.files import COMPRESSED, Scan, names_in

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
        formats = [int(name[1:]) for name in names_in(self.folder, "v") if name[1:].isdecimal()]
        if max(formats, default=FORMAT) <= FORMAT:
            return None
        return (
            f"The copies in {self.folder} are in format {max(formats)}, from a later claude-find, and were left as "
            "they are. Upgrade claude-find to use them."
        )

    def mirror_of(self, agent: str, home: str) -> Home:
        return Home(agent, os.path.join(self.root, agent, _short_hash(home)), Origin("kept", kept_from=home))

    def mirrors(self, homes: list[Home]) -> list[Home]:
        """The mirrors that exist, to be indexed beside these homes."""
        if not os.path.isdir(self.root):
            return []
        mirrors = [self.mirror_of(home.agent, home.path) for home in homes if home.origin.is_live]
        return [mirror for mirror in mirrors if os.path.isdir(mirror.path)]

    def prompt_logs(self, homes: list[Home]) -> list[Home]:
        """The logs of prompts to be indexed beside these homes, without the sessions that were forgotten."""
        return [
            Home(home.agent, home.path, Origin("prompts", home.origin.machine), self._forgotten(home.agent))
            for home in homes
            if AGENTS[home.agent].prompt_log
        ]

    def _forgotten(self, agent: str) -> frozenset[str]:
        return frozenset(names_in(self.tombstones_of(agent)))

    def copy_of(self, session: Session) -> str:
        """Where the copy of its transcript is, or would be."""
        return path_in_mirror(self.mirror_of(session.agent, session.home_path), session.path) + COMPRESSED

    def has_copy(self, session: Session) -> bool:
        return os.path.isfile(self.copy_of(session))

    def versions_of(self, session: Session) -> str:
        """The folder for those versions of its files that are not in the mirror."""
        return os.path.join(self.root, "versions", session.agent, _as_file_name(session.id))

    def pin_mark_of(self, session: Session) -> str:
        """The file that says that it is kept only because it is pinned."""
        return os.path.join(self.root, "pinned", session.agent, _as_file_name(session.id))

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


def path_in_mirror(mirror: Home, original: str) -> str:
    """Where a file or folder of the mirrored home belongs in the mirror."""
    return mirror.path + original[len(mirror.original_path) :]


def _as_file_name(session_id: str) -> str:
    """An id comes from a transcript, so it could be anything, `../x` included."""
    is_plain = session_id.isascii() and session_id.replace("-", "").isalnum() and len(session_id) <= _LONGEST_PLAIN_ID
    return session_id if is_plain else _short_hash(session_id)


def _short_hash(text: str) -> str:
    return path_sha256(text)[:16]


class Family(Struct, frozen=True):
    """One transcript, with the subagent threads that share its home or mirror."""

    head: Session
    subagents: list[Session]

    @property
    def threads(self) -> list[Session]:
        return [*self.subagents, self.head]


def can_be_kept(agent: str) -> bool:
    return AGENTS[agent].retention_setting is not None


def families(threads: Iterable[Session]) -> list[Family]:
    """Duplicates included: which of them stands for the session can change when the agent deletes one."""
    heads = []
    children: dict[tuple[str, str], list[Session]] = defaultdict(list)
    for thread in threads:
        if parent := thread.subagent_of:
            children[thread.home.path, parent].append(thread)
        elif can_be_kept(thread.agent) and not thread.prompts_only and not thread.machine:
            heads.append(thread)
    return [Family(head, _descendants(head, children)) for head in heads]


def originals_of(family: Family) -> list[str]:
    """The transcript comes last, so that a copy of it means that the rest has been copied."""
    transcripts = [thread.source.path for thread in family.threads]
    companions = files_under(AGENTS[family.head.agent].companions(family.head.source))
    side_files = [stamp.path for thread in family.threads for stamp in thread.source.files]
    others = [path for path in dict.fromkeys([*companions, *side_files]) if path not in transcripts]
    return [path for path in others + transcripts if path.startswith(family.head.home_path + os.sep)]


def copies_of(family: Family, mirror: Home) -> list[str]:
    """Those that exist, the transcript's last. The family may have been read from the mirror or from its home."""
    transcripts = [_copy_path(thread.source.path, mirror) for thread in family.threads]
    companions = files_under(AGENTS[mirror.agent].companions(Source(transcripts[-1], ())))
    paths = [path for path in companions if path not in transcripts] + transcripts
    return [path for path in paths if path.startswith(mirror.path + os.sep) and os.path.isfile(path)]


def own_copies_of(family: Family, mirror: Home) -> list[str]:
    """Without those that another kept session needs too, such as the file that names a project's directory."""
    agent, copies = AGENTS[mirror.agent], copies_of(family, mirror)
    others = (source for source in agent.discover(mirror.path, SharedData(), Scan()) if source.path not in copies)
    shared = {path for source in others for path in agent.companions(source)} if copies else set()
    return [path for path in copies if path not in shared]


def files_under(paths: Iterable[str]) -> Iterator[str]:
    """Regular files only. Links inside a folder are not followed, since they can lead anywhere."""
    for path in paths:
        if os.path.isfile(path):
            yield path
        for folder, _, names in os.walk(path):
            files = (os.path.join(folder, name) for name in sorted(names))
            yield from (file for file in files if os.path.isfile(file) and not os.path.islink(file))


def _copy_path(path: str, mirror: Home) -> str:
    if path.startswith(mirror.path + os.sep) or not path.startswith(f"{mirror.original_path}{os.sep}"):
        return path
    return path_in_mirror(mirror, path) + COMPRESSED


def _descendants(head: Session, children: dict[tuple[str, str], list[Session]]) -> list[Session]:
    found = [head]
    for thread in found:
        found += [child for child in children.get((head.home.path, thread.id), ()) if child not in found]
    return found[1:]
