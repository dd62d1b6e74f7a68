"""From scores to an ordered list: ties broken, repeats folded, and no session crowding out the rest."""

import heapq
import json
import math
import string
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Connection

from indexer.index.analysis import searchable_text
from indexer.index.folding import folded
from logs.db.memory_log import AMONG
from logs.memory import Memory
from recall.search.query import Query
from recall.search.term_positions import places

REREAD = 15
_GAP_CHARS = 16
_ORDER_BONUS = 0.6
_CROWDING, _MOST_CROWDING, _OVER_SHARE = 0.1, 0.3, 0.75
_SHORT_LIST, _SHARE_OF_LONG_LIST = 10, 15
_NOTE_BONUS = 0.3
_RECENCY_BONUS, _RECENCY_DAYS = 0.03, 30
_CONFIDENCE_BONUS = 0.1
_OPENS_BONUS, _OPENS_FOR_FULL_BONUS = 0.04, 8
_SAME_TEXT, _RIVAL_TEXT, _RIVAL_SCORE = 0.85, 0.6, 0.8
_COMPARED = 30
_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


@dataclass
class Hit:
    place: int
    matched: int
    """The place whose words matched: `place` itself or, for a topic, one of its additions."""
    session: int
    is_note: bool
    time: float
    parts: dict[str, float]
    """The score, part by part."""
    coverage: float
    """The share of the query's terms, weighted by rarity, that the memory has."""
    near_coverage: float
    """The same, counting its neighbours' terms too."""
    cosine: float | None
    similarity: float = 0

    @property
    def score(self) -> float:
        return sum(self.parts.values())


def reward_word_order(hits: list[Hit], query: Query, load: Callable[[Hit], Memory | None]) -> None:
    """Among the best few, favour those in which the query's words stand together. The index has no positions."""
    wanted = {term for pair in query.pairs for term in pair}
    for hit in hits[:REREAD] if query.pairs else ():
        if hit.coverage and (memory := load(hit)):
            text = folded(searchable_text(memory)[:4000]).lower()
            at = {term: places(text, term)[:_COMPARED] for term in wanted}
            together = sum(
                any(
                    -len(other) - _GAP_CHARS <= there - here <= len(one) + _GAP_CHARS
                    for here in at[one]
                    for there in at[other]
                )
                for one, other in query.pairs
            )
            if together:
                hit.parts["order"] = _ORDER_BONUS * together / len(query.pairs)


def break_ties(db: Connection, hits: list[Hit]) -> None:
    """Each bonus is a small share of the hit's own score, so none can lift a weak match over a strong one."""
    query = f"SELECT seq, confidence, count FROM memories LEFT JOIN opens USING (id) WHERE seq {AMONG}"
    known = {seq: rest for seq, *rest in db.execute(query, (json.dumps([hit.place for hit in hits]),))}
    now = time.time()
    for hit in hits:
        confidence, opens = known.get(hit.place, (None, None))
        bonuses = {
            "note": _NOTE_BONUS * hit.is_note * hit.coverage,
            "recency": _RECENCY_BONUS / (1 + max(now - hit.time, 0) / 86400 / _RECENCY_DAYS),
            "confidence": 0 if confidence is None else _CONFIDENCE_BONUS * (confidence - 0.5),
            "opened": _OPENS_BONUS * min(math.log1p(opens or 0) / math.log1p(_OPENS_FOR_FULL_BONUS), 1),
        }
        relevance = hit.score
        hit.parts |= {name: relevance * bonus for name, bonus in bonuses.items() if bonus}


def select(
    hits: list[Hit], limit: int, load: Callable[[Hit], Memory | None], folds_across_sessions: bool = True
) -> Iterator[tuple[Hit, Memory]]:
    """Best first. `load` gives None for a hit that must not be shown."""
    # The same for every long list, so that its pages agree.
    share = max(limit / 2, 3) if limit <= _SHORT_LIST else _SHARE_OF_LONG_LIST
    shown = _Shown(folds_across_sessions)
    taken: Counter[int] = Counter()
    done: set[int] = set()
    queue = [(-hit.score, -hit.time, number, 0) for number, hit in enumerate(hits)]
    heapq.heapify(queue)
    while queue:
        _, age, number, taken_then = heapq.heappop(queue)
        hit = hits[number]
        if taken[hit.session] != taken_then:
            hit.parts.pop("crowding", None)
            has_had_its_share = taken[hit.session] >= share
            loss = _OVER_SHARE if has_had_its_share else min(_CROWDING * taken[hit.session], _MOST_CROWDING)
            hit.parts["crowding"] = -hit.score * loss
            heapq.heappush(queue, (-hit.score, age, number, taken[hit.session]))
        elif hit.place not in done and (memory := load(hit)):
            for chosen, its_memory in _with_rivals(hit, memory, hits, done, load):
                done.add(chosen.place)
                if shown.admits(chosen, its_memory):
                    taken[chosen.session] += 1
                    yield chosen, its_memory


class _Shown:
    def __init__(self, folds_across_sessions: bool) -> None:
        self._folds_across_sessions = folds_across_sessions
        self._talk: dict[tuple[float, str | int], list[frozenset[bytes]]] = {}

    def admits(self, hit: Hit, memory: Memory) -> bool:
        """One word can be the whole point of a note, and so can a word of the query in any text."""
        if hit.is_note:
            return True
        within = memory.project if self._folds_across_sessions else hit.session
        words, alike = _words(memory), self._talk.setdefault((hit.coverage, within), [])
        if any(_is_alike(words, other, _SAME_TEXT) for other in alike[-_COMPARED:]):
            return False
        alike.append(words)
        return True


def _with_rivals(
    hit: Hit, memory: Memory, hits: list[Hit], done: set[int], load: Callable[[Hit], Memory | None]
) -> list[tuple[Hit, Memory]]:
    """A note with those that say nearly the same but answer no worse, newest first: the later may correct it."""
    group = [(hit, memory)]
    if not hit.is_note:
        return group
    words = _words(memory)
    peers = (other for other in hits if other.is_note and other.coverage >= hit.coverage and other.place not in done)
    for other in islice(peers, _COMPARED):
        if other is not hit and other.score >= _RIVAL_SCORE * hit.score and (rival := load(other)):
            said_differently = rival.content != memory.content and rival.confidence == memory.confidence
            if said_differently and _is_alike(words, _words(rival), _RIVAL_TEXT):
                group.append((other, rival))
    return sorted(group, key=lambda pair: (pair[0].time, pair[0].place), reverse=True)


def _words(memory: Memory) -> frozenset[bytes]:
    return frozenset(memory.content[:4000].lower().encode().translate(_NO_PUNCTUATION).split())


def _is_alike(one: frozenset[bytes], other: frozenset[bytes], share: float) -> bool:
    if not share * len(one) <= len(other) <= len(one) / share:
        return False
    shared = len(one & other)
    return shared > 0 and shared >= share * (len(one) + len(other) - shared)
