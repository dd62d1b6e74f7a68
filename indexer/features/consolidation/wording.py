"""A note's text as sentences, words, and the numbers and names among them."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from indexer.features.consolidation.vocabulary import GRAMMAR, LIMITS, NEGATIONS, NOISE, NUMBER_WORDS, SENSES
from indexer.index.analysis import terms

_FENCE = re.compile(r"(```.*?(?:```|\Z))", re.DOTALL)
_BULLET = re.compile(r"^\s*(?:[-*+•>]|#+|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+")
_NEGATED = re.compile(r"\b(?:can(?:not|'?t)|won'?t)\b|n't\b|(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bis))nt\b", re.IGNORECASE)
_CONTRACTED = re.compile(r"(?<=[A-Za-z])'(?:s|re|ve)\b")
_TOKEN = re.compile(
    r"[-+~./$@#]*+\w++(?:(?:[./\\:@-]{1,3}|,(?=\d{3}))\w++)*+[+#]*+|!=|!(?=\w)|(?<!\*)\*(?![*\w])|(?<= )-(?= \d)"
    r"|[^\w\s.,;:!'\"`*()\[\]{}“”—–…-]"
)
_QUANTITY = re.compile(r"(\d[\d.,]*)([a-z]+)")
_PROSE = re.compile(r"[A-Za-z][a-z]*(?:-[A-Za-z][a-z]*)*|[A-Z]+")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
_ENGLISH = NOISE | GRAMMAR | NEGATIONS | LIMITS


class Sentence:
    def __init__(self, text: str, *, is_title: bool = False) -> None:
        self.text = text
        self.names: set[str] = set()
        spelled_out = _NEGATED.sub(_spelled_out, unicodedata.normalize("NFC", text).replace("’", "'"))
        words: list[str] = []
        for place, token in enumerate(_TOKEN.findall(_CONTRACTED.sub("", spelled_out))):
            found, is_code = _words_of(token)
            # Case alone can tell apart two names of one letter, and `A` is otherwise an article.
            if place and token == "A":
                found, is_code = ("A",), True
            words += found
            if _QUANTITY.fullmatch(token):
                self.names.add(found[0])
            elif is_code or (place and not is_title and token[0].isupper()):
                self.names.update(found)
        self.words = tuple(words)
        self.senses = tuple(word if word in NEGATIONS else SENSES.get(word, word) for word in words)
        self.substance = frozenset(self.senses) - GRAMMAR


class Wording:
    def __init__(self, subject: str, content: str) -> None:
        self.title = Sentence(subject, is_title=True)
        self.sentences = [sentence for sentence in map(Sentence, _sentences(content)) if sentence.words]
        self.words = tuple(word for sentence in self.sentences for word in sentence.words)
        self.substance = frozenset().union(*(sentence.substance for sentence in self.sentences))
        self.names = frozenset().union(*(sentence.names for sentence in (self.title, *self.sentences)))
        self.all_words = frozenset((*self.words, *self.title.words))
        self.numbers = frozenset(number for name in self.names for number in _NUMBER.findall(name))
        self.is_english = any(len(word) > 2 and word in _ENGLISH for word in terms(content[:1000]))
        self.has_lines = "\n" in content.strip()
        self.negations = sorted(word for word in self.words if word in NEGATIONS)


def _sentences(content: str) -> Iterator[str]:
    for number, piece in enumerate(_FENCE.split(content)):
        if number % 2:
            yield piece
        else:
            for line in piece.splitlines():
                yield from _SENTENCE_END.split(_BULLET.sub("", line).strip())


def _spelled_out(found: re.Match[str]) -> str:
    return {"c": "can not", "w": "will not"}.get(found[0][0].lower(), " not")


@lru_cache(maxsize=20_000)
def _words_of(token: str) -> tuple[tuple[str, ...], bool]:
    """The words of a token, and whether it is code, a number or foreign, and so is compared exactly."""
    if quantity := _QUANTITY.fullmatch(token):
        return quantity.groups(), True
    if token.lower() in NUMBER_WORDS:
        return (NUMBER_WORDS[token.lower()],), True
    if not _PROSE.fullmatch(token):
        return (token,), True
    return tuple(stem for part in token.lower().split("-") for stem in terms(part) if stem not in NOISE), False
