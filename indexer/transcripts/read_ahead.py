"""Reads the next transcripts of a large backlog in a second process, while the leader stores the last ones.

It only saves time. Whenever it has no result, for whatever reason, the leader reads the transcript itself, and so it is
the leader that meets and reports what is wrong with one.
"""

import gc
import logging
import pickle
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from msgspec import msgpack

from indexer.transcripts.drafts import Draft
from indexer.transcripts.ingest import Reading, TranscriptSlice
from indexer.transcripts.jsonl import COMPRESSED, JsonlSource
from indexer.transcripts.placing import Clones
from indexer.transcripts.source import Transcript
from indexer.transcripts.sources import SOURCES
from logs.db.processed_log import Progress
from logs.errors import describe
from logs.privacy.policy import Policy
from logs.settings import Settings
from logs.store import Store
from logs.version import VERSION

DEPTH = 4
"""How many transcripts may be read and not yet stored."""
SMALLEST_BACKLOG = 16 << 20
"""Fewer bytes than this do not repay starting the process."""

_SMALLEST_FILE, _LARGEST_SLICE = 32 << 10, 8 << 20
_PATIENCE_SECONDS = 5

log = logging.getLogger(__name__)


class _Order(NamedTuple):
    transcript: Transcript
    settings: Settings
    unless_read_last: bool


class _Reply(NamedTuple):
    reading: Reading
    drafts: bytes
    """The reading's drafts, in MessagePack. Pickling them would take a seventh of the time of reading."""


def is_suited(transcript: Transcript) -> bool:
    """Tell whether a transcript's reader keeps nothing between readings, and the transcript is about one slice long."""
    largest = _LARGEST_SLICE // 4 if transcript.file.endswith(COMPRESSED) else _LARGEST_SLICE
    return isinstance(SOURCES[transcript.client], JsonlSource) and _SMALLEST_FILE <= transcript.seen.size <= largest


class ReadAhead:
    """The leader's side. One serves one backlog."""

    def __init__(self, store: Store) -> None:
        command = [sys.executable, "-P", "-X", "utf8", "-m", "indexer.work.reader", str(store.home), VERSION]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self._exchanges = ThreadPoolExecutor(1, "read ahead")
        self._orders: dict[str, tuple[_Order, Future[Reading | None]]] = {}
        self._is_closed = False

    def prepare(self, upcoming: Iterable[tuple[Transcript, bool]], settings: Settings) -> None:
        """Have these transcripts read, and drop all others.

        Each comes with a flag, which says to leave it for now if its source reads it last.
        """
        before, self._orders = self._orders, {}
        for transcript, unless_read_last in () if self._is_closed else upcoming:
            order = _Order(transcript, settings, unless_read_last)
            placed = before.pop(transcript.path, None)
            if not placed or placed[0] != order:
                placed = order, self._exchanges.submit(self._exchange, order)
            self._orders[transcript.path] = placed
        for _, future in before.values():
            future.cancel()

    def take(self, transcript: Transcript, settings: Settings) -> Reading | None:
        """Wait for the first slice of a transcript, if it was prepared as it is now and under these settings."""
        if not (placed := self._orders.pop(transcript.path, None)) or placed[0][:2] != (transcript, settings):
            return None
        try:
            return placed[1].result(_PATIENCE_SECONDS)
        except Exception as error:  # the process has ended, hangs, or runs other code
            log.info("no longer reading ahead: %s", describe(error))
            self.close()
            return None

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed, self._orders = True, {}
        self._process.kill()
        self._exchanges.shutdown(cancel_futures=True)
        self._process.communicate()

    def _exchange(self, order: _Order) -> Reading | None:
        assert self._process.stdin and self._process.stdout
        pickle.dump(order, self._process.stdin)
        self._process.stdin.flush()
        reply: _Reply | None = pickle.load(self._process.stdout)
        return reply and reply.reading._replace(drafts=msgpack.decode(reply.drafts, type=list[Draft]))


def serve_readings(store: Store) -> None:
    """Answer each order on standard input with its reading, until the input ends."""
    gc.freeze()
    gc.set_threshold(20_000)
    clones = Clones(store)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        order: _Order = pickle.load(sys.stdin.buffer)
        try:
            reply = pickle.dumps(_read(order, Policy(store, order.settings), clones))
        except Exception:  # the leader meets it again, and reports it
            reply = pickle.dumps(None)
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()


def _read(order: _Order, policy: Policy, clones: Clones) -> _Reply | None:
    if order.unless_read_last and SOURCES[order.transcript.client].is_read_last(order.transcript):
        return None
    read_slice = TranscriptSlice(order.transcript, Progress(), policy, lambda _: None, clones)
    read_slice.read(None, 0, (), _LARGEST_SLICE)
    reading = read_slice.reading()
    return _Reply(reading._replace(drafts=[]), msgpack.encode(reading.drafts))
