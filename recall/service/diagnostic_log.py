"""Reads what the processes have done: the event log, and the record of how far each transcript was read."""

from collections import Counter

import msgspec
from msgspec import Struct

from logs import event_log
from logs.db import processed_log
from logs.settings import load_settings
from logs.store import Store
from recall.service.caller import Caller


class LogEvent(Struct, kw_only=True, omit_defaults=True):
    """A line that a full disk cut short has only its `message`."""

    at: str | None = None
    level: str | None = None
    pid: int | None = None
    role: str | None = None
    message: str


class ProcessedTranscript(Struct):
    path: str
    client: str
    offset: int
    """How many bytes were read."""
    memories: int
    skipped: dict[str, int]
    """How many lines were skipped, by reason."""
    at: str


class ProcessedTranscripts(Struct):
    transcripts: list[ProcessedTranscript]
    skipped: dict[str, int]
    """The sum over those transcripts."""


def start_event_log(store: Store, role: str) -> None:
    """Send this process's log messages to the store's event log."""
    event_log.start_logging(store, role, load_settings(store))


def read_log_lines(caller: Caller, count: int) -> list[str]:
    """Return the last lines of the event log, as they are written."""
    return event_log.last_lines(caller.store, count)


def read_log_events(caller: Caller, count: int) -> list[LogEvent]:
    return [msgspec.convert(event_log.parsed(line), LogEvent) for line in read_log_lines(caller, count)]


def list_processed(caller: Caller, count: int | None) -> ProcessedTranscripts:
    """Return the `count` transcripts that were read last, or all of them, in the order of reading."""
    with caller.view() as view:
        transcripts = [
            ProcessedTranscript(path, client, progress.offset, progress.memories, progress.skipped, progress.at)
            for path, client, progress in processed_log.entries(view.db)
        ]
    transcripts.sort(key=lambda transcript: transcript.at)
    if count:
        transcripts = transcripts[-count:]
    skipped = sum((Counter(transcript.skipped) for transcript in transcripts), Counter[str]())
    return ProcessedTranscripts(transcripts, dict(skipped))
