"""Reading the tantivy index: which documents hold a term and how often, and their text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import tantivy
from tantivy import Occur, Query

from index.store.documents import Ledger, unpack
from index.store.schema import document_key, translating_errors
from index.store.session_index import CacheDamaged
from index.transcripts.events import Role

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Stored = TypeVar("Stored")

_K1, _B = 1.2, 0.75  # tantivy's fixed BM25 parameters
# Single-precision scores tell counts apart up to several hundred, and BM25 has saturated long before.
MAX_COUNT = 200


class FullText:
    """A snapshot to search. Any method raises `CacheDamaged` if the files turn out to be damaged."""

    def __init__(self, index: tantivy.Index) -> None:
        with translating_errors(CacheDamaged):
            index.config_reader("manual")
            self._schema = index.schema
            self._searcher = index.searcher()
            self._size = self._searcher.num_docs

    def term_counts(self, field: str, stem: str) -> "tuple[list[int], NDArray[np.float64]]":
        """The keys of the documents with this stem in this field, and how often it is in each.

        Tantivy does not hand out counts, and its scores also reflect documents that are deleted but not yet merged
        away, so by them a refreshed index would rank unlike a rebuilt one. But a JSON field has no length norm, so each
        score is `ceiling * count / (count + saturation)` with the same two constants, and can be solved for the count.
        """
        import numpy as np

        with translating_errors(CacheDamaged):
            query = Query.term_query(self._schema, f"stems.{field}", stem, index_option="freq")
            hits = self._hits(query, self._searcher.doc_freq(f"stems.{field}", stem))
            if not hits:
                return [], np.zeros(0)
            scores, addresses = zip(*hits, strict=True)
            boost, idf, tf = msgspec.json.decode(query.explain(self._searcher, addresses[0]).to_json())["details"]
            keys: list[Any] = self._searcher.fast_field_values("key", list(addresses))
        length, average_length = (detail["value"] for detail in tf["details"][-2:])
        saturation = _K1 * (1 - _B + _B * length / average_length)
        fraction = np.array(scores) / (boost["value"] * idf["value"])
        return keys, np.minimum(np.rint(saturation * fraction / np.maximum(1 - fraction, 1e-9)), MAX_COUNT)

    def with_nearby(self, fields: Iterable[str], stems: Sequence[str], slop: int) -> list[int]:
        """The documents where these stems, at least two, follow each other within `slop` places."""
        phrases = [Query.phrase_query(self._schema, f"stems.{field}", list(stems), slop) for field in fields]
        return self._matching(Occur.Should, phrases)

    def with_any_stem(self, fields: Iterable[str], stems: Sequence[str]) -> list[int]:
        terms = [Query.term_query(self._schema, f"stems.{field}", stem, "basic") for field in fields for stem in stems]
        return self._matching(Occur.Should, terms)

    def with_all_forms(self, forms: Iterable[str]) -> list[int]:
        return self._matching(Occur.Must, [self._form_query(form) for form in forms])

    def with_any_form(self, forms: Iterable[str]) -> list[int]:
        return self._matching(Occur.Should, [self._form_query(form) for form in forms])

    def has_form(self, form: str) -> bool:
        with translating_errors(CacheDamaged):
            return self._searcher.doc_freq("exact", form) > 0

    def forms_starting(self, prefix: str) -> list[str]:
        """The unstemmed words and tokens with this prefix. Some may be of deleted documents."""
        with translating_errors(CacheDamaged):
            return [form for form, _ in self._searcher.terms_with_prefix("exact", prefix)]

    def talk(self, number: int, row: int) -> list[tuple[Role, str]]:
        return self._stored(number, row, "talk", list[tuple[Role, str]]) or []

    def tool_text(self, number: int, row: int) -> str:
        return self._stored(number, row, "tool", str) or ""

    def ledger(self, number: int, row: int) -> Ledger:
        return self._stored(number, row, "ledger", Ledger) or Ledger()

    def stored_bytes(self, number: int, row: int, field: str) -> bytes:
        with translating_errors(CacheDamaged):
            hits = self._hits(Query.term_query(self._schema, "key", document_key(number, row)), 1)
            return (self._searcher.doc(hits[0][1]).get_first(field) if hits else None) or b""

    def _stored(self, number: int, row: int, field: str, shape: type[Stored]) -> Stored | None:
        data = self.stored_bytes(number, row, field)
        return unpack(data, shape) if data else None

    def _form_query(self, form: str) -> Query:
        return Query.term_query(self._schema, "exact", form, index_option="basic")

    def _matching(self, occur: Occur, queries: list[Query]) -> list[int]:
        if not queries:
            return []
        with translating_errors(CacheDamaged):
            query = Query.boolean_query([(occur, query) for query in queries])
            # Ordered by key, each hit comes with its key, which saves looking that up.
            found = self._searcher.search(query, max(self._size, 1), count=False, order_by_field="key")
            return [key for key, _ in found.hits]

    def _hits(self, query: Query, limit: int) -> list[tuple[Any, tantivy.DocAddress]]:
        return self._searcher.search(query, limit, count=False).hits if limit else []
