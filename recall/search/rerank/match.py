"""Whether the store is likely to hold an answer at all. A search has a best hit even when it does not."""

import math

import numpy as np

from indexer.index.analysis import terms
from recall.search.rerank.cues import without_stack_frames
from recall.search.rerank.retrieval import Retrieval
from recall.search.routine_words import ROUTINE_TERMS
from recall.search.strength import MatchStrength
from recall.search.weights import PRIOR_MEMORIES

_JUDGED_MEMORIES = 30
_TURNS_AROUND = np.arange(-2, 3)
_ROUTINE_WEIGHT, _UNKNOWN_NUMBER_WEIGHT, _UNSTEMMED_WEIGHT = 0.5, 0.2, 0.5
_CORRECTION_CREDIT = 0.5
_FRAME_WEIGHT = 0.2
_STRONG_SHARE, _LEAST_SHARE = 0.55, 0.08
_USUAL_COSINE, _LEAST_COSINE = 0.6, 0.35


def match_of(retrieval: Retrieval | None) -> MatchStrength:
    """Judge by the share of the query's terms that one place in a conversation has, and by closeness in meaning."""
    if retrieval is None:
        return "none"
    best = retrieval.best_matches(_JUDGED_MEMORIES)
    if not len(best):
        return "none"
    weights = _term_weights(retrieval)
    if not weights:
        return "strong"  # Filters or a date alone chose the memories.
    corrections = retrieval.ranking.lookup.corrections
    credit = {
        corrections.get(term, term): w * (_CORRECTION_CREDIT if term in corrections else 1)
        for term, w in weights.items()
    }
    around = np.clip(best[:, None] + _TURNS_AROUND, 0, retrieval.corpus.size - 1)
    has_terms = retrieval.has_terms(around.ravel()).reshape(*around.shape, len(retrieval.terms)).max(axis=1)
    share = float((has_terms @ [credit.get(term, 0.0) for term in retrieval.terms]).max()) / sum(weights.values())
    cosines = retrieval.ranking.scores.cosine[best]
    # A memory that is not embedded has no cosine, and is judged by its words alone.
    adjustment = (float(np.nan_to_num(cosines, nan=_USUAL_COSINE).max()) - _USUAL_COSINE) / 2
    if share + adjustment >= _STRONG_SHARE:
        return "strong"
    return "weak" if share >= _LEAST_SHARE or (cosines >= _LEAST_COSINE).any() else "none"


def _term_weights(retrieval: Retrieval) -> dict[str, float]:
    """Return the square of each term's IDF, so that a subject which no memory names outweighs the words around it."""
    weights, outside_frames = {}, set(terms(without_stack_frames(retrieval.query.text)))
    for term in retrieval.query.terms:
        if term in retrieval.query.time_terms:
            continue
        frequency = retrieval.ranking.lookup.document_frequencies[term]
        weight = math.log((retrieval.corpus.count + PRIOR_MEMORIES) / (frequency + 0.5))
        if term in ROUTINE_TERMS:
            weight *= _ROUTINE_WEIGHT
        if term not in outside_frames:
            weight *= _FRAME_WEIGHT
        # Ports, hashes and line numbers differ each time that the same error occurs.
        if not frequency and not term.isalpha():
            weight *= _UNKNOWN_NUMBER_WEIGHT
        # In other scripts, an unknown term is often a known word's ending, or the characters between two words.
        elif not frequency and not term.isascii():
            weight *= _UNSTEMMED_WEIGHT
        weights[term] = weight**2
    return weights
