"""Decodes the JSON that clients write, which is not always valid."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import msgspec

from indexer.transcripts.events import JsonObject, Skipped
from indexer.transcripts.source import BAD_JSON, BAD_SHAPE, TOO_DEEP, UnreadableTranscript
from logs import limits

TOO_LONG = Skipped(f"longer than the {limits.LINE_BYTES >> 20} MB line limit")

_strict_decoder = msgspec.json.Decoder(dict)
_decoder = json.JSONDecoder(strict=False)


def whole_lines(file: BinaryIO) -> Iterator[tuple[int, bytes | None]]:
    """Yield the length and bytes of each line that has its newline. A line past the limit has None for its bytes."""
    while True:
        line = file.readline(limits.LINE_BYTES + 1)
        length, is_too_long = len(line), len(line) > limits.LINE_BYTES
        while is_too_long and line and not line.endswith(b"\n"):
            length += len(line := file.readline(1 << 20))
        if not line.endswith(b"\n"):
            return
        yield length, None if is_too_long else line


def decode_line(line: bytes | None) -> list[JsonObject | Skipped]:
    """Return the records of a line that `whole_lines` gave, and the reason for any part that is not one."""
    if line is None:
        return [TOO_LONG]
    try:
        return [_strict_decoder.decode(line)]
    except (ValueError, RecursionError):
        return _salvage(line)


def decode_object(data: bytes | str) -> JsonObject:
    """Return the one object that a value holds, or raise ValueError."""
    match decode_line(data.encode(errors="replace") if isinstance(data, str) else data):
        case [dict() as record]:
            return record
    raise ValueError("not a JSON object")


@contextmanager
def chat_file(path: str) -> Iterator[BinaryIO]:
    """Open a file that must be read whole, unless it is past the limit."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > limits.CHAT_FILE_BYTES:
            raise UnreadableTranscript(path, f"it is larger than the limit of {limits.CHAT_FILE_BYTES >> 20} MB")
        yield file


def read_object(path: str) -> JsonObject:
    """Return the object in a JSON file that its client rewrites whole."""
    with chat_file(path) as file:
        data = file.read(limits.CHAT_FILE_BYTES)
    try:
        return decode_object(data)
    except ValueError as error:
        raise UnreadableTranscript(path, "it is half-written, or is not JSON") from error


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
