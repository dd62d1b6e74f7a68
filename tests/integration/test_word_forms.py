"""A word is found in its other forms, in languages besides English."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.index.analysis import terms
from indexer.index.folding import composed, folded
from indexer.index.languages import languages_of
from logs.store import Store
from recall.service.caller import Caller
from recall.service.search import search
from recall.service.search_arguments import SearchArguments

# Each text, and a query in a form that the text lacks.
FORMS = {
    "Мы отложили миграцию.": "миграция",
    "Выбрали тёмную тему.": "темный",
    "Βρήκαμε δύο σφάλματα.": "σφάλμα",
    "تم حفظ البيانات": "بيانات",
    "दो त्रुटियाँ मिलीं": "त्रुटि",
    "Wir haben die Verbindungen geprüft.": "Verbindung",
    "Las pruebas fallaron ayer.": "fallar",
    "Les réseaux sont lents.": "réseau",
    "Abbiamo rimosso gli utenti.": "utente",
    "As conexões caíram.": "conexão",
    "De bestellingen zijn niet opgeslagen.": "bestelling",
    "Nie ma dostępu do serwerów.": "serwer",
    "Dosyaları sildik ve bitti.": "dosya",
}


def test_a_query_finds_other_forms_of_its_words(home):
    # The exact form is known too, so that the guess at a misspelling cannot be what finds the other.
    for text, query in FORMS.items():
        home.transcript().prompt(text)
        home.transcript().prompt(query)
    home.transcript().prompt("we serve the files").prompt("the server is down")
    home.run("add", "Das ist nur Text. " * 300 + "Die Rechnungen fehlen. " + "Das ist nur Text. " * 300)
    home.run("index")
    caller = Caller(Store(home.store), str(home.project))

    def find(query, **options):
        return [hit.content for hit in search(caller, SearchArguments(query, **options)).results]

    for text, query in FORMS.items():
        assert set(find(query)) == {text, query}
    assert find("server") == ["the server is down"]
    assert find('"दो त्रुटियाँ"') == ["दो त्रुटियाँ मिलीं"]
    assert "Rechnungen" in find("Rechnungs", max_tokens=50)[0]


@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("the workers die when the café in Las Vegas is full", []),
        ("en = load(path) " + "x += 1 " * 20, []),
        ("$ ls -la src && git status", []),
        ("Warum ist das nicht grün? It says that the file was not found and this is fatal", ["german"]),
        ("Änderungen übernommen, Größe geprüft und fertig", ["german"]),
    ],
)
def test_the_language_of_a_text(text, languages):
    assert languages_of(text, text.split()) == languages


@given(st.lists(st.sampled_from(["é", "한", "が", "й", "a", " ", "ệ"]), min_size=150, max_size=400).map("".join))
def test_long_decomposed_text_reads_as_the_composed_text(text):
    decomposed = unicodedata.normalize("NFD", text)
    assert composed(decomposed) == text
    assert folded(decomposed) == text.replace("é", "e").replace("ệ", "e")
    assert terms(decomposed) == terms(text)
