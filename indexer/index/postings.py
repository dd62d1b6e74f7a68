"""Builds an inverted index in memory: the postings of each term, and the columns that ranking reads."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress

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


class Vocabulary(dict[str, bytes]):
    """Maps each word to the packed numbers of its terms, and analyses a word only the first time that it occurs."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __missing__(self, word: str) -> bytes:
        self[word] = found = self.packed(terms_of_word(word))
        return found

    def packed(self, terms: Iterable[str]) -> bytes:
        numbers = self.numbers
        return array("I", [numbers.setdefault(term, len(numbers)) for term in terms]).tobytes()


class InvertedIndex:
    """The postings and columns of a range of memories. Document n is the memory whose `seq` is `first + n`."""

    def __init__(self, memories: Iterable[Memory], first: int, last: int, vocabulary: Vocabulary | None = None) -> None:
        """Indexes that are built one after another can share a `vocabulary`, which spares analysing words again."""
        self.first = first
        self.columns = np.zeros(last - first + 1, COLUMNS)
        self.chars = 0
        vocabulary, occurrences = Vocabulary() if vocabulary is None else vocabulary, array("I")
        term_counts = np.zeros(len(self.columns), np.uint32)
        for memory in memories:
            text, before = searchable_text(memory), len(occurrences)
            words = text.split()
            occurrences.frombytes(b"".join(map(vocabulary.__getitem__, words)))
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
            if further_terms := language_terms(text, words):
                occurrences.frombytes(vocabulary.packed(further_terms))
            term_counts[memory.seq - first] = len(occurrences) - before
        self._numbers = vocabulary.numbers
        del vocabulary
        pairs = np.asarray(occurrences, np.uint64)
        pairs <<= 32
        pairs |= np.repeat(np.arange(len(self.columns), dtype=np.uint32), term_counts)
        pairs.sort()
        starts = np.flatnonzero(np.concatenate(([len(pairs) > 0], pairs[1:] != pairs[:-1])))
        self.counts = np.minimum(np.diff(starts, append=len(pairs)), 255).astype(np.uint8)
        pairs = pairs[starts]
        self.documents = pairs.astype(np.uint32)
        """Every term's documents, in the order of the terms' numbers. `counts` says how often each has the term."""
        self.bounds = np.searchsorted(pairs, np.arange(len(self._numbers) + 1, dtype=np.uint64) << 32)
        """Where the documents of the term with each number start, and then where the last term's end."""

    def postings(self, term: str) -> Postings | None:
        if (number := self._numbers.get(term)) is None:
            return None
        start, end = self.bounds[number : number + 2]
        return self.documents[start:end], self.counts[start:end]

    def terms(self) -> list[str]:
        """Return the terms that some document has, in the order of their numbers."""
        return list(compress(self._numbers, np.diff(self.bounds).tolist()))

    def starting_with(self, prefix: str) -> Iterator[str]:
        return (term for term in self._numbers if term.startswith(prefix))
