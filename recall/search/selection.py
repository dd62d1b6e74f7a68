"""Turns scored candidates into an ordered list, without near duplicates, and with no session crowding out the rest."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from logs.memory import Memory
from logs.similarity import are_alike
from recall.search.hit import Hit, Load
from recall.search.rerank.splitting import words_of
from recall.search.weights import Weights

_SHORT_LIST, _LONG_LIST_QUOTA = 10, 15
_DUPLICATE_JACCARD = 0.85
_VARIANT_JACCARD, _VARIANT_SCORE_SHARE = 0.6, 0.8
_MAX_COMPARED = 30
_COMPARED_CHARS = 4000


def select(
    hits: list[Hit], limit: int, load: Load, weights: Weights, *, dedupe_across_sessions: bool
) -> Iterator[tuple[Hit, Memory]]:
    """Yield the hits to show, best first. Each one that is taken lowers the scores of the others in its session."""
    # Every long list has the same quota for a session, so that its pages agree.
    quota = max(limit / 2, 3) if limit <= _SHORT_LIST else _LONG_LIST_QUOTA
    shown = _NearDuplicates(dedupe_across_sessions)
    taken: Counter[int] = Counter()
    done: set[int] = set()
    queue = [(-hit.score, -hit.time, number, 0) for number, hit in enumerate(hits)]
    heapq.heapify(queue)
    while queue:
        _, age, number, taken_when_scored = heapq.heappop(queue)
        hit = hits[number]
        if (count := taken[hit.session]) != taken_when_scored:
            hit.parts.pop("crowding", None)
            loss = weights.over_quota if count >= quota else min(weights.crowding_per_hit * count, weights.max_crowding)
            hit.parts["crowding"] = -hit.score * loss
            heapq.heappush(queue, (-hit.score, age, number, count))
        elif hit.seq not in done and (memory := load(hit)):
            for chosen, chosen_memory in _with_variants(hit, memory, hits, done, load):
                done.add(chosen.seq)
                is_new = shown.add(chosen, chosen_memory)
                if is_new:
                    taken[chosen.session] += 1
                    yield chosen, chosen_memory


class _NearDuplicates:
    """Remembers the words of the turns that were selected."""

    def __init__(self, across_sessions: bool) -> None:
        self._across_sessions = across_sessions
        self._groups: dict[tuple[float, str | int], list[frozenset[bytes]]] = {}

    def add(self, hit: Hit, memory: Memory) -> bool:
        """Record a hit, and return False if it nearly repeats an earlier one.

        One word can be the whole point of a note, so a note is never a near duplicate. A word of the query can be the
        point of any text, so only texts with the same coverage are compared.
        """
        if hit.is_note:
            return True
        within = memory.project if self._across_sessions else hit.session
        words, group = _words(memory), self._groups.setdefault((hit.coverage, within), [])
        if any(are_alike(words, other, _DUPLICATE_JACCARD) for other in group[-_MAX_COMPARED:]):
            return False
        group.append(words)
        return True


def _with_variants(hit: Hit, memory: Memory, hits: list[Hit], done: set[int], load: Load) -> list[tuple[Hit, Memory]]:
    """Return a hit with the notes that say nearly the same and match about as well.

    They come newest first, because the later note may correct the earlier one.
    """
    group = [(hit, memory)]
    if not hit.is_note:
        return group
    words = _words(memory)
    peers = (other for other in hits if other.is_note and other.coverage >= hit.coverage and other.seq not in done)
    for other in islice(peers, _MAX_COMPARED):
        if other is not hit and other.score >= _VARIANT_SCORE_SHARE * hit.score and (note := load(other)):
            only_text_differs = note.content != memory.content and note.confidence == memory.confidence
            if only_text_differs and are_alike(words, _words(note), _VARIANT_JACCARD):
                group.append((other, note))
    return sorted(group, key=lambda pair: (pair[0].time, pair[0].seq), reverse=True)


def _words(memory: Memory) -> frozenset[bytes]:
    return words_of(memory.content[:_COMPARED_CHARS].lower())
