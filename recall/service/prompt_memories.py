"""Finds the memories that bear on a prompt. The passage ranker orders them, and `RelevanceScorer` decides on each."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from logs.memory import Kind, Memory
from logs.settings import Settings
from logs.view import ReadView
from recall.search.endings.later import LaterSearch
from recall.search.endings.revisions import revisions_of
from recall.search.rerank.match import match_of
from recall.search.rerank.ranker import PassageRanker
from recall.search.rerank.retrieval import Retrieval
from recall.search.rerank.splitting import Passage, opening_of
from recall.service.relevance import MAX_RELEVANCE, RelevanceScorer, RelevantMemory

_MEMORIES_READ, _MATCHES_SCORED = 24, 10
_STRONG_MATCH_BONUS = 0.08
# A memory that is relevant only through its session must say something, and rank close to the best.
_FEWEST_CHARS, _SCORE_RANGE = 40, 2.0
_TERMS_OF_A_QUESTION = 3


def relevant_memories(
    view: ReadView, retrieval: Retrieval, scorer: RelevanceScorer, settings: Settings, in_context: set[int]
) -> Iterator[RelevantMemory]:
    """Yield the memories that are relevant, or in a session with a relevant one, best first.

    An answer often has few of its question's words, so it cannot be judged alone.
    """
    ranked = PassageRanker(retrieval).best(_MEMORIES_READ)
    by_slot: dict[int, list[Passage]] = {}
    for passage in ranked:
        by_slot.setdefault(passage.slot, []).append(passage)
    matches = retrieval.best_matches(_MATCHES_SCORED)
    scored = dict(retrieval.read(matches)) | {slot: passages[0].memory for slot, passages in by_slot.items()}
    bonus = _STRONG_MATCH_BONUS if match_of(retrieval) == "strong" else 0
    session_of = retrieval.corpus.session

    @cache
    def relevance(slot: int) -> float:
        # Being told what one has just typed is of use only if it was a question.
        if scorer.repeats_prompt(scored[slot]) and len(scorer.idf) < _TERMS_OF_A_QUESTION:
            return 0
        cosine = float(retrieval.ranking.scores.cosine[slot])
        return min(scorer.relevance(scored[slot], None if np.isnan(cosine) else cosine) + bonus, MAX_RELEVANCE)

    later = LaterSearch(retrieval)
    for slot, passages in by_slot.items():
        best, threshold = passages[0], _threshold(settings, passages[0].memory)
        is_close = len(best.text) >= _FEWEST_CHARS and best.score > ranked[0].score - _SCORE_RANGE
        deciding_slots = [other for other in scored if session_of[other] == session_of[slot]] if is_close else [slot]
        if not any(relevance(other) >= threshold for other in deciding_slots):
            continue
        response = _response_to(view, best.memory, in_context)
        if scorer.repeats_prompt(best.memory) and not response:
            continue
        revisions = revisions_of(later, best)
        if response and not revisions:
            revisions = revisions_of(later, opening_of(response, int(retrieval.corpus.slot_of[response.seq])))
        # The session has the later word already, and must not be handed the earlier one alone.
        if all(retrieval.allowed[revision.slot] for revision in revisions):
            yield RelevantMemory(passages, response, revisions)


def _threshold(settings: Settings, memory: Memory) -> float:
    return settings.thinking_min_similarity if memory.kind == "thinking" else settings.episodic_min_similarity


def _response_to(view: ReadView, memory: Memory, in_context: set[int]) -> Memory | None:
    """Return the reply to a prompt, or what was done after a failure, unless the session has it already."""
    if memory.kind != "prompt" and not memory.failed:
        return None
    kinds: tuple[Kind, ...] = ("prompt", "reply", "action") if memory.failed else ("prompt", "reply")
    turn = view.adjacent_turn(memory, kinds, after=True)
    return None if turn is None or turn.kind == "prompt" or turn.seq in in_context else turn
