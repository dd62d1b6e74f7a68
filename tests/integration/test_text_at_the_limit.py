"""Repetitive text at the size limit, where a quadratic step would take many minutes, is analysed in linear time."""

import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from indexer.consolidation import duplicates
from indexer.consolidation.duplicates import are_duplicates, keeps_facts
from indexer.consolidation.sentences import ParsedNote
from indexer.index.analysis import terms
from indexer.index.languages import language_terms
from logs import limits
from logs.db import mentions
from logs.privacy.redaction import Redactor
from recall.quoting import clip, sanitize
from recall.search.query import Query, plain_words
from recall.search.snippets import passage_in_bytes
from recall.service.relevance import query_for

# Marks of different combining classes, which normalisation must sort.
MARKS = ["\u0301", "\u0316", "\u0f73", "\u3099", "\u05b0"]
UNITS = st.lists(
    st.sampled_from([*MARKS, *"aA1é語я_./-:'`\"<#( \n", "\ufdfa", "in may ", "und "]), min_size=1, max_size=4
)


def repeated(unit, length):
    return ("a" + "".join(unit) * (length // len("".join(unit))))[:length]


@pytest.fixture
def bounded_normalisation(monkeypatch):
    """Refuses to normalise a long text in one call, which would hold the interpreter's lock."""
    normalize = unicodedata.normalize

    def bounded(form, text):
        assert len(text) <= 2000
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", bounded)


@pytest.mark.usefixtures("bounded_normalisation")
def test_stored_text_of_the_greatest_length():
    @settings(max_examples=4)
    @given(UNITS)
    @example(["\u0301", "\u0316"])
    @example(["\ufdfa"])
    def check(unit):
        text = repeated(unit, limits.CONTENT_CHARS)
        assert len(terms(text)) + len(language_terms(text, text.split())) <= 5 * len(text)
        assert len(plain_words(text)) <= 5 * len(text)
        assert len(mentions.in_text(text)) <= len(text)
        assert len(passage_in_bytes(text, {"absent": 1}, 400).encode()) <= 400
        assert len(clip(sanitize(text), 400).encode()) <= 400
        assert len(query_for(text)) <= limits.QUERY_CHARS
        wording = ParsedNote("", text)
        assert are_duplicates(wording, wording) == bool(wording.words)

    check()


@pytest.mark.usefixtures("bounded_normalisation")
def test_a_query_of_the_greatest_length():
    @given(UNITS)
    def check(unit):
        assert len(Query(repeated(unit, limits.QUERY_CHARS)).terms) <= 48

    check()


def test_notes_with_very_many_distinct_words_are_compared():
    letters = str.maketrans("0123456789", "bcdfghjkmp")
    kept = [f"zo{number}".translate(letters) for number in range(80_000)]
    dropped = [f"zu{number}".translate(letters) for number in range(30_000)]
    whole, part = ParsedNote("", " ".join(kept)), ParsedNote("", " ".join(kept + dropped))
    assert keeps_facts(whole, part)


def test_long_repetitive_sentences_are_not_aligned(monkeypatch):
    monkeypatch.setattr(duplicates, "SequenceMatcher", lambda *_, **__: pytest.fail("aligned in cubic time"))
    assert not are_duplicates(ParsedNote("", "the cache " * 450 + "queue"), ParsedNote("", "the cache queue " * 300))


redact = Redactor().text


@pytest.mark.parametrize(
    "unit",
    ["token=a,", "key:", "a", "eyJ-", "sk-", "://a:", "mysql ", "<private>", "kind: Secret\n"],
)
def test_repetition_up_to_the_size_limit_hides_no_secret(unit):
    """Counting calls misses the work within one. At this size, a quadratic pattern would not finish."""
    text = unit * (limits.CONTENT_CHARS // len(unit))
    assert "swordfish" not in redact(f"{text}\nDB_PASSWORD=swordfish")
