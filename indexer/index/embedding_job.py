"""Embeds memories in the background. Nothing waits for it but `index --embed`."""

import json
import logging
import os
import sys
import threading
import time
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import searchable_text
from indexer.index.embedder import Embedder, ModelUnavailable, folder_of, locate
from indexer.index.vector_state import (
    FILE_PREFIX,
    VectorState,
    count_unembedded,
    embedded_seqs,
    read_state,
    remove_other_files,
    write_state,
)
from indexer.index.vectors import VectorFile
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from logs.db import memory_log, problems
from logs.db.connection import snapshot
from logs.db.problems import Problem
from logs.memory import Memory

_BATCH = 64
_RETRY_SECONDS = 600
_CHECK_SECONDS = 3600

log = logging.getLogger(__name__)


class _Model(NamedTuple):
    name: str
    files: tuple[str, str]
    signature: object
    """Of the files, when they were loaded."""
    embedder: Embedder


class EmbeddingJob:
    def __init__(self, lead: LeaderContext) -> None:
        self._lead = lead
        self._loaded: _Model | None = None
        self._failed: tuple[str, float] | None = None
        """The model that could not be had, and when to try it again."""
        self._downloaded_again: set[str] = set()
        self._checked: tuple[object, float] = (None, 0)

    def step(self) -> bool:
        lead = self._lead
        settings = lead.settings()
        if settings.embedder == "off":
            self._clear_failure()
            return False
        is_awaited = lead.lanes[lane_names.EMBEDDING].is_awaited
        if not is_awaited and (lead.mode == "index" or "transcripts" in lead.watchdog.busy):
            return False
        if not is_awaited and self._failed and self._failed[0] == settings.model and time.monotonic() < self._failed[1]:
            return False
        with snapshot(lead.store) as db:
            state = read_state(db)
            if not memory_log.last_seq(db):
                return False
            is_needed = (
                is_awaited or lane_names.EMBEDDING in problems.reported(db) or count_unembedded(db, settings.model) > 0
            )
        if state and state.model == settings.model and os.path.exists(state.network) and not is_needed:
            # An idle leader does not load the model.
            return self._repaired(state) != state
        try:
            model = self._model(settings.model, is_awaited=is_awaited)
        except ModelUnavailable as error:
            log.warning("%s", error)
            self._failed = (settings.model, time.monotonic() + _RETRY_SECONDS)
            repair = "check the network and `model` in config.toml, then run `local-recall index --embed`"
            lead.report(lane_names.EMBEDDING, Problem(f"search is by keyword only: {error}", repair))
            return False
        self._clear_failure()
        return self._embed_batch(self._repaired(self._adopt(model, state)), model.embedder)

    def _clear_failure(self) -> None:
        self._failed = None
        self._lead.report(lane_names.EMBEDDING, None)

    def _model(self, name: str, *, is_awaited: bool) -> _Model:
        """Return the model, which is loaded again if its files have changed, since windows load those same files."""
        if self._loaded and self._loaded.name == name and self._loaded.signature == _signature(self._loaded.files):
            return self._loaded
        _lower_priority()
        with self._lead.watchdog.waiting():
            files = locate(name)
            try:
                embedder = Embedder(*files)
            except ModelUnavailable as error:
                # A model that is whole but unusable must not be downloaded at every retry.
                if folder_of(name) or (name in self._downloaded_again and not is_awaited):
                    raise
                log.warning("%s: downloading it again", error)
                files = locate(name, afresh=True)
                self._downloaded_again.add(name)
                embedder = Embedder(*files)
        self._downloaded_again.discard(name)
        self._loaded = _Model(name, files, _signature(files), embedder)
        return self._loaded

    def _adopt(self, model: _Model, before: VectorState | None) -> VectorState:
        """Return the record of this model's vectors, after writing it if the model or its place is new."""
        network, tokenizer = model.files
        if before and before.model == model.name:
            state = msgspec.structs.replace(before, network=network, tokenizer=tokenizer)
        else:
            dimensions = len(model.embedder.embed("probe"))
            state = VectorState(model.name, network, tokenizer, dimensions, FILE_PREFIX + os.urandom(4).hex())
        if state != before:
            with self._lead.db.transaction() as db:
                write_state(db, state)
                remove_other_files(db, self._lead.store.index)
            log.info("embedding with %s", model.name)
        return state

    def _repaired(self, state: VectorState) -> VectorState:
        """Go back to the first row that is missing or damaged, whenever someone else has touched the file."""
        file = VectorFile(self._lead.store.index, state)
        if self._checked[0] == file.signature() and time.monotonic() < self._checked[1]:
            return state
        with snapshot(self._lead.store) as db, self._lead.watchdog.computing():
            unsound = file.first_unsound(embedded_seqs(db, state))
        self._checked = (file.signature(), time.monotonic() + _CHECK_SECONDS)
        if unsound is not None:
            log.warning("vectors are missing or damaged: embedding again from memory %d", unsound)
            state = msgspec.structs.replace(state, reached=unsound - 1)
            with self._lead.db.transaction() as db:
                write_state(db, state)
        return state

    def _embed_batch(self, state: VectorState, embedder: Embedder) -> bool:
        lead = self._lead
        with snapshot(lead.store) as db:
            marks = db.execute("SELECT id, seq FROM stale_vectors ORDER BY id LIMIT ?", (_BATCH,)).fetchall()
            stale = memory_log.by_seq(db, [seq for _, seq in marks])
            fresh = list(memory_log.stored(db, "WHERE seq > ? ORDER BY seq LIMIT ?", state.reached, _BATCH))
        if not marks and not fresh:
            return False
        memories = stale | {memory.seq: memory for memory in fresh}
        vectors = {seq: self._embed(embedder, memory) for seq, memory in memories.items()}
        file = VectorFile(lead.store.index, state)
        with lead.db.transaction() as db:
            # Written under the database's lock, so that a memory erased meanwhile gets no vector back.
            now = memory_log.by_seq(db, memories)
            seqs = [seq for seq in now if searchable_text(now[seq]) == searchable_text(memories[seq])]
            is_untouched = self._checked[0] == file.signature()
            if seqs:
                file.write(seqs, np.array([vectors[seq] for seq in seqs]))
            if is_untouched:
                self._checked = (file.signature(), self._checked[1])
            db.execute(f"DELETE FROM stale_vectors WHERE id {memory_log.AMONG}", (json.dumps([m for m, _ in marks]),))
            write_state(db, msgspec.structs.replace(state, reached=fresh[-1].seq) if fresh else state)
        return True

    def _embed(self, embedder: Embedder, memory: Memory) -> NDArray[np.float32]:
        with self._lead.watchdog.waiting():
            return embedder.embed(searchable_text(memory))


def _signature(files: tuple[str, str]) -> object:
    try:
        return [(found.st_size, found.st_mtime_ns) for found in map(os.stat, files)]
    except FileNotFoundError:
        return None


def _lower_priority() -> None:
    """Linux sets priority by thread, and this lane has a thread of its own."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), 10))
