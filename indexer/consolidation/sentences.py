"""Parses a note's text into sentences and words, and finds the numbers and names among them.

A "name" is a token that must match exactly: code, a path, a number, or a capitalised word within a sentence.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from indexer.consolidation.english import CANONICAL_WORDS, FILLERS, FUNCTION_WORDS, NEGATIONS, NUMBER_WORDS, QUALIFIERS
from indexer.index.analysis import terms
from indexer.index.folding import composed

_CODE_BLOCK = re.compile(r"(```.*?(?:```|\Z))", re.DOTALL)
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
_COMMON_ENGLISH = FILLERS | FUNCTION_WORDS | NEGATIONS | QUALIFIERS


class _ParsedToken(NamedTuple):
    words: tuple[str, ...]
    spelling: str
    """How it is compared if it is a name. Stems will not do: `Julie` and `July` have the same."""
    is_name: bool


class Sentence:
    """A sentence, a line or a code block.

    `words` are its stems without fillers, and `canonical_words` are those with each synonym replaced by one word.
    `spellings` are its tokens unstemmed, `names` are the spellings of its names, and `name_words` their words.
    """

    __slots__ = ("canonical_words", "name_words", "names", "spellings", "text", "words")

    def __init__(self, text: str, *, is_title: bool = False) -> None:
        self.text = text
        spelled_out = _NEGATED.sub(_spelled_out, composed(text).replace("’", "'"))
        raw_tokens = _TOKEN.findall(_CONTRACTED.sub("", spelled_out))
        # Within a sentence, `A` is a name and not an article.
        tokens = [
            _ParsedToken(("A",), "A", True) if position and w == "A" else _token(w)
            for position, w in enumerate(raw_tokens)
        ]
        names = [
            token
            for position, token in enumerate(tokens)
            if token.is_name or (position and not is_title and token.words and raw_tokens[position][0].isupper())
        ]
        self.names = tuple(token.spelling for token in names)
        self.name_words = tuple(CANONICAL_WORDS.get(word, word) for token in names for word in token.words)
        self.spellings = tuple(token.spelling for token in tokens)
        self.words = tuple(word for token in tokens for word in token.words)
        self.canonical_words = tuple(CANONICAL_WORDS.get(word, word) for word in self.words)

    @property
    def content_words(self) -> frozenset[str]:
        return frozenset(self.canonical_words) - FUNCTION_WORDS


class ParsedNote:
    """A note's subject and sentences. Its sets are computed on use, since the leader holds one for every note."""

    def __init__(self, subject: str, content: str) -> None:
        self.title = Sentence(subject, is_title=True)
        self.sentences = [sentence for sentence in map(Sentence, _sentences(content)) if sentence.words]
        self.words = tuple(word for sentence in self.sentences for word in sentence.words)
        self.numbers = tuple(sorted({number for name in self.names for number in _NUMBER.findall(name)}))
        self.negations = sorted(word for word in self.words if word in NEGATIONS)
        self.is_english = any(len(word) > 2 and word in _COMMON_ENGLISH for word in terms(content[:1000]))
        self.is_multiline = "\n" in content.strip()

    @property
    def content_words(self) -> frozenset[str]:
        return frozenset().union(*(sentence.canonical_words for sentence in self.sentences)) - FUNCTION_WORDS

    @property
    def names(self) -> set[str]:
        return set(self.title.names).union(*(sentence.names for sentence in self.sentences))

    def names_missing_from(self, other: "ParsedNote") -> set[str]:
        """Return this note's names that the other does not have in any role."""
        return self.names.difference(other.title.spellings, *(sentence.spellings for sentence in other.sentences))


def _sentences(content: str) -> Iterator[str]:
    """Yield each code block whole, and the sentences of each other line without its bullet."""
    for number, piece in enumerate(_CODE_BLOCK.split(content)):
        if number % 2:
            yield piece
        else:
            for line in piece.splitlines():
                yield from _SENTENCE_END.split(_BULLET.sub("", line).strip())


def _spelled_out(found: re.Match[str]) -> str:
    """Return the full form of a negative contraction, such as `can not` for `can't`."""
    return {"c": "can not", "w": "will not"}.get(found[0][0].lower(), " not")


@lru_cache(maxsize=20_000)
def _token(text: str) -> _ParsedToken:
    """Parse one token. Code, numbers and words that are not English are names."""
    if quantity := _QUANTITY.fullmatch(text):
        return _ParsedToken(quantity.groups(), quantity[1], True)
    lowered = text.strip("`").lower()
    if number := NUMBER_WORDS.get(lowered):
        return _ParsedToken((number,), number, True)
    if not _PROSE.fullmatch(text):
        exact = text.strip("`") if text[1:-1].isalpha() else text
        return _ParsedToken((exact,), exact, True)
    stems = tuple(stem for part in lowered.split("-") for stem in terms(part) if stem not in FILLERS)
    return _ParsedToken(stems, lowered, text.startswith("`"))
