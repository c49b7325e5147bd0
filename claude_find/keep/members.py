"""The files that make up a session, in its home and in the mirror."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from claude_find.keep.layout import place_in
from index.agents import AGENTS
from index.agents.base import SharedData
from index.refresh.homes import Home
from index.sessions.catalog import Session
from index.store.session_index import Entry
from index.transcripts.events import Source
from index.transcripts.files import COMPRESSED, Scan


class Family(NamedTuple):
    """One transcript, with the subagent threads that share its home or mirror."""

    head: Session
    subagents: list[Entry]

    @property
    def entries(self) -> list[Entry]:
        return [*self.subagents, self.head.entry]


def can_be_kept(agent: str) -> bool:
    return AGENTS[agent].retention_setting is not None


def families(threads: Iterable[Session]) -> list[Family]:
    """Duplicates included: which of them stands for the session can change when the agent deletes one."""
    heads = []
    children: dict[tuple[str, str], list[Session]] = defaultdict(list)
    for thread in threads:
        if parent := thread.entry.thread.subagent_of:
            children[thread.home.path, parent].append(thread)
        elif can_be_kept(thread.agent):
            heads.append(thread)
    return [Family(head, _descendants(head, children)) for head in heads]


def originals_of(family: Family) -> list[str]:
    """The transcript comes last, so that a copy of it means that the rest has been copied."""
    transcripts = [entry.source.path for entry in family.entries]
    companions = files_under(AGENTS[family.head.agent].companions(family.head.entry.source))
    side_files = [stamp.path for entry in family.entries for stamp in entry.source.files]
    others = [path for path in dict.fromkeys([*companions, *side_files]) if path not in transcripts]
    return [path for path in others + transcripts if path.startswith(family.head.home_path + os.sep)]


def copies_of(family: Family, mirror: Home) -> list[str]:
    """Those that exist, the transcript's last. The family may have been read from the mirror or from its home."""
    transcripts = [_copy_path(entry.source.path, mirror) for entry in family.entries]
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
    if path.startswith(mirror.path + os.sep) or not path.startswith(f"{mirror.mirrors}{os.sep}"):
        return path
    return place_in(mirror, path) + COMPRESSED


def _descendants(head: Session, children: dict[tuple[str, str], list[Session]]) -> list[Entry]:
    found = [head]
    for thread in found:
        found += [child for child in children.get((head.home.path, thread.id), ()) if child not in found]
    return [thread.entry for thread in found[1:]]
