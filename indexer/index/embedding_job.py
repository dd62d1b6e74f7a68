"""Embeds memories in the background. Nothing waits for it but `index --embed`."""

import logging
import os
import sys
import threading
import time
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from indexer.index import tables
from indexer.index.analysis import searchable_text
from indexer.index.embedder import Embedder, ModelUnavailable, folder_of, locate
from indexer.index.leader_queries import QueryServer
from indexer.index.mapped_model import ModelCopier
from indexer.index.runtime import missing_runtime
from indexer.index.tables import VectorState
from indexer.index.vectors import FILE_PREFIX, VectorFile, remove_other_vector_files
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from logs.db import memory_log, problems
from logs.db.connection import snapshot
from logs.problem import Problem
from logs.signature import FileSignature, file_signature

_BATCH = 128
_RETRY_SECONDS = 600
_CHECK_SECONDS = 3600

log = logging.getLogger(__name__)


class _Model(NamedTuple):
    files: tuple[str, str]
    signatures: list[FileSignature | None]
    """The state of the files when they were loaded."""
    embedder: Embedder


class EmbeddingJob:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._loaded: _Model | None = None
        self._loading = threading.Lock()
        self._located: tuple[str, _Model] | None = None
        """The `model` setting for which the files were last looked up, and what they held."""
        self._copier = ModelCopier(leader.store.models)
        self._queries = QueryServer(leader.store.query_endpoint, self._embed_query)
        self._failed: tuple[str, float] | None = None
        """The model that could not be loaded, and when to try it again."""
        self._downloaded_again: set[str] = set()
        self._checked: tuple[FileSignature | None, float] = (None, 0)
        """The state of the vector file when it was last checked for damage, and when to check it again."""

    def step(self) -> bool:
        """Embed one batch of memories, and return whether there may be more."""
        leader = self._leader
        settings = leader.settings()
        if settings.embedder == "off" or missing_runtime():
            self._clear_failure()
            return False
        if leader.mode != "index":
            self._queries.offer()
        is_awaited = leader.lanes[lane_names.EMBEDDING].is_awaited
        if not is_awaited and (leader.mode == "index" or lane_names.TRANSCRIPTS in leader.watchdog.busy):
            return False
        if not is_awaited and self._failed and self._failed[0] == settings.model and time.monotonic() < self._failed[1]:
            return False
        with snapshot(leader.store) as db:
            state = tables.read_vector_state(db)
            if not memory_log.last_seq(db):
                return False
            is_needed = (
                is_awaited
                or lane_names.EMBEDDING in problems.reported(db)
                or tables.count_unembedded(db, settings.model) > 0
            )
        if state and state.model == settings.model and os.path.exists(state.network) and not is_needed:
            # An idle leader does not load the model.
            self._copy_model(state.network)
            return self._repaired(state) != state
        try:
            model = self._model(settings.model, is_awaited=is_awaited)
        except ModelUnavailable as error:
            log.warning("%s", error)
            self._failed = (settings.model, time.monotonic() + _RETRY_SECONDS)
            repair = "check the network and `model` in config.toml, then run `local-recall index --embed`"
            leader.report(lane_names.EMBEDDING, Problem(f"search is by keyword only: {error}", repair))
            return False
        self._clear_failure()
        self._copy_model(model.files[0])
        return self._embed_batch(self._repaired(self._record_model(settings.model, model, state)), model.embedder)

    def _copy_model(self, network: str) -> None:
        with self._leader.watchdog.waiting():
            self._copier.refresh(network)

    def _clear_failure(self) -> None:
        self._failed = None
        self._leader.report(lane_names.EMBEDDING, None)

    def _model(self, name: str, *, is_awaited: bool) -> _Model:
        """Return the model, which is loaded again if its files have changed, since windows load those same files."""
        if self._located and self._located[0] == name and _is_current(self._located[1]):
            return self._located[1]
        _lower_priority()
        with self._leader.watchdog.waiting():
            files = locate(name)
            try:
                model = self._load(files)
            except ModelUnavailable as error:
                # A model that is whole but unusable must not be downloaded at every retry.
                if folder_of(name) or (name in self._downloaded_again and not is_awaited):
                    raise
                log.warning("%s: downloading it again", error)
                files = locate(name, afresh=True)
                self._downloaded_again.add(name)
                model = self._load(files)
        self._downloaded_again.discard(name)
        self._located = name, model
        return model

    def _load(self, files: tuple[str, str]) -> _Model:
        with self._loading:
            if not (self._loaded and self._loaded.files == files and _is_current(self._loaded)):
                self._loaded = _Model(files, _signatures(files), Embedder(*files))
            return self._loaded

    def _embed_query(self, network: str, tokenizer: str, query: str) -> NDArray[np.float32]:
        """Embed a window's query, on a thread of the query server."""
        return self._load((network, tokenizer)).embedder.embed_query(query)

    def _record_model(self, name: str, model: _Model, before: VectorState | None) -> VectorState:
        """Return the record of this model's vectors, after writing it if the model or its place is new."""
        network, tokenizer = model.files
        if before and before.model == name:
            state = msgspec.structs.replace(before, network=network, tokenizer=tokenizer)
        else:
            dimensions = model.embedder.dimensions
            state = VectorState(name, network, tokenizer, dimensions, FILE_PREFIX + os.urandom(4).hex())
        if state != before:
            with self._leader.db.transaction() as db:
                tables.write_vector_state(db, state)
                remove_other_vector_files(self._leader.store.index, state)
            log.info("embedding with %s", name)
        return state

    def _repaired(self, state: VectorState) -> VectorState:
        """Return the state, set back to the first missing or damaged vector if the file has one.

        The file is checked hourly, and whenever another program has changed it.
        """
        file = VectorFile(self._leader.store.index, state)
        if self._checked[0] == file.signature() and time.monotonic() < self._checked[1]:
            return state
        with snapshot(self._leader.store) as db, self._leader.watchdog.computing():
            damaged = file.first_damaged(tables.embedded_seqs(db, state))
        self._checked = (file.signature(), time.monotonic() + _CHECK_SECONDS)
        if damaged is not None:
            log.warning("vectors are missing or damaged: embedding again from memory %d", damaged)
            state = msgspec.structs.replace(state, reached=damaged - 1)
            with self._leader.db.transaction() as db:
                tables.write_vector_state(db, state)
        return state

    def _embed_batch(self, state: VectorState, embedder: Embedder) -> bool:
        """Embed the next memories that are new or have changed, and return whether there were any."""
        leader = self._leader
        with snapshot(leader.store) as db:
            marks = tables.stale_vectors(db, _BATCH)
            stale = memory_log.by_seq(db, marks.values())
            fresh = memory_log.batch_after(db, state.reached, _BATCH)
        if not marks and not fresh:
            return False
        memories = stale | {memory.seq: memory for memory in fresh}
        with leader.watchdog.waiting():
            vectors = dict(zip(memories, embedder.embed(memories.values()), strict=True))
        file = VectorFile(leader.store.index, state)
        with leader.db.transaction() as db:
            # Written under the database's lock, so that a memory erased meanwhile gets no vector back.
            now = memory_log.by_seq(db, memories)
            seqs = [seq for seq in now if searchable_text(now[seq]) == searchable_text(memories[seq])]
            is_untouched = self._checked[0] == file.signature()
            if seqs:
                file.write(seqs, np.array([vectors[seq] for seq in seqs]))
            if is_untouched:
                self._checked = (file.signature(), self._checked[1])
            tables.clear_stale_vectors(db, list(marks))
            tables.write_vector_state(db, msgspec.structs.replace(state, reached=fresh[-1].seq) if fresh else state)
        return True


def _is_current(model: _Model) -> bool:
    return model.signatures == _signatures(model.files)


def _signatures(files: tuple[str, str]) -> list[FileSignature | None]:
    return [file_signature(path) for path in files]


def _lower_priority() -> None:
    """Lower this thread's priority. Linux sets priority by thread, and this lane has a thread of its own."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), 10))
