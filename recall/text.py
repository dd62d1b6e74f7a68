"""Prepares text for people to read, in a terminal or on a page."""

import re

CONTROL_CHARACTERS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""The characters that can act on a terminal, or reorder the text around them."""


def plain(text: object) -> str:
    """Return the text with its control characters spelled out."""
    return CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a count with its noun, such as "1 note" or "2,000 notes"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
