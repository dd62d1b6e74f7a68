"""The labelled queries, their folds, and the stores that they are asked of."""

import json
import os
import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

from bench.answers import changed_answers
from bench.harness import throwaway_home
from logs.store import Store
from recall.service.caller import Caller

FOLDS, NO_FOLD = 5, -1


@dataclass
class Item:
    data_set: str
    """`questions`, `changed`, `commits` or `locomo`."""
    store: Path
    row: dict
    fold: int

    @property
    def is_question(self):
        return self.data_set in ("questions", "changed")

    @property
    def spans(self):
        """The texts that answer it, or None if only its sessions are labelled."""
        return self.row.get("answers", self.row.get("evidence"))

    def caller(self):
        return _caller(self.store, self.row.get("cwd", str(self.store)))


@cache
def _caller(store, project):
    return Caller(Store(store), project)


@contextmanager
def home_of(store, command=None, corpus=None, *, embedding=True):
    """Yield a throwaway home that uses a kept store, and runs another release if `command` is given."""
    with throwaway_home(corpus, embedding=embedding, command=command) as home:
        home.store, home.env["LOCAL_RECALL_HOME"] = store, str(store)
        yield home


def build_store(corpus, store, command=None, *, embedding=True):
    """Index a corpus. A store that is up to date is left as it is."""
    with home_of(store, command, corpus, embedding=embedding) as home:
        home.run("index", *(["--embed"] if embedding else []))


def load(corpora, questions, stores, seed):
    """Return every query of the four data sets. All whose chief session is the same are in the same fold."""
    files = [
        ("questions", "coding-sessions", questions),
        ("commits", "coding-sessions", corpora / "coding-sessions" / "queries.jsonl"),
        ("locomo", "locomo", corpora / "locomo" / "queries.jsonl"),
    ]
    rows = [(name, stores / corpus, row) for name, corpus, path in files for row in _rows(path)]
    rows += [("changed", stores / "coding-sessions", row) for row in changed_answers.rows(stores / "coding-sessions")]
    # Of several right sessions, the one that most queries share would leak the most between folds.
    uses = Counter(session for *_, row in rows for session in row["sessions"])

    def fold_of(row):
        chief = max(sorted(row["sessions"]), key=uses.get, default=row["query"])
        return random.Random(f"{seed} {chief}").randrange(FOLDS)

    return [Item(name, store, row, fold_of(row)) for name, store, row in rows]


def _rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@contextmanager
def embeddings(is_on):
    with mock.patch.dict(os.environ, LOCAL_RECALL_EMBEDDER="on" if is_on else "off"):
        yield


def squeezed(text):
    return " ".join(text.split())
