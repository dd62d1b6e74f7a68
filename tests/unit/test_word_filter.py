"""The quick test of whether a word can have a term never misses one."""

from hypothesis import example, given
from hypothesis import strategies as st

from indexer.index.analysis import terms, word_filter

_PIECES = "went Chose dy ly ing happ y ies possib ility ably ization us hop Sk enc é 日本 a1b2c3d4 HTTPs _ - . / 's ::"


@given(st.lists(st.sampled_from(_PIECES.split()), min_size=1, max_size=5).map("".join))
@example("dying")
@example("possibility")
@example("--max-retries")
@example("wentAway")
def test_a_word_passes_for_each_of_its_terms(word):
    for term in terms(word):
        assert word_filter(frozenset([term]))(word)


def test_an_unrelated_word_does_not_pass():
    assert not word_filter(frozenset(terms("the spool was dropped")))("kiln")
