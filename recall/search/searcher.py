"""Runs searches for one caller, keeping the index open between them."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import searchable_text
from indexer.index.embedder import ModelUnavailable
from indexer.index.postings import code_of
from indexer.index.view import IndexView
from leader.stamp import holder
from logs.db import memory_log, topics
from logs.db.connection import snapshot
from logs.inbox import doorbell
from logs.inbox.pending import Pending
from logs.limits import BYTES_PER_TOKEN
from logs.memory import Kind, Memory
from recall.search.arguments import SearchArguments
from recall.search.candidates import Ranking
from recall.search.corpus import Field, Floats
from recall.search.filters import Filters
from recall.search.listing import Listing
from recall.search.query import Query, plain_words
from recall.search.selection import REREAD, Hit, break_ties, reward_word_order, select
from recall.search.semantic import Meaning
from recall.search.warnings import StoreWarnings
from recall.service.caller import Caller

_SETTLE_SECONDS = 0.5
_MOST_CANDIDATES = 5000


@dataclass
class Found:
    db: Connection
    """The snapshot that every hit was checked against."""
    hidden: set[str]
    hits: list[tuple[Hit, Memory]] = field(default_factory=list)
    worth: dict[str, float] = field(default_factory=dict)
    having: dict[str, int] = field(default_factory=dict)
    """For each term of the query, how many of the `among` memories that were ranked have it."""
    among: int = 0
    warnings: list[str] = field(default_factory=list)
    listing: Listing | None = None


class _Retired(NamedTuple):
    """What the index holds that is not current, as of one revision of the database."""

    revision: int
    seqs: NDArray[np.intp]
    additions: NDArray[np.intp]
    """Each row is an earlier addition that its topic still shows, and the topic's current version."""


class Searcher:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._turn = threading.Lock()
        self._view = IndexView(caller.store.index)
        self._meaning = Meaning(caller.store.index)
        self._warnings = StoreWarnings(caller)
        self._field: tuple[object, Field] | None = None
        self._retired: _Retired | None = None

    @contextmanager
    def search(
        self,
        arguments: SearchArguments,
        usual_kinds: Iterable[Kind],
        skipping: Callable[[Connection], Iterable[int]] = lambda db: (),
        *,
        unfinished: bool = False,
        exhaustive: bool = False,
    ) -> Iterator[Found]:
        """`skipping` gives the `seq` of memories that must not be hits. If `unfinished`, the last word may be too.

        If `exhaustive`, a text that several sessions repeat is a hit in each, and `Found.listing` has every match.
        """
        settings = self._caller.settings()
        query = Query(arguments.query, unfinished=unfinished)
        project = self._caller.scope(arguments.project)
        filters = Filters(arguments, usual_kinds, project or self._caller.project)
        with self._turn, self._snapshot() as (db, pending):
            found = Found(db, pending.hidden(db), warnings=self._warnings.current(db, pending, self._view.unsearched))
            field = self._field_of(db, project, pending.unlisted(db))
            if field.count:
                allowed = filters.allowed(db, field, self._view.uncommitted)
                allowed[field.slot_of[list(skipping(db))]] = False
                field.extend_to_additions(allowed)
                cosines = self._meaning.begin(db, settings, query.text, field.places) if query.terms else None
                ranking = self._ranking(found, field, query, filters, cosines)
                if exhaustive:
                    ranking.folds_across_sessions = False
                    slots, queued = ranking.every_match(allowed), self._view.uncommitted
                    found.listing = Listing(db, found.hidden, queued, field, slots, query.phrases)
                self._find(found, ranking, allowed, arguments)
                found.worth, found.having, found.among = ranking.worth, ranking.having, field.count
            yield found

    @contextmanager
    def _snapshot(self) -> Iterator[tuple[Connection, Pending]]:
        """The inbox, then the database, then the index: the reverse of the order in which they are written."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        for attempt in range(1000):
            pending = self._caller.inbox.look()
            with snapshot(self._caller.store) as db:
                self._view.refresh(db, pending.notes(db))
                # A part can be merged away just after the snapshot began; a topic's write needs the leader.
                if not (self._view.has_missing_parts and attempt < 2) and not (
                    time.monotonic() < deadline and self._awaits_leader(db, pending)
                ):
                    yield db, pending
                    return
            doorbell.ring(self._caller.store)
            time.sleep(0.003)

    def _awaits_leader(self, db: Connection, pending: Pending) -> bool:
        if not pending.saves(db).needing_leader:
            return False
        current = holder(self._caller.store.home)
        return current is not None and current.state != "stalled"

    def _field_of(self, db: Connection, project: str | None, unlisted: set[str]) -> Field:
        revision, unlisted_seqs = memory_log.revision(db), sorted(memory_log.seqs_of(db, unlisted))
        if self._retired is None or self._retired.revision != revision:
            additions = np.array(list(topics.earlier_additions(db).items()), np.intp).reshape(-1, 2)
            self._retired = _Retired(revision, np.array(memory_log.unsearchable_seqs(db), np.intp), additions)
        key = (self._view.generation, project, revision, unlisted_seqs)
        if self._field is None or self._field[0] != key:
            columns, additions = self._view.columns, self._retired.additions
            is_live = columns["kind"] > 0
            is_indexed = is_live[additions[:, 0]]
            is_live[self._retired.seqs] = False
            is_live[unlisted_seqs] = False
            is_live[additions[:, 0]] = is_indexed & is_live[additions[:, 1]]
            is_live[unlisted_seqs] = False
            if project is not None:
                is_live &= columns["project"] == code_of(project)
            self._field = (key, Field(columns, is_live, additions))
        return self._field[1]

    def _ranking(
        self, found: Found, field: Field, query: Query, filters: Filters, cosines: Future[Floats] | None
    ) -> Ranking:
        ranking = Ranking(self._view, field, query)
        ranking.add_entities(found.db)
        ranking.add_edits(filters.edits_of_file(found.db))
        if filters.narrows and not query.terms:
            ranking.admit_all()
        if cosines:
            try:
                ranking.add_meaning(cosines.result())
            except ModelUnavailable as error:
                found.warnings.append(f"Searched by keyword only: {error}")
        return ranking

    def _find(self, found: Found, ranking: Ranking, allowed: NDArray[np.bool_], arguments: SearchArguments) -> None:
        query = ranking.query
        if query.phrases:
            found.hits = self._choose(found, ranking, allowed & ranking.having_phrases(), query.phrases, arguments)
        if not found.hits and not query.is_only_phrases:
            found.hits = self._choose(found, ranking, allowed, [], arguments)
            if found.hits and query.phrases:
                found.warnings.append("Nothing has the quoted text exactly, so these match its words.")
        _set_similarity([hit for hit, _ in found.hits])

    def _choose(
        self, found: Found, ranking: Ranking, allowed: NDArray[np.bool_], phrases: list[str], arguments: SearchArguments
    ) -> list[tuple[Hit, Memory]]:
        limit, topic_bytes = arguments.limit, arguments.max_tokens * BYTES_PER_TOKEN
        loaded: dict[int, Memory | None] = {}

        def fetch(hits: list[Hit]) -> None:
            stored = memory_log.by_seq(found.db, [hit.place for hit in hits])
            for hit in hits:
                memory = self._view.uncommitted.get(hit.place) or stored.get(hit.place)
                if memory and memory.version:
                    memory = topics.with_additions(
                        found.db, memory, found.hidden, max_bytes=topic_bytes, including=hit.matched
                    )
                text = plain_words(searchable_text(memory)) if memory and phrases else ""
                loaded[hit.place] = memory if all(phrase in text for phrase in phrases) else None

        def load(hit: Hit) -> Memory | None:
            if hit.place not in loaded:
                fetch([hit])
            return loaded[hit.place]

        # More are needed when many are repeats, or have a phrase's words in another order.
        for count in (limit + 20, 5 * limit + 300, _MOST_CANDIDATES + limit):
            hits = ranking.best(allowed, count)
            fetch(hits[: max(limit, REREAD)])
            if not ranking.query.terms:
                return [(hit, memory) for hit in hits[:limit] if (memory := load(hit))]
            reward_word_order(hits, ranking.query, load)
            break_ties(found.db, hits)
            chosen = list(islice(select(hits, limit, load, ranking.folds_across_sessions), limit))
            if len(chosen) == limit or not ranking.has_more:
                break
        return chosen


def _set_similarity(hits: list[Hit]) -> None:
    """Scores are relative to the best hit. Similarity scales them by how good the best really is."""
    if not hits:
        return
    best = max(_evidence(hit) for hit in hits[:3])
    top, ceiling = max(hit.score for hit in hits) or 1, 1.0
    for hit in hits:
        ceiling = hit.similarity = round(max(min(best * hit.score / top, ceiling), 0), 3)


def _evidence(hit: Hit) -> float:
    by_words: float = (0.75 * hit.coverage + 0.25 * hit.near_coverage) ** 1.5
    if hit.cosine is None:
        return by_words
    by_meaning = min(max(hit.cosine - 0.15, 0) / 0.65, 1)
    return 0.65 * max(by_words, by_meaning) + 0.35 * min(by_words, by_meaning)
