"""What `setup` did that cannot be told from the result, so that `--remove` undoes that and no more.

Without its receipt an edit can still be removed, but an empty file or folder may stay behind.
"""

import hashlib
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from claude_find.folders import data_folder
from claude_find.setup import files
from index.fs import make_private_folder


class Undo(Struct):
    """The way back from one exact text. It holds only the few characters that were replaced, never the settings."""

    sha256: str
    start: int
    end: int
    replaced: bytes

    @classmethod
    def of(cls, old: str, new: str) -> "Undo":
        head = _shared_length(old, new)
        tail = _shared_length(old[head:][::-1], new[head:][::-1])
        return cls(_sha256(new), head, len(new) - tail, files.encode(old[head : len(old) - tail]))

    def original(self, text: str) -> str | None:
        """None if the text has been changed since."""
        if _sha256(text) != self.sha256:
            return None
        return text[: self.start] + self.replaced.decode(errors="surrogateescape") + text[self.end :]


class Receipt(Struct):
    created_file: bool = False
    created_folders: list[str] = []
    undo: Undo | None = None


class Receipts:
    """The receipts by file, kept in the data folder for as long as anything is installed."""

    def __init__(self) -> None:
        folder = Path(os.path.realpath(data_folder()))
        self._path, fallback = folder / "setup.json", folder / "claude-find-setup.json"
        self._by_file = _read_receipts(self._path)
        if fallback.exists() or (os.path.lexists(self._path) and not self._by_file):  # That name is the person's.
            self._path, self._by_file = fallback, _read_receipts(fallback)

    def of(self, path: Path) -> Receipt:
        return self._by_file.get(str(path), Receipt())

    def issue(self, path: Path, undo: Undo) -> None:
        """To be called before the file is written."""
        self._by_file[str(path)] = Receipt(not path.exists(), self._folders_of_ours(path), undo)
        self._by_file[str(self._path)] = Receipt(True, self._folders_of_ours(self._path))
        make_private_folder(str(self._path.parent))
        self._save()

    def settle(self, path: Path) -> None:
        """Forgets the file, and deletes the folders that were made for it if they are empty."""
        if not (receipt := self._by_file.pop(str(path), None)):
            return
        folders = receipt.created_folders
        if self._by_file.keys() - {str(self._path)}:
            self._save()
        else:
            self._path.unlink(missing_ok=True)
            folders = folders + self.of(self._path).created_folders
        files.remove_empty_folders(folders)

    def _folders_of_ours(self, path: Path) -> list[str]:
        # A folder made for an earlier file counts too, so that it goes with whichever of the two is removed last.
        made_earlier = {folder for receipt in self._by_file.values() for folder in receipt.created_folders}
        return [str(folder) for folder in path.parents if str(folder) in made_earlier or not folder.exists()]

    def _save(self) -> None:
        files.replace(self._path, files.read(self._path), msgspec.json.encode(self._by_file).decode(), 0o600)


def _read_receipts(path: Path) -> dict[str, Receipt]:
    """Empty unless we wrote the file, in which case it holds a receipt for itself."""
    try:
        receipts = msgspec.json.decode(path.read_bytes(), type=dict[str, Receipt])
    except (OSError, ValueError):
        return {}
    is_ours = any(file.endswith(path.name) and receipt.created_file for file, receipt in receipts.items())
    return receipts if is_ours else {}


def _shared_length(one: str, other: str) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _sha256(text: str) -> str:
    return hashlib.sha256(files.encode(text)).hexdigest()
