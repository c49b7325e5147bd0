import pytest

from index.text.languages import languages_of


@pytest.mark.parametrize(
    ("said", "query", "form"),
    [
        ("Запрос тормозит из-за проблем с индексами", "индекс", "индексами"),
        ("Падает с ошибкой при запуске", "ошибка", "ошибкой"),
        ("Οι χρήστες δεν συνδέονται", "χρήστης", "χρήστες"),
        ("مشكلة في الطلبات", "طلب", "الطلبات"),
        ("Die Rechnungen werden doppelt verschickt", "Rechnung", "Rechnungen"),
        ("Revisa las configuraciones del servidor", "configuración", "configuraciones"),
        ("As migrações não funcionam", "migração", "migrações"),
        ("Les journaux ne sont pas écrits", "journal", "journaux"),
        ("Le fatture non vengono inviate", "fattura", "fatture"),
        ("De bestellingen worden niet opgeslagen", "bestelling", "bestellingen"),
        ("Faturaları neden göndermiyor", "fatura", "Faturaları"),
    ],
)
def test_a_word_finds_its_other_forms(chat, search, said, query, form):
    inflected, exact = chat(said), chat(f"What does {query} mean in this file?")
    chat("Fix the footer")
    results = {result["session_id"]: result for result in search(query)["results"]}
    assert results.keys() == {inflected.id, exact.id}
    assert any(form in excerpt["text"] for excerpt in results[inflected.id]["excerpts"])


def test_another_language_s_stemmer_is_not_applied_to_english_sessions(chat, find):
    chat("Die Rechnungen werden doppelt verschickt")
    chat("Why is the server so slow?")
    served = chat("What do we serve on this port?")
    assert find("serve") == [served.id]


def test_english_that_shares_a_few_stop_words_with_another_language_stays_english():
    reply = "Mirror refs between remotes, no local checkout. Captures the one thing that matters, if you want more over"
    assert languages_of("C", [reply, "Done: de-duplicated, committed en masse."]) == ()
