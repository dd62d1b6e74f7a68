"""Reads JSON Lines files that a client appends to, one slice of whole lines at a time."""

import io
import json
import sys
import zlib
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from indexer.transcripts.decoding import decode_line, read_object, whole_lines
from indexer.transcripts.events import Event, JsonObject, ReadingContext, Skipped, Titled, Where
from indexer.transcripts.source import (
    BAD_SHAPE,
    SET_ASIDE,
    SHAPE_ERRORS,
    TOO_DEEP,
    Source,
    Transcript,
    TranscriptReader,
    UnreadableTranscript,
    understood,
)
from logs import limits
from logs.db.processed_log import FileState, Progress

COMPRESSED = ".zst"

_FINGERPRINT_BYTES = 512
_HEAD_BYTES = 256 * 1024
_LARGEST_COMPRESSED_SLICE = 32 << 20


class Facts(NamedTuple):
    """What a file beside a transcript says of it."""

    cwd: str = ""
    """The working folder, until a line gives another."""
    session_id: str = ""
    """The session that `title` is of."""
    title: str = ""
    is_title_chosen_by_user: bool = False


class JsonlSource(Source):
    """A client that appends to JSON Lines files. It may also cut one short, move it, or compress it with zstd."""

    @abstractmethod
    def root(self) -> Path:
        """Return the folder of the transcripts. A client that has several overrides `folders` too."""

    @abstractmethod
    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        """Yield the events of one line.

        If a line of the wrong shape makes this raise, the line is counted and skipped.
        """

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        """Tell, from its path and its first few records, whether a file is a subagent's or a fork's."""
        return False

    def facts(self, path: str) -> Facts | None:
        """Return what other files say of a transcript. Every scan calls this, so read them through `cached_by_file`."""
        return None

    def lines_of(self, document: JsonObject) -> Iterable[JsonObject]:
        """Return the records that stand for a `.json` file, for a client that once wrote its sessions whole."""
        return [document]

    def opened(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Open a transcript as lines."""
        if not path.endswith(".json"):
            return _opened(path)
        with understood(path):
            return io.BytesIO(
                "".join(json.dumps(record) + "\n" for record in self.lines_of(read_object(path))).encode()
            )

    def folders(self) -> list[Path]:
        return [self.root()]

    def transcript_at(self, path: str) -> Transcript | None:
        found = super().transcript_at(path)
        if found and (facts := self.facts(path)):
            return found._replace(seen=found.seen._replace(checksum=zlib.crc32(ascii(facts).encode())))
        return found

    def is_read_last(self, transcript: Transcript) -> bool:
        with self.opened(transcript.file) as file:
            lines = [file.readline(_HEAD_BYTES) for _ in range(12)]
        return self.is_secondary(Path(transcript.file), [record for line in lines for record in _records_of(line)])

    @contextmanager
    def open(self, transcript: Transcript, progress: Progress) -> Iterator[TranscriptReader]:
        with self.opened(transcript.file) as file:
            yield JsonlReader(file, transcript, self, progress)


class JsonlReader(TranscriptReader):
    """Its cursor is a byte offset, in the decompressed text if the file is compressed."""

    def __init__(self, file: BinaryIO, transcript: Transcript, source: JsonlSource, progress: Progress) -> None:
        self._file, self._transcript, self._source, self._progress = file, transcript, source, progress
        self.labels = {}

    def is_rewritten(self) -> bool:
        return self._fingerprint() != self._progress.fingerprint

    def is_changed_in_place(self, before: FileState) -> bool:
        now = self._transcript.seen
        return before.size == now.size and before.mtime_ns != now.mtime_ns

    def events(self, budget_bytes: int, begin: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
        progress, context = self._progress, self._context
        facts = self._source.facts(self._transcript.file) or Facts()
        if facts.cwd:
            self.labels.update(cwd=facts.cwd, launched_in=facts.cwd)
        self._restore_labels()
        if self._transcript.file.endswith(COMPRESSED):
            # Each slice decompresses all that comes before it, so slices grow.
            budget_bytes = max(budget_bytes, min(progress.offset, _LARGEST_COMPRESSED_SLICE))
        stop = progress.offset + budget_bytes
        self._file.seek(progress.offset)
        for length, line in whole_lines(self._file):
            context.offset = progress.offset
            for record in decode_line(line) if begin(context.offset) else [SET_ASIDE]:
                for event in [record] if isinstance(record, Skipped) else self._events_of(record, context):
                    yield context.offset, event
            progress.offset += length
            if progress.offset >= stop:
                break
        else:
            self.at_end = True
            if facts.title:
                where = Where(facts.session_id, "", self.labels.get("cwd", ""), None, "")
                yield progress.offset, Titled(where, facts.title, facts.is_title_chosen_by_user)
        progress.fingerprint = self._fingerprint() or 0

    @cached_property
    def _context(self) -> ReadingContext:
        context = self._new_context(self._progress.state)
        context.labels = self.labels
        return context

    def _new_context(self, state: JsonObject) -> ReadingContext:
        # A source sees the same name before and after the file is compressed.
        path = Path(self._transcript.file.removesuffix(COMPRESSED))
        return ReadingContext(path, state, self._records_at, self._records_before)

    def _restore_labels(self) -> None:
        """Read again the lines that gave the folder and the branch, which the processed-log does not keep."""
        for name, offset in self._context.label_offsets.items():
            scratch = self._new_context({})
            for record in self._records_at(offset):
                deque(self._events_of(record, scratch), maxlen=0)
            if name in scratch.labels:
                self.labels[name] = scratch.labels[name]

    def _events_of(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        try:
            yield from self._source.events(record, context)
        except SHAPE_ERRORS:
            # A client that renames a field does this to every line of a type, so `doctor` must say which.
            version = record.get("version") or context.state.get("version") or ""
            yield BAD_SHAPE._replace(kind=f"{record.get('type')}/{BAD_SHAPE.kind}", version=str(version))
        except RecursionError:
            yield TOO_DEEP

    def _records_at(self, offset: int) -> list[JsonObject]:
        resume = self._file.tell()
        self._file.seek(offset)
        line = self._file.readline(limits.LINE_BYTES)
        self._file.seek(resume)
        return _records_of(line)

    def _records_before(self, end: int) -> Iterator[tuple[int, JsonObject]]:
        offset = 0
        with self._source.opened(self._transcript.file) as file:
            for length, line in whole_lines(file):
                if offset >= end:
                    return
                yield from ((offset, record) for record in _records_of(line))
                offset += length

    def _fingerprint(self) -> int | None:
        """Return a checksum of the file's start and of the bytes just before the offset, or None if it is shorter."""
        length = min(self._progress.offset, _FINGERPRINT_BYTES)
        self._file.seek(0)
        head = self._file.read(length)
        self._file.seek(self._progress.offset - length)
        tail = self._file.read(length)
        return zlib.crc32(head + tail) if len(tail) == length else None


def _records_of(line: bytes | None) -> list[JsonObject]:
    return [record for record in decode_line(line) if isinstance(record, dict)]


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    if not path.endswith(COMPRESSED):
        with open(path, "rb", buffering=1 << 17) as file:
            yield file
        return
    # Imported here, because every window and hook imports the sources.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.ZstdFile(path) as decompressed:
            yield cast(BinaryIO, decompressed)
    except (zstd.ZstdError, EOFError) as error:
        raise UnreadableTranscript(path, "it is half-written, or is not zstd") from error
