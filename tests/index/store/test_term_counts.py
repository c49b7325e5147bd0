"""`FullText.term_counts` solves tantivy's scores for the counts, so an upgrade of tantivy can break it."""

from index.store.documents import ASSISTANT, USER, Piece, passage_document
from index.store.fulltext import MAX_COUNT, FullText, TextWriter, create_index, document_key


def test_counts_are_exact_whatever_the_lengths_and_the_deleted_documents():
    index, counts = create_index(None), range(1, MAX_COUNT + 1)
    writer = TextWriter(index)
    for count in [*counts, 5000]:
        talk = [Piece("user", "pelican " * count + "filler " * (count * 37 % 500)), Piece("assistant", "pelican heron")]
        writer.add(count, [passage_document(1, talk, [])])
    writer.commit()
    writer.drop_thread(7)
    writer.commit()
    writer.close()
    text = FullText(index)

    expected = {document_key(count, 1): min(count, MAX_COUNT) for count in [*counts, 5000] if count != 7}
    assert dict(zip(*text.term_counts(USER, "pelican"), strict=True)) == expected
    assert dict(zip(*text.term_counts(ASSISTANT, "pelican"), strict=True)) == dict.fromkeys(expected, 1)
    assert dict(zip(*text.term_counts(USER, "heron"), strict=True)) == {}
