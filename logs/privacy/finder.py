"""Runs the rules that bear on a text. Most texts hold no trigger, and cost little more than finding that out."""

import string
from itertools import filterfalse

from logs.privacy import commands, named_secrets, names, protocols, structured, token_formats
from logs.privacy.scanning import Span, byte_table, compiled

_FINDERS = [
    (names.TRIGGERS, named_secrets.spans),
    (protocols.RULES.triggers, protocols.RULES.spans),
    (commands.RULES.triggers, commands.RULES.spans),
    (structured.TRIGGERS, structured.spans),
]
_TRIGGERS = frozenset().union(*(triggers for triggers, _ in _FINDERS))
_WHOLE_WORDS = (commands.RULES.triggers - names.TRIGGERS) | set(names.WHOLE_WORD_TRIGGERS)
_PARTS_OF_WORDS = [trigger for trigger in _TRIGGERS - _WHOLE_WORDS if trigger.isalpha()]
_ANY_PART = "|".join(_PARTS_OF_WORDS)
# The triggers that are no words. Each has a colon, and is looked for only if the character before it here is in the
# text too, since finding one character is far faster than finding several.
_PUNCTUATION = {"@": "://", "|": ": |", ">": ": >", "5": ":5432:"}
# These hold a trigger, but start no rule. Leaving them out only saves time.
_UNRELATED_WORDS = r"author(?!ization)|pass(?:es|ed|ing)$|keyring|keyword|tokeniz"
_LETTERS = byte_table({letter + letter.upper(): letter for letter in string.ascii_lowercase})

# Looking a text's words up is several times faster than searching it for each trigger. The limits bound the memory.
_LONGEST_SPLIT = 20_000
_PIECE, _PIECE_OVERLAP = 1 << 17, max(map(len, _TRIGGERS))
_LONGEST_REMEMBERED = 40
_MOST_REMEMBERED = 20_000
_plain_words: set[bytes] = set()
_triggers_by_word: dict[bytes, list[str]] = {}


def secret_spans(text: str) -> list[Span]:
    """Return where the text's secrets are, in any order. Spans may overlap."""
    # Each character becomes one byte, so positions stay the same.
    encoded = text.encode("ascii", "replace")
    spans = token_formats.spans(text, encoded)
    if triggers := _triggers_in(text, encoded):
        lowered = encoded.lower().decode()
        for own_triggers, find in _FINDERS:
            if present := triggers & own_triggers:
                spans += find(text, lowered, present)
    return spans


def _triggers_in(text: str, encoded: bytes) -> set[str]:
    if len(text) > _LONGEST_SPLIT:
        return _triggers_in_long(encoded)
    found = set()
    if ":" in text:
        found = {trigger for needed, trigger in _PUNCTUATION.items() if needed in text and trigger in text}
    for word in filterfalse(_plain_words.__contains__, encoded.translate(_LETTERS).split()):
        found.update(_triggers_by_word.get(word) or _learn(word))
    return found


def _triggers_in_long(encoded: bytes) -> set[str]:
    """Return the triggers in a long text, without remembering its words. Each piece's words are searched only once."""
    lowered = encoded.lower()
    found = {trigger for trigger in _TRIGGERS if not trigger.isalpha() and trigger.encode() in lowered}
    for start in range(0, len(encoded), _PIECE):
        words = b" ".join(set(encoded[start : start + _PIECE + _PIECE_OVERLAP].translate(_LETTERS).split()))
        found.update(trigger for trigger in _TRIGGERS - found if trigger.encode() in words)
    return found


def _learn(word: bytes) -> list[str]:
    """Return the triggers in a lower-case word, and remembers them."""
    decoded = word.decode()
    triggers = []
    if compiled(_ANY_PART).search(decoded):
        triggers = list(filter(compiled(_UNRELATED_WORDS).sub(" ", decoded).__contains__, _PARTS_OF_WORDS))
    if decoded in _WHOLE_WORDS:
        triggers.append(decoded)
    if len(_plain_words) + len(_triggers_by_word) >= _MOST_REMEMBERED:
        _plain_words.clear()
        _triggers_by_word.clear()
    if len(word) <= _LONGEST_REMEMBERED:
        if triggers:
            _triggers_by_word[word] = triggers
        else:
            _plain_words.add(word)
    return triggers
