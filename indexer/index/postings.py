"""Builds an inverted index in memory: the postings of each term, and the columns that ranking reads."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import searchable_text, terms_of_word
from indexer.index.languages import language_terms
from logs import clock
from logs.memory import KINDS, Memory

Postings = tuple[NDArray[np.uint32], NDArray[np.uint8]]
"""The documents that have a term, in order, and how often each has it."""

COLUMNS = np.dtype(
    [
        ("kind", "u1"),
        ("failed", "?"),
        ("length", "<u4"),
        ("time", "<f8"),
        ("project", "<i8"),
        ("thread", "<i8"),
        ("digest", "<i8"),
    ]
)
"""What ranking needs of each memory. Kind 0 is a place whose memory was forgotten."""

KIND_CODES = {kind: code for code, kind in enumerate(KINDS, start=1)}
THREAD_BITS = 16


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8], signed=True)


code_of = lru_cache(maxsize=4096)(_hash)


def _thread_code(memory: Memory) -> int:
    """Return a number for a memory's thread.

    Its high bits identify the session, so sorting keeps a session together.
    """
    if memory.kind == "note":
        return code_of(memory.id)
    return code_of(memory.session_id or "") >> THREAD_BITS << THREAD_BITS | code_of(memory.thread) % (1 << THREAD_BITS)


class _Vocabulary(dict[str, tuple[int, ...]]):
    """Maps each word to the numbers of its terms, and analyses a word only the first time that it occurs."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __missing__(self, word: str) -> tuple[int, ...]:
        numbers = self.numbers
        self[word] = found = tuple([numbers.setdefault(term, len(numbers)) for term in terms_of_word(word)])
        return found

    def numbered(self, terms: Iterable[str]) -> list[int]:
        return [self.numbers.setdefault(term, len(self.numbers)) for term in terms]


class InvertedIndex:
    """The postings and columns of a range of memories. Document n is the memory whose `seq` is `first + n`."""

    def __init__(self, memories: Iterable[Memory], first: int, last: int) -> None:
        self.first = first
        self.columns = np.zeros(last - first + 1, COLUMNS)
        self.chars = 0
        vocabulary, occurrences = _Vocabulary(), array("I")
        term_counts = np.zeros(len(self.columns), np.uint32)
        for memory in memories:
            text, before = searchable_text(memory), len(occurrences)
            words = text.split()
            occurrences.extend(chain.from_iterable(map(vocabulary.__getitem__, words)))
            self.chars += len(text)
            self.columns[memory.seq - first] = (
                KIND_CODES[memory.kind],
                memory.failed,
                len(occurrences) - before,
                clock.seconds_of(memory.occurred_at),
                code_of(memory.project),
                _thread_code(memory),
                _hash(memory.project + text),
            )
            # These repeat the memory's words, so they do not count towards its length.
            occurrences.extend(vocabulary.numbered(language_terms(text, words)))
            term_counts[memory.seq - first] = len(occurrences) - before
        self._numbers = vocabulary.numbers
        del vocabulary
        pairs = np.asarray(occurrences, np.uint64)
        pairs <<= 32
        pairs |= np.repeat(np.arange(len(self.columns), dtype=np.uint32), term_counts)
        pairs.sort()
        starts = np.flatnonzero(np.concatenate(([len(pairs) > 0], pairs[1:] != pairs[:-1])))
        self._counts = np.minimum(np.diff(starts, append=len(pairs)), 255).astype(np.uint8)
        pairs = pairs[starts]
        self._documents = pairs.astype(np.uint32)
        self._bounds = np.searchsorted(pairs, np.arange(len(self._numbers) + 1, dtype=np.uint64) << 32).tolist()

    def postings(self, term: str) -> Postings | None:
        return None if (number := self._numbers.get(term)) is None else self._postings(number)

    def in_term_order(self) -> Iterator[tuple[bytes, Postings]]:
        for term, number in sorted((term.encode(), number) for term, number in self._numbers.items()):
            yield term, self._postings(number)

    def starting_with(self, prefix: str) -> Iterator[str]:
        return (term for term in self._numbers if term.startswith(prefix))

    def _postings(self, number: int) -> Postings:
        start, end = self._bounds[number], self._bounds[number + 1]
        return self._documents[start:end], self._counts[start:end]
