"""Ranks what came after the best passages of an answer, which is where a matter is settled or overturned."""

import numpy as np

from recall.search.endings import withdrawals
from recall.search.endings.later import LaterSearch, Subject
from recall.search.rerank.features import Features, Values, spot_terms
from recall.search.rerank.ranker import PassageRanker, weighted
from recall.search.rerank.splitting import Passage
from recall.search.rerank.weights import FOLLOW_UP_WEIGHTS

_SEARCHED_FROM, _QUOTED_ANYWAY = 4, 10
_MATCHES_EACH = 5
_MOST_CANDIDATES = 80
_LEAST_SUBJECT_SHARE = 0.1


def follow_ups(later: LaterSearch, ranker: PassageRanker, ranked: list[Passage], least_score: float) -> list[Passage]:
    """Return the passages that are later than one of the best of `ranked`, the likeliest ending first.

    One that scores below `least_score` as an answer must share a subject with the best, as a retraction does.
    """
    passages, features = follow_up_features(later, ranker, ranked)
    is_wanted = (features["as_answer"] > least_score) | (features["same_subject"] >= _LEAST_SUBJECT_SHARE)
    order = np.argsort(-weighted(features, FOLLOW_UP_WEIGHTS), kind="stable")
    return [passages[number] for number in order if is_wanted[number]]


def follow_up_features(
    later: LaterSearch, ranker: PassageRanker, ranked: list[Passage]
) -> tuple[list[Passage], Features]:
    retrieval, corpus = later.retrieval, later.retrieval.corpus
    subjects = {passage: later.subject_of(passage.text) for passage in ranked[:_SEARCHED_FROM]}
    found = np.concatenate([later.matches(passage, subject, _MATCHES_EACH) for passage, subject in subjects.items()])
    unread = np.setdiff1d(found, [passage.slot for passage in ranked])
    best = [passage.slot for passage in ranked[:_QUOTED_ANYWAY]]
    earliest = corpus.time[best].min()
    pool = sorted((*ranked[_QUOTED_ANYWAY:], *ranker.of(unread)), key=lambda passage: -passage.score)
    passages = [passage for passage in pool if corpus.time[passage.slot] > earliest][:_MOST_CANDIDATES]

    slots = np.array([passage.slot for passage in passages], np.intp)
    is_after = corpus.time[slots, None] > corpus.time[best]
    query = dict(zip(retrieval.terms, retrieval.term_weights / max(retrieval.term_weights.sum(), 1e-9), strict=True))
    shares = _shares(passages, [query, *subjects.values()])
    features = {
        "as_answer": [passage.score for passage in passages],
        "after_best": is_after.mean(axis=1),
        "same_session": (is_after & (corpus.session[slots, None] == corpus.session[best])).any(axis=1),
        "query_terms": shares[:, 0],
        "same_subject": (shares[:, 1:] * is_after[:, : len(subjects)]).max(axis=1),
        "withdrawal": [withdrawals.speaks_of_change(passage) for passage in passages],
    }
    return passages, {name: np.asarray(values, np.float64) for name, values in features.items()}


def _shares(passages: list[Passage], subjects: list[Subject]) -> Values:
    """Return how much of each subject each passage has: a row for each passage, and a column for each subject."""
    terms = list({term: None for subject in subjects for term in subject})
    shares = np.array([[subject.get(term, 0.0) for subject in subjects] for term in terms])
    return np.asarray(spot_terms(passages, terms) @ shares.reshape(len(terms), len(subjects)))
