"""Quoting a memory by its best passages."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from logs.memory import Memory
from recall.search.rerank.splitting import Passage
from recall.search.snippets import passage_in_bytes

_GAP = " … "


def merged(passages: Iterable[Passage]) -> list[tuple[int, int]]:
    """Return the spans of one memory's passages in order, with those that touch made one."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted((one.start, one.end) for one in passages):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def snippet(text: str, memory: Memory, ranked: list[Passage], wanted: Mapping[str, float], size: int) -> str:
    """Return at most `size` bytes of `text`, which is the memory as it is shown.

    They are its best passages among `ranked`, or else the place where most of the `wanted` terms meet.
    """
    own = [candidate for candidate in ranked if candidate.memory.id == memory.id and candidate.memory.content == text]
    if len(text.encode()) <= size or not own:
        return passage_in_bytes(text, wanted, size)
    taken: list[Passage] = []
    for candidate in own:
        if len(_joined([*taken, candidate]).encode()) <= size:
            taken.append(candidate)
        elif not taken:
            return passage_in_bytes(_joined([candidate]), wanted, size)
    if (left := size - len(_joined(taken).encode())) > size // 4:
        # No further passage fits whole, so the room goes to the text that follows the best one.
        best = taken[0]
        more = text[best.end : best.end + left].encode()[:left].decode(errors="ignore")
        taken[0] = replace(best, end=best.end + len(more.rpartition(" ")[0] or more))
    return _joined(taken)


def _joined(passages: list[Passage]) -> str:
    text, spans = passages[0].memory.content, merged(passages)
    before = "…" if spans[0][0] > 0 else ""
    after = "…" if spans[-1][1] < len(text) else ""
    return before + _GAP.join(text[start:end].strip() for start, end in spans) + after
