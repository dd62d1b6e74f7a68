"""Turns text into terms, in the same way for memories and for queries.

An identifier, path, flag or hash gives its whole and its parts. Words lose their accents, and are stemmed: as English
in the Latin script, and else by their script. Chinese, Japanese, Korean and Thai give each character and each
adjacent pair, so they need no spaces.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import Any

from whoosh.analysis import Token, Tokenizer

from indexer.index.folding import folded
from indexer.index.irregular import BASE_FORM
from indexer.index.stemming import stem, stem_by_script
from logs.memory import Memory

_UNSPACED = (
    "\u0e00-\u0eff"  # Thai and Lao
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"  # Hangul
    "\u3040-\u30ff"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"  # Han
)
_WORD = r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])++"
_RUN = re.compile(rf"{_WORD}(?:(?:[_./\\-]{{1,2}}|::){_WORD})*+(?:\+\+|#)?")
_ASCII_RUN = re.compile(r"[A-Za-z0-9]++(?:(?:[_./\\-]{1,2}|::)[A-Za-z0-9]++)*+(?:\+\+|#)?")
_PLAIN_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"})
_CONTRACTION = re.compile(r"(?<=[A-Za-z])['’](?:s|d|m|t|ll|re|ve)\b")
_JOINER = re.compile(r"[_./\\:+#-]+")
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_HASH = re.compile(r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}")
_STEMMED_END = re.compile(r"(?:ie|le?|[eiy])$")
"""The letters that the English stemmer can put in place of a word's own, as in "happi" and "die"."""
_SHORT_HASH = 7
_LONGEST_TERM = 100
_SLASH = re.compile(r"[/\\]")
_PATH_JOINER = re.compile(r"[./\\:]+")


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(_cached_terms_of_word, text.split())))


def searchable_text(memory: Memory) -> str:
    if memory.kind != "note":
        return memory.content
    scope = memory.applies_to.partition(":")[2]
    return " ".join((memory.subject, *memory.keywords, memory.topic or "", scope, memory.content))


def terms_of_word(word: str) -> tuple[str, ...]:
    """Return the terms of a piece of text that has no white space in it."""
    if word.isascii() and word.isalnum():
        return _terms_of_piece(word[:_LONGEST_TERM])
    word = folded(word)
    if "'" in word or "’" in word:
        word = _CONTRACTION.sub("", word)
    found: list[str] = []
    for number, piece in enumerate([word] if _is_latin(word) else _unspaced_run().split(word)):
        if number % 2:
            found += piece
            found += map("".join, pairwise(piece))
        else:
            for run in (_ASCII_RUN if piece.isascii() else _RUN).findall(piece):
                found += _terms_of_run(run)
    return tuple(found)


@lru_cache(maxsize=8)
def word_filter(wanted: frozenset[str]) -> Callable[[str], bool]:
    """Return a test that every word with one of these terms passes, and that is quicker than finding its terms."""
    roots = {_STEMMED_END.sub("", term) for term in wanted if term.isascii()}
    roots.update(form for form in BASE_FORM if _normal(form) in wanted)
    search = re.compile("|".join(map(re.escape, ["'", *roots]))).search
    return lambda word: not word.isascii() or bool(search(word.lower().replace("_", "").replace("-", "")))


def _is_latin(word: str) -> bool:
    """Tell whether a word has nothing but Latin letters and common punctuation."""
    return word.isascii() or all(letter < "\u0370" or "\u2000" <= letter < "\u2400" for letter in word)


@cache
def _unspaced_run() -> re.Pattern[str]:
    # Not at import, since ranges this large are slow to compile.
    return re.compile(f"([{_UNSPACED}]+)")


def _cached_terms_of_word(word: str) -> tuple[str, ...]:
    return _short_word(word) if len(word) <= _LONGEST_TERM else terms_of_word(word)


_short_word = lru_cache(maxsize=20_000)(terms_of_word)


def _terms_of_run(run: str) -> Sequence[str]:
    if run.isalnum():
        return _terms_of_piece(run[:_LONGEST_TERM])
    return _short_compound(run) if len(run) <= _LONGEST_TERM else _terms_of_compound(run)


def _terms_of_compound(run: str) -> list[str]:
    pieces = [piece[:_LONGEST_TERM] for piece in _JOINER.split(run) if piece]
    found = list(chain.from_iterable(map(_terms_of_piece, pieces)))
    # Joined without separators, so that `max_retries`, `--max-retries` and `maxRetries` are one term.
    wholes = {run, _SLASH.split(run)[-1], *_PATH_JOINER.split(run)}
    for whole in sorted(wholes):
        if not whole.isalnum() and 1 < len(whole) <= _LONGEST_TERM:
            found.append(_normal(whole.replace("_", "").replace("-", "")))
    return [term for term in found if term]


_short_compound = lru_cache(maxsize=10_000)(_terms_of_compound)


@lru_cache(maxsize=30_000)
def _terms_of_piece(piece: str) -> tuple[str, ...]:
    whole = _normal(piece)
    if _HASH.fullmatch(whole):
        return (whole, whole[:_SHORT_HASH]) if len(whole) > _SHORT_HASH else (whole,)
    humps = _HUMP.findall(piece) if piece.isascii() else []
    if len(humps) < 2 or len(humps) > 10:
        return (whole,)
    return (whole, *(_normal(hump) for hump in humps if len(hump) > 1))


def _normal(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = word.translate(_PLAIN_LETTERS)
    if len(word) <= 2:
        return word
    if not word.isascii():
        return stem_by_script(word)
    return stem(BASE_FORM.get(word, word), "english") if word.isalpha() else word


class Analyzer(Tokenizer):
    """Offers the same analysis in the form that a Whoosh schema takes."""

    def __call__(self, value: str, positions: bool = False, **options: Any) -> Iterator[Token]:
        token = Token(positions, **options)
        for position, term in enumerate(terms(value)):
            token.text, token.pos, token.boost = term, position, 1.0
            yield token
