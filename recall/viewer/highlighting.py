"""Marks the words that were searched for, and finds the match that a page should open at."""

import re
from bisect import bisect_left
from collections.abc import Mapping

from markupsafe import Markup, escape

from recall.service.snippets import matches
from recall.text import plain

Terms = Mapping[str, float]
"""The search terms to highlight, each with its weight."""

_WITHOUT_PUNCTUATION = re.compile(r"\w(.*\w)?")
_NEAR_CHARS = 80


def marked(text: str, terms: Terms | None = None) -> Markup:
    """Return plain text as HTML, with the words that were searched for in `<mark>`."""
    text, pieces, position = plain(text), [], 0
    for start, end in match_spans(text, terms):
        pieces.append(f"{escape(text[position:start])}<mark>{escape(text[start:end])}</mark>")
        position = end
    return Markup("".join(pieces)) + text[position:]


def best_match(text: str, terms: Terms) -> int:
    """Return the offset of the word from which the most search terms follow closely, or 0 if none matches."""
    found = list(matches(text, terms))
    starts = [start for start, _, _ in found]

    def terms_near(offset: int) -> int:
        near = found[bisect_left(starts, offset) : bisect_left(starts, offset + _NEAR_CHARS)]
        return len({term for _, _, term in near})

    return max(starts, key=terms_near, default=0)


def match_spans(text: str, terms: Terms | None) -> list[tuple[int, int]]:
    """Return the start and end of each match. In a path, an identifier or unspaced script, only a part matches."""
    found = []
    for start, end, term in matches(text, terms) if terms else ():
        word = text[start:end]
        # The stem of `retry` is `retri`.
        stem = re.escape(term[:-1]) + "[iy]" if term.endswith("i") else re.escape(term)
        part = re.search(f"(?i:{stem})[a-z]*", word) or _WITHOUT_PUNCTUATION.search(word)
        found.append((start + part.start(), start + part.end()) if part else (start, end))
    joined: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
