"""Queries that ask for a file, by its name or by its kind."""

import re
from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct

from index.text.terms import STOP_WORDS, stem_text, stems_in

_DOCUMENTS = (".md", ".mdx", ".rst", ".txt", ".adoc")
_SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".ts", ".rb", ".ps1")
# These name a kind of file by themselves.
_KINDS = {
    "markdown": (".md", ".mdx"),
    "md": (".md", ".mdx"),
    "doc": _DOCUMENTS,
    "document": _DOCUMENTS,
    "script": _SCRIPTS,
    "csv": (".csv",),
    "notebook": (".ipynb",),
    "spreadsheet": (".csv", ".tsv", ".xlsx"),
}
# These, and any extension, do so before "file" or "script".
_LANGUAGES = {
    "python": (".py",),
    "shell": (".sh", ".bash", ".zsh"),
    "bash": (".sh", ".bash"),
    "javascript": (".js", ".jsx", ".mjs"),
    "typescript": (".ts", ".tsx"),
    "rust": (".rs",),
    "ruby": (".rb",),
    "terraform": (".tf",),
    "text": (".txt",),
    "yaml": (".yaml", ".yml"),
    "yml": (".yaml", ".yml"),
    "config": (".toml", ".yaml", ".yml", ".json", ".ini", ".conf", ".cfg"),
}
_EXTENSIONS = "c cpp cs css csv go h html ini java js json jsx kt php py rb rs sh sql svg swift tf toml ts tsx txt xml"
_FILE_WORDS = ("file", "files", "script", "scripts")
WRITING_WORDS = frozenset(("wrote", "write", "written", "made", "created", "saved", "generated"))
_SHORT_QUERY_TOKENS = 4
_MAX_SHOWN = 8
_MAX_GUESSED = 3


class WantedFiles(Struct):
    """By default, none."""

    names: list[str] = []
    """Tokens that could be a file's whole name."""
    endings: tuple[str, ...] = ()
    """Of the kind asked for. The empty ending stands for any file."""
    stems: set[str] = set()
    kind_words: set[str] = set()
    """The words that said which kind, and which the session need not contain."""

    @property
    def is_explicit(self) -> bool:
        """Whether the query plainly asks for a file, and does not merely share a word with one."""
        return bool(self.endings) or self.names_a_file

    @property
    def names_a_file(self) -> bool:
        return any(re.search(r"\.[a-z]\w{0,5}$", name) for name in self.names)

    @property
    def is_the_subject(self) -> bool:
        """As in "the doc about the rollout", and unlike "fix the typos in the docs and release"."""
        if not WRITING_WORDS.isdisjoint(self.names):
            return self.is_explicit
        if not any(self.endings):  # "file upload bug", "package.json heap"
            return self.names_a_file and len(self.names) == 1
        return len(self.names) <= _SHORT_QUERY_TOKENS or self.names[0] in self.kind_words

    def among(self, paths: Iterable[str]) -> list[str]:
        """The files named, and those of the kind that have the query's words in their path."""
        named, of_kind, phrase = [], [], f" {' '.join(self.names)} "
        for path in paths:
            *folders, name = path.replace("\\", "/").split("/")
            lowered = name.lower()
            if " " in name and f" {_without_stop_words(lowered)} " in phrase:
                named.append((False, path))
            elif lowered in self.names or lowered.rpartition(".")[0] in self.names:
                named.append((lowered not in self.names, path))
            elif self.endings and lowered.endswith(self.endings):
                place = f"{' '.join(folders[-1:])} {name.rpartition('.')[0] or name}"
                of_kind.append((-len(self.stems.intersection(stems_in(place))), path))
        wanted = [path for is_loose, path in sorted(named) if not is_loose or path.lower().endswith(self.endings or "")]
        return (wanted + [path for shared, path in sorted(of_kind) if shared])[:_MAX_SHOWN]

    def guesses_among(self, paths: Iterable[str]) -> list[str]:
        """The first few of the kind, whatever they are called."""
        return [path for path in paths if any(self.endings) and path.lower().endswith(self.endings)][:_MAX_GUESSED]


def _without_stop_words(name: str) -> str:
    return " ".join(word for word in name.split() if word not in STOP_WORDS)


def wanted_files(tokens: list[str]) -> WantedFiles:
    """`tokens` are the query's, in lower case and in order."""
    known = _LANGUAGES | {extension: (f".{extension}",) for extension in _EXTENSIONS.split()}
    endings = [e for kind, noun in pairwise(tokens) if noun in _FILE_WORDS for e in known.get(kind.lstrip("."), ())]
    endings = endings or [ending for token in tokens for ending in _KINDS.get(token.lstrip("."), ())]
    if not endings and "file" in tokens:
        endings = [""]
    kind_words = {word for word in tokens if endings and (word in _FILE_WORDS or word in _KINDS or word in known)}
    topic = " ".join(token for token in tokens if token not in _FILE_WORDS)
    return WantedFiles(tokens, tuple(endings), set(stem_text(topic.encode()).split()), kind_words)
