"""Ranks whole sessions, from the first stage's scores of their turns."""

import numpy as np

from recall.search.rerank.retrieval import Retrieval


def best_turn_of_each_session(retrieval: Retrieval) -> list[int]:
    """Return the `seq` of the best turn of each session that matches, best first and then newest first."""
    corpus, ranking = retrieval.corpus, retrieval.ranking
    matches = ranking.eligible & retrieval.allowed
    if retrieval.query.phrases:
        matches &= ranking.with_phrase_words()
    keys = (retrieval.total + 1 + corpus.time_tiebreak) * matches
    peaks = np.maximum.reduceat(keys, corpus.session_starts)
    slots = np.flatnonzero(matches & (keys == peaks[corpus.session]))
    slots = slots[np.unique(corpus.session[slots], return_index=True)[1]]
    seqs: list[int] = corpus.seq_of[slots[np.argsort(-keys[slots])]].tolist()
    return seqs
