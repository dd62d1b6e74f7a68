"""A note's text as sentences, words, and the numbers and names among them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from indexer.consolidation.english import GRAMMAR, LIMITS, NEGATIONS, NOISE, NUMBER_WORDS, SENSES
from indexer.index.analysis import terms
from indexer.index.folding import composed

_FENCE = re.compile(r"(```.*?(?:```|\Z))", re.DOTALL)
_BULLET = re.compile(r"^\s*(?:[-*+•>]|#+|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+")
_NEGATED = re.compile(r"\b(?:can(?:not|'?t)|won'?t)\b|n't\b|(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bis))nt\b", re.IGNORECASE)
_CONTRACTED = re.compile(r"(?<=[A-Za-z])'(?:s|re|ve)\b")
_TOKEN = re.compile(
    # Code whose punctuation matters is one token, as is punctuation in quotes.
    r"""```.*|`(?=[^`]{0,200}?(?:[\[{;,'"]|\([^)]))[^`]{1,200}`|(?<!\w)[`'"][^\w\s]{1,4}[`'"]|\[\]|\{\}"""
    r"|`[A-Za-z]++`|[-+~./$@#]{0,3}\w++(?:(?:[./\\:@-]{1,3}|,(?=\d{3}))\w++)*+[+#]*+"
    r"""|!=|!(?=\w)|(?<!\*)\*(?![*\w])|(?<= )-(?= \d)|[^\w\s.,;:!'"`*()\[\]{}“”—–…-]""",
    re.DOTALL,
)
_QUANTITY = re.compile(r"(\d[\d.,]*)([a-z]+)")
_PROSE = re.compile(r"`?(?:[A-Za-z][a-z]*(?:-[A-Za-z][a-z]*)*|[A-Z]+)`?")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
_ENGLISH = NOISE | GRAMMAR | NEGATIONS | LIMITS


class _Token(NamedTuple):
    words: tuple[str, ...]
    spelling: str
    """How it is compared if it is a name. Stems will not do: `Julie` and `July` have the same."""
    is_name: bool


class Sentence:
    __slots__ = ("name_words", "names", "senses", "spellings", "text", "words")

    def __init__(self, text: str, *, is_title: bool = False) -> None:
        self.text = text
        spelled_out = _NEGATED.sub(_spelled_out, composed(text).replace("’", "'"))
        written = _TOKEN.findall(_CONTRACTED.sub("", spelled_out))
        # Within a sentence, `A` is a name and not an article.
        tokens = [_Token(("A",), "A", True) if place and w == "A" else _token(w) for place, w in enumerate(written)]
        names = [
            token
            for place, token in enumerate(tokens)
            if token.is_name or (place and not is_title and token.words and written[place][0].isupper())
        ]
        self.names = tuple(token.spelling for token in names)
        self.name_words = tuple(SENSES.get(word, word) for token in names for word in token.words)
        self.spellings = tuple(token.spelling for token in tokens)
        self.words = tuple(word for token in tokens for word in token.words)
        self.senses = tuple(SENSES.get(word, word) for word in self.words)

    @property
    def substance(self) -> frozenset[str]:
        return frozenset(self.senses) - GRAMMAR


class Wording:
    """Its sets are made on use, since the leader holds one of these for every note of a project."""

    def __init__(self, subject: str, content: str) -> None:
        self.title = Sentence(subject, is_title=True)
        self.sentences = [sentence for sentence in map(Sentence, _sentences(content)) if sentence.words]
        self.words = tuple(word for sentence in self.sentences for word in sentence.words)
        self.numbers = tuple(sorted({number for name in self.names for number in _NUMBER.findall(name)}))
        self.negations = sorted(word for word in self.words if word in NEGATIONS)
        self.is_english = any(len(word) > 2 and word in _ENGLISH for word in terms(content[:1000]))
        self.has_lines = "\n" in content.strip()

    @property
    def substance(self) -> frozenset[str]:
        return frozenset().union(*(sentence.senses for sentence in self.sentences)) - GRAMMAR

    @property
    def names(self) -> set[str]:
        return set(self.title.names).union(*(sentence.names for sentence in self.sentences))

    def names_missing_from(self, other: "Wording") -> set[str]:
        return self.names.difference(other.title.spellings, *(sentence.spellings for sentence in other.sentences))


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
def _token(text: str) -> _Token:
    """Code, numbers and words that are not English are names, and are compared exactly."""
    if quantity := _QUANTITY.fullmatch(text):
        return _Token(quantity.groups(), quantity[1], True)
    lowered = text.strip("`").lower()
    if number := NUMBER_WORDS.get(lowered):
        return _Token((number,), number, True)
    if not _PROSE.fullmatch(text):
        exact = text.strip("`") if text[1:-1].isalpha() else text
        return _Token((exact,), exact, True)
    stems = tuple(stem for part in lowered.split("-") for stem in terms(part) if stem not in NOISE)
    return _Token(stems, lowered, text.startswith("`"))
