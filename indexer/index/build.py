"""Builds one index part from the database, in this process or in a second one."""

import gc
import subprocess
import sys
import threading

import msgspec

from indexer.index.part import write_part
from indexer.index.postings import InvertedIndex, Vocabulary
from indexer.index.tables import PartRecord
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.errors import RecallError, describe
from logs.store import Store

_LONGEST_BUILD_SECONDS = 300
_MOST_WORDS = 100_000


def build_part(store: Store, first: int, last: int, vocabulary: Vocabulary | None = None) -> PartRecord:
    """Write the part for the memories from `first` to `last`. Nothing reads it until the leader makes it live."""
    with snapshot(store) as db:
        inverted = InvertedIndex(memory_log.for_indexing(db, first, last), first, last, vocabulary)
    return write_part(store.index, inverted)


def serve_builds(store: Store) -> None:
    """Build a part for each line `FIRST LAST` on standard input, and print its record or the error as JSON."""
    gc.disable()
    gc.freeze()
    vocabulary = Vocabulary()
    for line in sys.stdin:
        if len(vocabulary) > _MOST_WORDS:
            vocabulary = Vocabulary()
        try:
            first, last = map(int, line.split())
            reply: PartRecord | str = build_part(store, first, last, vocabulary)
        except Exception as error:  # the leader reports it
            reply = describe(error)
        print(msgspec.json.encode(reply).decode(), flush=True)
        gc.collect()


class BuilderProcess:
    """A second process for large builds, so that they run beside the reading of transcripts.

    It lives only while there is such work, and gives its memory back by ending.
    """

    def __init__(self, store: Store) -> None:
        self._command = [sys.executable, "-P", "-X", "utf8", "-m", "indexer.work.builder", str(store.home)]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def build(self, first: int, last: int) -> PartRecord:
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0, start_new_session=True
            )
        process = self._process
        assert process.stdin and process.stdout
        deadline = threading.Timer(_LONGEST_BUILD_SECONDS, process.kill)
        deadline.start()
        try:
            process.stdin.write(f"{first} {last}\n".encode())
            line = process.stdout.readline()
            reply: PartRecord | str = msgspec.json.decode(line, type=PartRecord | str) if line else "its process ended"
            if isinstance(reply, str):
                raise RecallError(f"cannot build the index: {reply}")
        except BaseException:
            self.stop()
            raise
        finally:
            deadline.cancel()
        return reply

    def stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with process:
                process.kill()
