"""Fits the weights: a softmax over each query's passages, with an L2 penalty."""

import re
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from bench.answers.data import FOLDS, NO_FOLD, embeddings, squeezed
from recall.search.endings.follow_ups import follow_up_features
from recall.search.endings.later import LaterSearch
from recall.search.rerank import weights
from recall.search.rerank.ranker import PassageRanker
from recall.service.answers.quotes import MEMORIES_READ
from recall.service.retrieval import request_for, searchable_view
from recall.service.search import EPISODIC
from recall.service.search_arguments import SearchArguments

SHARE_OF_LOSS = {"questions": 1.0, "changed": 0.3, "commits": 0.3, "locomo": 0.3, "changed answers": 1.0}
L2_PENALTY = 0.003
PRIOR = {"repeats_question": -3.0, "outcome": 4.0}
"""The penalty pulls a weight towards this, or else zero. The labelled questions seldom have these features."""
_NEWTON_STEPS = 12
_SHORTEST_FRAGMENT = 40


class Example(NamedTuple):
    data_set: str
    fold: int
    features: np.ndarray
    """A row for each passage, and a column for each weight."""
    is_right: np.ndarray


def fit_folds(items):
    """Return a model for each fold, fitted without that fold, and for `NO_FOLD` one that is fitted to all.

    A model is the weights of the ranker and of the follow-ups, by name. The features are computed once.
    """
    folds = [*range(FOLDS), NO_FOLD]
    with embeddings(True):
        examples = [example for item in items if (example := example_of(item))]
        models = {fold: fit([one for one in examples if one.fold != fold], weights.WEIGHTS) for fold in folds}
        questions = [item for item in items if item.is_question and item.spans]
        for fold, model in models.items():
            with using(model):
                later = [follow_up_example_of(item) for item in questions if item.fold != fold]
            model.update(fit([one for one in later if one], weights.FOLLOW_UP_WEIGHTS))
    return models


@contextmanager
def using(model):
    """Have the product rank with these weights."""
    with ExitStack() as stack:
        for table in (weights.WEIGHTS, weights.FOLLOW_UP_WEIGHTS):
            stack.enter_context(mock.patch.dict(table, {name: model[name] for name in table.keys() & model.keys()}))
        yield


@contextmanager
def first_stage(item, project):
    caller = item.caller()
    request = request_for(caller, SearchArguments(item.row["query"], project=project), EPISODIC)
    with searchable_view(caller) as view:
        yield caller.searcher().retrieve(view, request)


def example_of(item):
    """Return the features of every passage of every candidate, or None if no passage is right."""
    with first_stage(item, item.row.get("project", "all")) as retrieval:
        ranker = PassageRanker(retrieval)
        if not len(ranker.candidates):
            return None
        passages, owner, features = ranker.features.of_passages(ranker.candidates)
        features |= {name: values[owner] for name, values in ranker.features.of_memories(ranker.candidates).items()}
    is_right = np.array([_is_right(item, passage) for passage in passages])
    table = np.array([features[name] for name in weights.WEIGHTS], np.float32).T
    return Example(item.data_set, item.fold, table, is_right) if is_right.any() else None


def follow_up_example_of(item):
    """Return the features of a question's follow-ups, or None if none of them is right."""
    with first_stage(item, "all") as retrieval:
        ranker = PassageRanker(retrieval)
        passages, features = follow_up_features(LaterSearch(retrieval), ranker, ranker.best(MEMORIES_READ))
    is_right = np.array([_is_right(item, passage) for passage in passages])
    table = np.array([features[name] for name in weights.FOLLOW_UP_WEIGHTS], np.float32).T
    group = "changed answers" if item.row.get("stale") else item.data_set
    return Example(group, item.fold, table, is_right) if is_right.any() else None


def _is_right(item, passage):
    if item.spans is None:
        return passage.memory.session_id in item.row["sessions"]
    text = squeezed(passage.text)
    return any(span in text or (len(text) > _SHORTEST_FRAGMENT and text in span) for span in map(squeezed, item.spans))


def fit(examples, names):
    """Return the weights by name.

    A query has several right passages, of which one is enough. So the target favours those that already score
    well, by the square root of their probability.
    """
    table = np.concatenate([example.features for example in examples]).astype(np.float64)
    is_right = np.concatenate([example.is_right for example in examples])
    sizes = [len(example.is_right) for example in examples]
    starts, query = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    counts = Counter(example.data_set for example in examples)
    share = np.array([SHARE_OF_LOSS[example.data_set] / counts[example.data_set] for example in examples])

    def normalised(values):
        return values / np.add.reduceat(values, starts)[query]

    prior = np.array([PRIOR.get(name, 0.0) for name in names])
    fitted = prior.copy()
    for step in range(_NEWTON_STEPS):
        scores = table @ fitted
        probability = normalised(np.exp(scores - np.maximum.reduceat(scores, starts)[query]))
        target = normalised(np.sqrt(probability) * is_right)
        gradient = table.T @ ((probability - target) * share[query]) + L2_PENALTY * (fitted - prior)
        weighted = table * probability[:, None]
        means = np.add.reduceat(weighted, starts)
        hessian = (weighted * share[query, None]).T @ table - (means * share[:, None]).T @ means
        # Full steps from zero overshoot.
        fitted -= np.linalg.solve(hessian + L2_PENALTY * np.eye(len(fitted)), gradient) * min(0.3 * (step + 1), 1)
    return {name: round(float(value), 2) for name, value in zip(names, fitted, strict=True)}


def write_weights(fitted):
    path = Path(weights.__file__)
    text = path.read_text(encoding="utf-8")
    path.write_text(re.sub(r'"(\w+)": [-\d.]+', lambda entry: f'"{entry[1]}": {fitted[entry[1]]}', text), "utf-8")
