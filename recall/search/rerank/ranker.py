"""Ranks passages as answers to a query: choose candidates, read the most promising, and score their passages."""

import numpy as np

from logs.memory import Memory
from recall.search.rerank.cues import intent_of
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.features import Features, FeatureSource, Values
from recall.search.rerank.retrieval import Retrieval, Slots
from recall.search.rerank.splitting import Passage, is_question
from recall.search.rerank.weights import WEIGHTS

_BEST_MATCHES, _MATCHES_WITH_CONTEXT = 200, 12
_TURNS_AROUND = np.arange(-2, 9)

_READ_FOR_SEARCH = 24
_LOOKUP_WORDS = 2
# What the best passage adds to its memory's score. One that is `_BONUS_RANGE` below it adds nothing.
# A query that only describes some work asks where it was done, which the first stage knows better.
_QUESTION_BONUS, _DESCRIPTION_BONUS, _BONUS_RANGE = 2.4, 0.5, 4.0


def rank_passages(retrieval: Retrieval, memory_count: int) -> list[Passage]:
    """Return the passages of the `memory_count` most promising memories, best first."""
    slots = candidates(retrieval)
    if not len(slots):
        return []
    source = FeatureSource(retrieval, slots)
    of_memory = weighted(source.of_memories())
    # No passage has more of the query's terms than its memory has.
    coverage = source.memory_coverage
    promise = of_memory + weighted({"coverage": np.sqrt(coverage), "nearby_coverage": coverage})
    chosen = np.argsort(-promise, kind="stable")[:memory_count]
    return _scored(source, of_memory, read(retrieval, slots, chosen))


def rank_passages_of(retrieval: Retrieval, wanted: Slots) -> list[Passage]:
    """Return the passages of the memories in these slots, best first, on the same scale as `rank_passages`."""
    slots = np.concatenate((candidates(retrieval), wanted))
    source = FeatureSource(retrieval, slots)
    numbers = np.arange(len(slots) - len(wanted), len(slots))
    return _scored(source, weighted(source.of_memories()), read(retrieval, slots, numbers))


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
    passages = rank_passages(retrieval, _READ_FOR_SEARCH)
    bonus = np.zeros(retrieval.corpus.size, np.float32)
    asks = is_question(query.text) or any(intent_of(query.text, matches_failure=False))
    most = _QUESTION_BONUS if asks else _DESCRIPTION_BONUS
    for passage in reversed(passages):
        # The first stage already puts an earlier asking of the question too high.
        if not passage.repeats_question:
            bonus[passage.slot] = most * max(1 - (passages[0].score - passage.score) / _BONUS_RANGE, 0)
    retrieval.ranking.add_answers(bonus)
    return passages


def candidates(retrieval: Retrieval) -> Slots:
    """Return the best matches, then the turns around the very best and the replies that close their exchanges."""
    if not retrieval.query.terms:
        return np.zeros(0, np.intp)
    best = retrieval.best_matches(_BEST_MATCHES)
    dialogue, top = dialogue_of(retrieval.corpus), best[:_MATCHES_WITH_CONTEXT, None]
    around = np.clip(top + _TURNS_AROUND, 0, retrieval.corpus.size - 1)
    around = around[dialogue.thread[around] == dialogue.thread[top]]
    closing = np.flatnonzero(dialogue.is_closing)
    closing = closing[np.isin(dialogue.exchange[closing], dialogue.exchange[top])]
    slots = np.concatenate((best, around, closing[:_BEST_MATCHES]))
    return retrieval.distinct(slots[retrieval.readable[slots]])


def read(retrieval: Retrieval, slots: Slots, numbers: Slots) -> list[tuple[int, Memory]]:
    """Return the memories of the candidates with these numbers, each once and with its number."""
    by_id: dict[str, tuple[int, Memory]] = {}
    memories = retrieval.memories(slots[numbers])
    for number, memory in zip(numbers.tolist(), memories, strict=True):
        if memory:
            by_id.setdefault(memory.id, (number, memory))
    return list(by_id.values())


def weighted(features: Features, weights: dict[str, float] = WEIGHTS) -> Values:
    return np.asarray(np.dot([weights[name] for name in features], list(features.values())))


def _scored(source: FeatureSource, of_memory: Values, memories: list[tuple[int, Memory]]) -> list[Passage]:
    passages, owner, features = source.of_passages(memories)
    scores = of_memory[owner] + weighted(features)
    for passage, score, repeats in zip(passages, scores.tolist(), features["repeats_question"], strict=True):
        passage.score, passage.repeats_question = score, bool(repeats)
    return sorted(passages, key=lambda passage: -passage.score)
