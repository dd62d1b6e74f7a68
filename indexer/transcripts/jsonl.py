"""Streams a transcript from its stored offset, one slice of whole lines at a time."""

import json
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from indexer.transcripts.events import Event, JsonObject, ReadingContext, Skipped, Source
from logs import limits
from logs.db.processed_log import Progress

BAD_JSON = Skipped("not JSON")
BAD_SHAPE = Skipped("of an unknown shape")
TOO_DEEP = Skipped("nested too deeply")
TOO_LONG = Skipped(f"longer than the {limits.LINE_BYTES >> 20} MB line limit")
SET_ASIDE = Skipped("set aside, because reading it kept failing")

_FINGERPRINT_BYTES = 512
_HEAD_BYTES = 256 * 1024
_HEAD_EVENTS = 100
_strict_decoder = msgspec.json.Decoder(dict)
_decoder = json.JSONDecoder(strict=False)


class TranscriptReader:
    """Yield a transcript's events and advances `progress`, which the caller commits together with the memories."""

    def __init__(self, file: BinaryIO, path: str, source: Source, progress: Progress) -> None:
        self.at_end = False
        self._file, self._path, self._source, self._progress = file, Path(path), source, progress

    def is_rewritten(self) -> bool:
        """Tell whether the part of the file that was already read has changed."""
        size = os.fstat(self._file.fileno()).st_size
        return size < self._progress.offset or self._fingerprint() != self._progress.fingerprint

    def events(self, budget_bytes: int, begin_line: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
        """Yield each event, with the offset of its line. `begin_line` is told each offset, and can have it skipped."""
        progress = self._progress
        context = self.context
        self._restore_labels()
        stop = progress.offset + budget_bytes
        self._file.seek(progress.offset)
        while progress.offset < stop:
            line = self._file.readline(limits.LINE_BYTES + 1)
            length, is_too_long = len(line), len(line) > limits.LINE_BYTES
            while is_too_long and line and not line.endswith(b"\n"):
                length += len(line := self._file.readline(1 << 20))
            if not line.endswith(b"\n"):
                self.at_end = True
                break
            context.offset = progress.offset
            records = [TOO_LONG] if is_too_long else _decode(line) if begin_line(context.offset) else [SET_ASIDE]
            del line
            for record in records:
                for event in [record] if isinstance(record, Skipped) else self._events_of(record, context):
                    yield context.offset, event
            progress.offset += length
        progress.fingerprint = self._fingerprint()

    @cached_property
    def context(self) -> ReadingContext:
        return ReadingContext(self._path, self._progress.state, self._records_at)

    def _restore_labels(self) -> None:
        """Read again the lines that gave the folder and the branch, which the processed-log does not keep."""
        for name, offset in self.context.label_offsets.items():
            scratch = ReadingContext(self._path, {}, self._records_at)
            for record in self._records_at(offset):
                deque(self._events_of(record, scratch), maxlen=0)
            if name in scratch.labels:
                self.context.labels[name] = scratch.labels[name]

    def _events_of(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        try:
            yield from self._source.events(record, context)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            yield BAD_SHAPE
        except RecursionError:
            yield TOO_DEEP

    def _records_at(self, offset: int) -> list[JsonObject]:
        resume = self._file.tell()
        self._file.seek(offset)
        line = self._file.readline(limits.LINE_BYTES)
        self._file.seek(resume)
        return [record for record in _decode(line) if isinstance(record, dict)]

    def _fingerprint(self) -> int:
        """Return a checksum of the start of the file and of the bytes just before the offset."""
        length = min(self._progress.offset, _FINGERPRINT_BYTES)
        self._file.seek(0)
        head = self._file.read(length)
        self._file.seek(self._progress.offset - length)
        return zlib.crc32(head + self._file.read(length))


def head_of(path: str) -> list[JsonObject]:
    """Return the first few records of a file."""
    with open(path, "rb") as file:
        lines = [file.readline(_HEAD_BYTES) for _ in range(12)]
    return [record for line in lines for record in _decode(line) if isinstance(record, dict)]


def launch_folder(path: str, source: Source) -> str | None:
    """Return the folder that a session was started in, or None if the first events of its transcript name none."""
    with open(path, "rb") as file:
        reader = TranscriptReader(file, path, source, Progress())
        for _, event in islice(reader.events(limits.LINE_BYTES, lambda _: True), _HEAD_EVENTS):
            if folder := reader.context.labels.get("launched_in"):
                return folder
            if not isinstance(event, Skipped) and event.where.cwd:
                return event.where.cwd
    return None


def _decode(line: bytes) -> list[JsonObject | Skipped]:
    try:
        return [_strict_decoder.decode(line)]
    except (ValueError, RecursionError):
        return _salvage(line)


def _salvage(line: bytes) -> list[JsonObject | Skipped]:
    """Decode what can be decoded of a line that is not strict JSON.

    Clients write half an emoji, and two records on one line when they are killed before a newline.
    """
    text = line.decode("utf-8-sig", errors="replace")
    found: list[JsonObject | Skipped] = []
    position = 0
    while True:
        while position < len(text) and text[position] in " \t\r\n\0":
            position += 1
        if position == len(text):
            return found
        try:
            record, position = _decoder.raw_decode(text, position)
        except ValueError:
            return [*found, BAD_JSON]
        except RecursionError:
            return [*found, TOO_DEEP]
        if not isinstance(record, dict):
            return [*found, BAD_SHAPE]
        found.append(record)
