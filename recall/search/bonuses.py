"""Adjusts the candidates' scores by what the index does not hold: word order, confidence and use."""

import math
import time
from sqlite3 import Connection

from indexer.index.analysis import searchable_text
from indexer.index.folding import folded
from logs.db.search import Usage, usage_of
from recall.search.hit import Hit, Load
from recall.search.query import Query
from recall.search.term_positions import offsets_of
from recall.search.weights import Weights

WORD_ORDER_HITS = 15
"""How many of the best candidates are read for the order of their words."""
_MAX_GAP_CHARS = 16
_MAX_OCCURRENCES = 30
_READ_CHARS = 4000


def reward_word_order(hits: list[Hit], query: Query, load: Load, weights: Weights) -> None:
    """Among the best few, favour those in which the query's words stand together. The index has no positions."""
    if not query.pairs:
        return
    wanted = {term for pair in query.pairs for term in pair}
    for hit in hits[:WORD_ORDER_HITS]:
        if hit.coverage and (memory := load(hit)):
            text = folded(searchable_text(memory)[:_READ_CHARS]).lower()
            offsets = {term: offsets_of(text, term)[:_MAX_OCCURRENCES] for term in wanted}
            close_pairs = sum(
                any(
                    -len(second) - _MAX_GAP_CHARS <= second_at - first_at <= len(first) + _MAX_GAP_CHARS
                    for first_at in offsets[first]
                    for second_at in offsets[second]
                )
                for first, second in query.pairs
            )
            if close_pairs:
                hit.parts["order"] = weights.word_order * close_pairs / len(query.pairs)


def break_ties(db: Connection, hits: list[Hit], weights: Weights) -> None:
    """Favour notes, and memories that are recent, confident or often opened.

    Each bonus is a small share of the hit's own score, so none can lift a weak match over a strong one.
    """
    usage, unused, now = usage_of(db, (hit.seq for hit in hits)), Usage(None, None), time.time()
    for hit in hits:
        confidence, opens = usage.get(hit.seq, unused)
        bonuses = {
            "note": weights.note * hit.coverage if hit.is_note else 0,
            "recency": weights.recency / (1 + max(now - hit.time, 0) / 86400 / weights.recency_days),
            "confidence": 0 if confidence is None else weights.confidence * (confidence - 0.5),
            "opened": weights.opened * min(math.log1p(opens or 0) / math.log1p(weights.opens_for_full_bonus), 1),
        }
        score = hit.score
        hit.parts |= {name: score * bonus for name, bonus in bonuses.items() if bonus}
