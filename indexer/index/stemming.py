"""Snowball stemmers, and the choice of one by a word's script."""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache

# Latin is absent, because many languages share it: see `languages.py`.
_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
# Snowball gives these common forms of a word different stems, so each is rewritten as the other first.
_REWRITES = {
    "arabic": (re.compile(r"^(?:[وفبك]?ال|لل)(?=...)"), ""),  # the definite article
    "portuguese": (re.compile(r"ões$"), "ão"),  # a plural
}


def stem(word: str, language: str) -> str:
    """Return the stem of a word in lower case. `language` is the name of a Snowball stemmer."""
    if language in _REWRITES:
        pattern, replacement = _REWRITES[language]
        word = pattern.sub(replacement, word)
    return _stemmer(language)(word) or word


def stem_by_script(word: str) -> str:
    """Return the stem of a word in its script's main language, or the word itself if there is no stemmer for it."""
    script = unicodedata.name(word[-1], "").partition(" ")[0]
    language = _LANGUAGE_OF_SCRIPT.get(script)
    return stem(word, language) if language else word


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    """Return Snowball's stemmer in C, since one in Python takes a quarter of a backfill, unless that has no wheel."""
    if sys.version_info >= (3, 15):
        from snowballstemmer import stemmer

        # It keeps the word that it works on, so threads cannot share one.
        return lambda word: str(stemmer(language).stemWord(word))
    from Stemmer import Stemmer

    in_c: Callable[[str], str] = Stemmer(language, 0).stemWord
    return in_c
