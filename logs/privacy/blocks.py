"""Finds what can span many lines: private keys, and text within `<private>` tags."""

from collections.abc import Iterator

from logs.privacy.scanning import Span, compiled

_KEY_START = r"(?:-----|---- )BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?(?:-----| ----)"
_KEY_END = r"----[- ]END [A-Z0-9 ]{0,40}-{4,5}"
_KEY_LINE = r"(?:\s|\\[nr]){1,200}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]{1,100}+)"
_TAG = r"(?i)</?private>"
_SEARCHED_AT_ONCE = 1 << 20


def key_spans(text: str) -> Iterator[Span]:
    """Yield each private key. One that was cut off ends with its last line of Base64."""
    position = 0
    while (position := text.find("----", position)) >= 0:
        if not (opening := compiled(_KEY_START).match(text, position)):
            position += 1
            continue
        position = opening.end()
        if closing := compiled(_KEY_END).match(text, max(text.find("----", position), position)):
            position = closing.end()
        else:
            while line := compiled(_KEY_LINE).match(text, position):
                position = line.end()
        if position > opening.end():
            yield opening.start(), position


def private_spans(text: str) -> Iterator[Span]:
    """Yield each private block with its tags. A tag that is never closed hides the rest.

    `<Private>` is a type argument or a JSX component, so it opens a block only if `</private>` closes it.
    """
    start = depth = 0
    components: list[int] = []
    for position, tag in _tags(text):
        if tag == "<Private>":
            if not text[position - 1 : position].isalnum():
                components.append(position)
        elif tag == "</Private>" and components and (depth == 0 or components[-1] > start):
            components.pop()
        elif not tag.startswith("</"):
            if depth == 0:
                start = position
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0:
                yield start, position + len(tag)
        elif components:
            yield components.pop(), position + len(tag)
    if depth:
        yield start, len(text)


def _tags(text: str) -> Iterator[tuple[int, str]]:
    for start in range(0, len(text), _SEARCHED_AT_ONCE):
        end = start + _SEARCHED_AT_ONCE
        for tag in compiled(_TAG).finditer(text, start, end + len("</private>")):
            if tag.start() < end:
                yield tag.start(), tag[0]
