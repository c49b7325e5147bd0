"""Makes word_table.npy, the table of related words that ships with the package.

python -m index.query.make_word_table MODEL_FOLDER SOURCE_FOLDER…

The model is the one of search by meaning: all-MiniLM-L6-v2, by the Sentence Transformers project (Apache-2.0), in
Xenova's ONNX form. Its vocabulary gives the everyday words. The source folders give the technical ones, and nothing is
kept of them but single words. The shipped table was made from Python 3.11's standard library (PSF-2.0), npm with its
dependencies (Artistic-2.0 and others), and the packages of requirements.lock.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from index.query.word_table import PATH, RECORD
from index.semantic.model import Model
from index.text.terms import stems_of

_SUFFIXES = (".py", ".md", ".rst", ".txt", ".js", ".ts", ".html")
_WORD = "[a-z]{3,19}"
_TECHNICAL_FROM_FILES = 5
# Words that are this similar are as good as each other.
_FULL_COSINE = 0.7


def main(model_folder: str, *source_folders: str) -> None:
    technical = _by_stem(_technical_words(source_folders))
    vocabulary = json.loads(Path(model_folder, "tokenizer.json").read_bytes())["model"]["vocab"]
    words = _by_stem(word for word in vocabulary if re.fullmatch(_WORD, word)) | technical
    stems, model = sorted(words), Model(model_folder)
    vectors = np.array([model.embed(words[stem]) for stem in stems])
    # Single words share a large common direction, which says nothing.
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    targets = np.flatnonzero([stem in technical for stem in stems])
    table = np.zeros(len(stems), RECORD)
    table["stem"] = stems
    for place, similarities in enumerate(vectors @ vectors[targets].T):
        cosines = np.where(targets == place, -1, similarities)
        nearest = np.argsort(-cosines, kind="stable")[: table["related"].shape[1]]
        table["related"][place] = targets[nearest]
        table["percent"][place] = np.rint(100 * np.clip(cosines[nearest] / _FULL_COSINE, 0, 1))
    np.save(PATH, table)
    print(f"{len(stems):,} stems, {len(targets):,} of them technical")


def _technical_words(folders: Iterable[str]) -> list[str]:
    """Commonest first."""
    files: Counter[str] = Counter()
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*")):
        if path.suffix in _SUFFIXES and path.is_file():
            # Identifiers stay out: camelCase has a later capital, and snake_case is one token.
            tokens = set(re.findall(r"\w+", path.read_text(errors="replace")))
            files.update({token.lower() for token in tokens if re.fullmatch(_WORD, token[0].lower() + token[1:])})
    return [
        word for word in sorted(files, key=lambda word: (-files[word], word)) if files[word] >= _TECHNICAL_FROM_FILES
    ]


def _by_stem(words: Iterable[str]) -> dict[str, str]:
    """The first word with each stem."""
    return {stems[0]: word for word in reversed(list(words)) if (stems := stems_of(word))}


if __name__ == "__main__":
    main(*sys.argv[1:])
