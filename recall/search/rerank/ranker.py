"""Ranks passages as answers to a query: choose candidates, read the most promising, and score their passages."""

from functools import cached_property

import numpy as np

from recall.search.rerank.cues import intent_of
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.features import Features, FeatureSource, Values
from recall.search.rerank.retrieval import BEST_MATCHES, Retrieval, Slots
from recall.search.rerank.splitting import Passage, is_question
from recall.search.rerank.weights import WEIGHTS

_MATCHES_WITH_CONTEXT = 12
_TURNS_AROUND = np.arange(-2, 9)

_READ_FOR_SEARCH = 24
_LOOKUP_WORDS = 2
# What the best passage adds to its memory's score. One that is `_BONUS_RANGE` below it adds nothing.
# A query that only describes some work asks where it was done, which the first stage knows better.
_QUESTION_BONUS, _DESCRIPTION_BONUS, _BONUS_RANGE = 2.4, 0.3, 4.0
_ABANDONED_PENALTY = 2.0


class PassageRanker:
    """Scores passages for one query, all on the same scale."""

    def __init__(self, retrieval: Retrieval) -> None:
        self._retrieval = retrieval
        self.candidates = _candidates(retrieval)

    @cached_property
    def features(self) -> FeatureSource:
        """There are none unless there are candidates."""
        return FeatureSource(self._retrieval, self.candidates)

    def best(self, memory_count: int) -> list[Passage]:
        """Return the passages of the `memory_count` most promising candidates, best first."""
        if not len(self.candidates):
            return []
        of_memory = weighted(self.features.of_memories(self.candidates))
        # No passage has more of the query's terms than its memory has.
        coverage = self.features.coverage(self.candidates)
        promise = of_memory + weighted({"coverage": np.sqrt(coverage), "nearby_coverage": coverage})
        chosen = np.argsort(-promise, kind="stable")[:memory_count]
        return self._scored(self.candidates[chosen], of_memory[chosen])

    def of(self, slots: Slots) -> list[Passage]:
        """Return the passages of the memories in these slots, best first."""
        return self._scored(slots, weighted(self.features.of_memories(slots)))

    def _scored(self, slots: Slots, of_memory: Values) -> list[Passage]:
        passages, owner, features = self.features.of_passages(slots)
        scores = of_memory[owner] + weighted(features)
        for passage, score, repeats in zip(passages, scores.tolist(), features["repeats_question"], strict=True):
            passage.score, passage.repeats_question = score, bool(repeats)
            if passage.memory.abandoned:
                passage.score -= _ABANDONED_PENALTY
        return sorted(passages, key=lambda passage: -passage.score)


def rerank(retrieval: Retrieval) -> list[Passage]:
    """Add each memory's best passage to its score in a search, and return the passages.

    A lookup of a word or two asks where they occur, so it keeps the order of the first stage.
    """
    query = retrieval.query
    words = len(query.text.split())
    # An identifier is one word of several terms, but so is a whole question in a script without spaces.
    is_lookup = (words <= _LOOKUP_WORDS and query.text.isascii()) or (
        words <= _LOOKUP_WORDS + 1 and len(query.terms) <= _LOOKUP_WORDS
    )
    if is_lookup or query.is_only_phrases:
        return []
    passages = PassageRanker(retrieval).best(_READ_FOR_SEARCH)
    bonus = np.zeros(retrieval.corpus.size, np.float32)
    asks = is_question(query.text) or any(intent_of(query.text, matches_failure=False))
    most = _QUESTION_BONUS if asks else _DESCRIPTION_BONUS
    for passage in reversed(passages):
        # The first stage already puts an earlier asking of the question too high.
        if not passage.repeats_question:
            bonus[passage.slot] = most * max(1 - (passages[0].score - passage.score) / _BONUS_RANGE, 0)
    retrieval.ranking.add_answers(bonus)
    return passages


def _candidates(retrieval: Retrieval) -> Slots:
    """Return the best matches, then the turns around the very best and the replies that close their exchanges."""
    if not retrieval.query.terms:
        return np.zeros(0, np.intp)
    best = retrieval.best_matches()
    dialogue, top = dialogue_of(retrieval.corpus), best[:_MATCHES_WITH_CONTEXT, None]
    around = np.clip(top + _TURNS_AROUND, 0, retrieval.corpus.size - 1)
    around = around[dialogue.thread[around] == dialogue.thread[top]]
    closing = dialogue.closing[np.isin(dialogue.exchange[dialogue.closing], dialogue.exchange[top])]
    slots = np.concatenate((best, around, closing[:BEST_MATCHES]))
    return retrieval.distinct(slots[retrieval.readable[slots]])


def weighted(features: Features, weights: dict[str, float] = WEIGHTS) -> Values:
    return np.asarray(np.dot([weights[name] for name in features], list(features.values())))
