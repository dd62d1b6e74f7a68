"""What all rules share: finding the places to look at, and replacing what was found.

A line may hold 64 MB, and a regular expression keeps the GIL until it returns. So no rule searches a whole text
with one: it finds a plain word, and matches a pattern with bounded repeats there.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

MARK = "[REDACTED]"

Span = tuple[int, int]

# Patterns are compiled on first use, since most processes and most texts never need them.
compiled = cache(re.compile)


class Rule(NamedTuple):
    """A pattern that is tried wherever one of its triggers stands."""

    triggers: str
    """Lower-case words, separated by spaces. The pattern is matched from a trigger's first character."""
    pattern: str
    """Its group `secret` is the candidate."""
    is_secret: Callable[[str], bool]


class Rules:
    def __init__(self, *rules: Rule) -> None:
        self._by_trigger: dict[str, list[Rule]] = {}
        for rule in rules:
            for trigger in rule.triggers.split():
                self._by_trigger.setdefault(trigger, []).append(rule)
        self.triggers = frozenset(self._by_trigger)

    def spans(self, text: str, lowered: str, triggers: set[str]) -> Iterator[Span]:
        for trigger in triggers:
            for rule in self._by_trigger[trigger]:
                pattern, position = compiled(rule.pattern), -1
                while (position := lowered.find(trigger, position + 1)) >= 0:
                    if match := pattern.match(text, position):
                        position = max(position, match.start("secret") - 1)
                        if rule.is_secret(match["secret"]):
                            yield match.span("secret")
                            position = max(position, match.end("secret") - 1)


def byte_table(replacements: dict[str, str]) -> bytes:
    """Return a `bytes.translate` table from each of a key's characters to its value, and from others to a space."""
    table = {character: value for characters, value in replacements.items() for character in characters}
    return "".join(table.get(chr(byte), " ") for byte in range(256)).encode()


def positions(word: str, text: str) -> Iterator[int]:
    position = -1
    while (position := text.find(word, position + 1)) >= 0:
        yield position


def matches(pattern: str, text: str) -> bool:
    """Tell whether the text starts with the pattern."""
    return compiled(pattern).match(text) is not None


def follows(pattern: str, text: str, position: int, reach: int = 40) -> bool:
    """Tell whether the pattern ends at the position, having started at most `reach` characters before it."""
    return _at_end(pattern).search(text, max(position - reach, 0), position) is not None


@cache
def _at_end(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})\Z", re.IGNORECASE)


def replaced(text: str, spans: Iterable[Span], replacement: str = MARK) -> str:
    """Return the text with each span replaced. Spans that overlap count as one."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, end)
    return replacement.join([*kept, text[position:]])
