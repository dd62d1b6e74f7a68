"""Cuts a memory's content to the passage that matches, within a reply's budget."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from indexer.index.analysis import terms, word_filter
from recall.search.term_positions import offsets_of

_WORDS = re.compile(r"\S{1,80}")
_MIN_SHARE_BYTES = 400
# Asking for more hits than this must not shred the best ones.
_FULL_HITS = 10


def matches(text: str, wanted: Mapping[str, float]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and term of each word that has a wanted term. `wanted` gives each term's weight."""
    may_match = word_filter(frozenset(wanted))
    for word in _WORDS.finditer(text):
        for term in terms(word[0]) if may_match(word[0]) else ():
            if term in wanted:
                yield word.start(), word.end(), term


def passage(text: str, wanted: Mapping[str, float], chars: int) -> str:
    """Return the `chars` characters, at most, in which the distinct wanted terms weigh the most."""
    if len(text) <= chars:
        return text
    room = max(chars - 2, 0)
    lowered = text.lower()
    # One or two letters occur inside many other words, but a Chinese character, at three bytes, is a word itself.
    searchable = [term for term in wanted if len(term) > 2 or len(term[:1].encode()) > 2]
    located = [(at, at + len(term), term) for term in searchable for at in offsets_of(lowered, term)]
    found = sorted(located) if located and len(lowered) == len(text) else list(matches(text, wanted))
    inside: Counter[str] = Counter()
    best, span, first = 0.0, (0, 0), 0
    for last, (_, end, term) in enumerate(found):
        inside[term] += 1
        while first < last and end - found[first][0] > room:
            inside[found[first][2]] -= 1
            first += 1
        if (weight := sum(wanted[term] for term, count in inside.items() if count)) > best:
            best, span = weight, (found[first][0], end)
    start = max(min(span[0] - max(room - (span[1] - span[0]), 0) // 3, len(text) - room), 0)
    if span[1] <= room:
        start = 0
    elif 0 < (space := text.find(" ", start, span[0])) < start + 30:
        start = space + 1
    end = start + room
    if end < len(text) and (space := text.rfind(" ", max(span[1], end - 30, start), end)) > 0:
        end = space
    before, after = "…" if start > 0 else "", "…" if end < len(text) else ""
    return f"{before}{text[start:end]}{after}"[:chars]


def passage_in_bytes(text: str, wanted: Mapping[str, float], size: int) -> str:
    """Return the matching passage, in at most `size` bytes of UTF-8."""
    text = passage(text, wanted, size)
    while (taken := len(text.encode())) > size:
        text = passage(text, wanted, len(text) * size // taken)
    return text


def divide_budget(lengths: list[int], budget: int) -> list[int]:
    """Divide a budget among hits: short ones whole, long ones alike. Hits whose share is too small are dropped."""
    cap, left = budget, budget
    for taken, length in enumerate(sorted(lengths)):
        if length * (len(lengths) - taken) > left:
            cap = left // (len(lengths) - taken)
            break
        left -= length
    cap = max(cap, _MIN_SHARE_BYTES, budget // _FULL_HITS)
    given: list[int] = []
    for length in lengths:
        share = min(length, cap, budget)
        if given and share < min(length, _MIN_SHARE_BYTES // 4):
            break
        given.append(share)
        budget -= share
    return given
