"""A candidate's score, and the similarity that a reply shows for it."""

from collections.abc import Callable
from dataclasses import dataclass

from logs.memory import Memory


@dataclass
class Hit:
    seq: int
    matched_seq: int
    """The memory whose words matched: this one or, for a topic, one of its additions."""
    session: int
    """The session's number in the corpus."""
    is_note: bool
    time: float
    parts: dict[str, float]
    """The score, part by part."""
    coverage: float
    """The share of the query's terms, weighted by IDF, that the memory has."""
    near_coverage: float
    """The same share, counting the terms of its neighbours too."""
    cosine: float | None
    similarity: float = 0

    @property
    def score(self) -> float:
        return sum(self.parts.values())


Load = Callable[[Hit], Memory | None]
"""Returns a hit's memory, or None if the hit must not be shown."""


def set_similarities(hits: list[Hit]) -> None:
    """Give each hit a similarity from 0 to 1, which never rises down the list.

    A score only compares hits with each other, so it is scaled by how well the best hits match in absolute terms.
    """
    if not hits:
        return
    best_quality = max(_match_quality(hit) for hit in hits[:3])
    top_score, ceiling = max(hit.score for hit in hits) or 1, 1.0
    for hit in hits:
        ceiling = hit.similarity = round(max(min(best_quality * hit.score / top_score, ceiling), 0), 3)


def _match_quality(hit: Hit) -> float:
    by_words: float = (0.75 * hit.coverage + 0.25 * hit.near_coverage) ** 1.5
    if hit.cosine is None:
        return by_words
    by_meaning = min(max(hit.cosine - 0.15, 0) / 0.65, 1)
    return 0.65 * max(by_words, by_meaning) + 0.35 * min(by_words, by_meaning)
