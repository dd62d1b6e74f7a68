"""Cutting a memory into passages."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from indexer.index.folding import folded
from logs.memory import Memory

PASSAGE_CHARS = 330

# The dot after a list item's number ends no sentence.
_BORDER = re.compile(r"[\n。！？]\s*|[!?]\s+|\.(?<!^\d\.)(?<!^\d\d\.)(?<!\*\d\.)(?<![ #] \d\.)\s+", re.MULTILINE)
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


@dataclass(eq=False, slots=True)
class Passage:
    memory: Memory
    slot: int
    start: int
    end: int
    text: str
    lowered: str
    """The text in lower case and without accents."""
    words: frozenset[bytes]
    score: float = 0.0
    repeats_question: bool = False
    key_start: int = 0
    """For a revision, where in `text` the sentence that states the change begins."""

    @classmethod
    def cut(cls, memory: Memory, slot: int, start: int, end: int) -> "Passage":
        text = memory.content[start:end]
        lowered = folded(text).casefold()
        return cls(memory, slot, start, end, text, lowered, words_of(lowered))


def words_of(lowered: str) -> frozenset[bytes]:
    """Return the words of a text as UTF-8. Splitting bytes is several times quicker than analysing text."""
    return frozenset(lowered.encode(errors="replace").translate(_PUNCTUATION_TO_SPACE).split())


def wording_of(text: str) -> bytes:
    """Return a text's words in their order, which is all that tells "from A to B" from "from B to A"."""
    return b" ".join(text.casefold().encode(errors="replace").translate(_PUNCTUATION_TO_SPACE).split())


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each passage. Together they cover the text, and end at lines or sentences."""
    start = 0
    while start < len(text):
        end = _end_of_passage(text, start)
        if len(text) - end < PASSAGE_CHARS // 4:
            end = len(text)
        yield start, end
        start = end


def opening_of(memory: Memory, slot: int) -> Passage:
    return Passage.cut(memory, slot, *next(spans(memory.content), (0, 0)))


def sentences(text: str) -> list[str]:
    """Return the sentences and lines of a text, each with the mark that ends it."""
    ends = [0, *(border.end() for border in _BORDER.finditer(text)), len(text)]
    return [sentence for start, end in pairwise(ends) if (sentence := text[start:end].strip())]


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))


def _end_of_passage(text: str, start: int) -> int:
    """Prefer the last border within the usual length, then the first beyond it, then a space."""
    usual = start + PASSAGE_CHARS
    if usual >= len(text):
        return len(text)
    end = 0
    for border in _BORDER.finditer(text, start + PASSAGE_CHARS // 3, usual + PASSAGE_CHARS):
        if border.end() > usual:
            return end or border.end()
        end = border.end()
    if not end and len(text) <= usual + PASSAGE_CHARS:
        return len(text)
    return end or text.rfind(" ", start + PASSAGE_CHARS // 2, usual) + 1 or usual
