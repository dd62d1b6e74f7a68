"""Ranks what came after the best passages of an answer, which is where a matter is settled or overturned."""

import numpy as np

from recall.search.corpus import distinct
from recall.search.endings import withdrawals
from recall.search.endings.later import LaterSearch, Subject
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.features import Features, Values, spot_terms
from recall.search.rerank.ranker import PassageRanker, weighted
from recall.search.rerank.retrieval import Slots
from recall.search.rerank.splitting import Passage
from recall.search.rerank.variety import varied
from recall.search.rerank.weights import FOLLOW_UP_WEIGHTS

_SEARCHED_FROM, _QUOTED_ANYWAY = 4, 10
_MATCHES_EACH = 5
_MOST_CANDIDATES = 80
_LEAST_SUBJECT_SHARE = 0.1
_CROWDING_LOSS = 0.7


def follow_ups(later: LaterSearch, ranker: PassageRanker, ranked: list[Passage], least_score: float) -> list[Passage]:
    """Return one passage each of the memories that are later than the best of `ranked`, the likeliest ending first.

    One that scores below `least_score` as an answer must share a subject with the best, as a retraction does.
    """
    passages, features = follow_up_features(later, ranker, ranked)
    is_wanted = (features["as_answer"] > least_score) | (features["same_subject"] >= _LEAST_SUBJECT_SHARE)
    scores = weighted(features, FOLLOW_UP_WEIGHTS)
    best_of_memory: dict[int, tuple[float, Passage]] = {}
    for number in np.argsort(-scores, kind="stable"):
        if is_wanted[number]:
            best_of_memory.setdefault(passages[number].slot, (scores[number], passages[number]))
    return varied(best_of_memory.values(), later.retrieval.corpus, _CROWDING_LOSS)


def follow_up_features(
    later: LaterSearch, ranker: PassageRanker, ranked: list[Passage]
) -> tuple[list[Passage], Features]:
    """Return the candidates for follow-ups, and their features. `weights.py` says what each one means."""
    retrieval, corpus = later.retrieval, later.retrieval.corpus
    subjects = {passage: later.subject_of(passage.text) for passage in ranked[:_SEARCHED_FROM]}
    query = dict(zip(retrieval.terms, retrieval.term_weights / max(retrieval.term_weights.sum(), 1e-9), strict=True))
    best = [passage.slot for passage in ranked[:_QUOTED_ANYWAY]]
    earliest = corpus.time[best].min()
    found = [later.matches(passage, subject, _MATCHES_EACH) for passage, subject in subjects.items()]
    unread = np.setdiff1d(distinct(np.concatenate(found)), list({each.slot for each in ranked}), assume_unique=True)
    pool = sorted((*ranked[_QUOTED_ANYWAY:], *ranker.of(unread)), key=lambda passage: -passage.score)
    passages = [passage for passage in pool if corpus.time[passage.slot] > earliest][:_MOST_CANDIDATES]

    slots = np.array([passage.slot for passage in passages], np.intp)
    is_after = corpus.time[slots, None] > corpus.time[best]
    terms, shares = _table([query, *subjects.values()])
    has_terms, dialogue = spot_terms(passages, terms), dialogue_of(corpus)
    features = {
        "as_answer": [passage.score for passage in passages],
        "same_session": (is_after & (corpus.session[slots, None] == corpus.session[best])).any(axis=1),
        "query_terms": has_terms @ shares[:, 0],
        "same_subject": (has_terms @ shares[:, 1:] * is_after[:, : len(subjects)]).max(axis=1),
        "last_use": (has_terms * _lateness(later, slots, terms)) @ shares[:, 1:].mean(axis=1),
        "withdrawal": [withdrawals.speaks_of_change(passage) for passage in passages],
        "prompt": dialogue.is_prompt[slots],
        "closing": dialogue.is_closing[slots],
        "summary": [passage.memory.kind == "summary" for passage in passages],
    }
    return passages, {name: np.asarray(values, np.float64) for name, values in features.items()}


def _table(subjects: list[Subject]) -> tuple[list[str], Values]:
    """Return all terms of these subjects, and their shares: a row for each term, and a column for each subject."""
    terms = list({term: None for subject in subjects for term in subject})
    shares = np.array([[subject.get(term, 0.0) for subject in subjects] for term in terms])
    return terms, shares.reshape(len(terms), len(subjects))


def _lateness(later: LaterSearch, slots: Slots, terms: list[str]) -> Values:
    """Return how late each memory is among the uses of each term: a row for each slot, and a column for each term."""
    times = later.retrieval.corpus.written_time[slots]
    return np.array([later.lateness(term, times) for term in terms]).reshape(len(terms), len(slots)).T
