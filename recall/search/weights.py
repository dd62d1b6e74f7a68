"""How much each signal counts in a score. docs/benchmarks.md gives the method by which they were fitted."""

from msgspec import Struct

PRIOR_MEMORIES = 200
"""Rarity is judged as if the store had this many more memories. In a new one, every known word would seem common."""


class Weights(Struct, frozen=True, kw_only=True):
    # BM25 of the memory itself, of the memory with its neighbouring turns, and of its whole session.
    words: float = 0.4
    neighbours: float = 1.2
    session: float = 0.6
    k1: float = 1.2
    session_k1: float = 1.5
    b: float = 0.6
    neighbour_kernel: tuple[float, ...] = (0.14, 0.24, 0.4, 1, 0.6, 0.36, 0.22)
    """What a turn passes to each of the three turns before and after it. An answer follows its question."""

    # Query terms that count for less than 1.
    corrected_term: float = 0.7
    time_term: float = 0.3

    # Cosine similarity, at the same three levels as BM25.
    meaning: float = 0.45
    neighbours_meaning: float = 0.45
    session_meaning: float = 0.4

    # Bonuses that are added to a score.
    period: float = 1.15
    period_decay_days: float = 4
    named_mention: float = 1.0
    """For a note that mentions a file or an identifier of the query."""
    keyword_mention: float = 0.15
    """For a note that has a plain word of the query as a keyword."""
    file_edit: float = 0.5
    word_order: float = 0.6
    abandoned_loss: float = 0.75
    """The share of its score that a rewound or refused memory loses."""
    after_failure: float = 0.8
    """The share of a failure's score that the turns after it are raised to."""

    # Penalties, as shares of the `neighbours` part.
    routine_action: float = 0.1
    brevity: float = 0.8

    # Tie-breakers, as shares of the hit's own score.
    note: float = 0.3
    recency: float = 0.03
    recency_days: float = 30
    confidence: float = 0.1
    opened: float = 0.04
    opens_for_full_bonus: int = 8

    # Penalties for further hits from one session, as shares of the hit's own score.
    crowding_per_hit: float = 0.1
    max_crowding: float = 0.3
    over_quota: float = 0.75
