"""Where kept copies are. Every run looks here, so this module stays light."""

import os

from index.reading.files import COMPRESSED
from index.sessions.catalog import Session
from index.store.homes import Home


class Archive:
    """Each kept home is mirrored file for file, compressed, so that the agent's own reader can read the copies."""

    def __init__(self, data_folder: str) -> None:
        self.folder = os.path.join(data_folder, "kept")
        self.exists = os.path.isdir(self.folder)

    @property
    def is_automatic(self) -> bool:
        return os.path.exists(os.path.join(self.folder, "automatic"))

    def mirror_of(self, agent: str, home: str) -> Home:
        from hashlib import sha256

        name = sha256(os.fsencode(home)).hexdigest()[:16]
        return Home(agent, os.path.join(self.folder, "v1", agent, name), mirrors=home)

    def mirrors(self, homes: list[Home]) -> list[Home]:
        """The mirrors that exist, to be indexed beside these homes."""
        mirrors = [self.mirror_of(home.agent, home.path) for home in homes] if self.exists else []
        return [mirror for mirror in mirrors if os.path.isdir(mirror.path)]

    def has_copy(self, session: Session) -> bool:
        if not self.exists:
            return False
        mirror = self.mirror_of(session.agent, session.home_path)
        return os.path.isfile(mirror.path + session.path[len(session.home_path) :] + COMPRESSED)
