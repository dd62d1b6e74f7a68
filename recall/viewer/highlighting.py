"""Marks the words that were searched for, and finds the match that a page should open at."""

import re
from bisect import bisect_left
from collections.abc import Mapping

from markupsafe import Markup, escape

from recall.service.snippets import matches
from recall.text import plain

Wanted = Mapping[str, float]

_WITHOUT_PUNCTUATION = re.compile(r"\w(.*\w)?")
_NEAR_CHARS = 80


def marked(text: str, wanted: Wanted | None = None) -> Markup:
    """Returns plain text as HTML, with the words that were searched for in `<mark>`."""
    text, pieces, done = plain(text), [], 0
    for start, end in spans(text, wanted):
        pieces.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
        done = end
    return Markup("".join(pieces)) + text[done:]


def best_match(text: str, wanted: Wanted) -> int:
    """Returns the offset of the word from which the most wanted terms follow closely, or 0 if none matches."""
    found = list(matches(text, wanted))

    starts = [start for start, _, _ in found]

    def terms_near(offset: int) -> int:
        near = found[bisect_left(starts, offset) : bisect_left(starts, offset + _NEAR_CHARS)]
        return len({term for _, _, term in near})

    return max(starts, key=terms_near, default=0)


def spans(text: str, wanted: Wanted | None) -> list[tuple[int, int]]:
    """Returns the start and end of each match: in a path, an identifier or unspaced script, only the matching part."""
    found = []
    for start, end, term in matches(text, wanted) if wanted else ():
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
