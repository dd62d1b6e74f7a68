"""Replays the `.jsonl` form of a VS Code chat, in which each line changes one JSON object."""

from typing import Any, NamedTuple

from indexer.transcripts.decoding import chat_file, decode_object
from indexer.transcripts.events import JsonObject, Skipped, unknown
from indexer.transcripts.source import BAD_JSON, BAD_SHAPE, SHAPE_ERRORS, UnreadableTranscript

_WHOLE, _SET, _APPEND, _DELETE = range(4)


class Replayed(NamedTuple):
    document: JsonObject
    skipped: dict[int, Skipped]
    """The reason for each line that was not applied, by its number."""
    is_cut_short: bool
    """Whether the last line is half-written."""


def replay(path: str) -> Replayed:
    document, skipped, is_cut_short = None, {}, False
    with chat_file(path) as file:
        for number, line in enumerate(file):
            try:
                change = decode_object(line)
            except ValueError:
                if not line.endswith(b"\n"):
                    is_cut_short = True
                elif line.strip():
                    skipped[number] = BAD_JSON
                continue
            try:
                if change["kind"] == _WHOLE:
                    document = change["v"]
                elif change["kind"] in (_SET, _APPEND, _DELETE):
                    _apply(change, document)
                else:
                    skipped[number] = unknown(f"change/{change['kind']}")
            except SHAPE_ERRORS:
                skipped[number] = BAD_SHAPE
    if document is None:
        raise UnreadableTranscript(path, "it is half-written, or of an unknown format")
    return Replayed(document, skipped, is_cut_short)


def _apply(change: JsonObject, target: Any) -> None:
    *parents, last = change["k"]
    for key in parents:
        target = target[key]
    if change["kind"] == _APPEND:
        items = target.get(last) or [] if isinstance(target, dict) else target[last]
        del items[change.get("i", len(items)) :]
        items.extend(change.get("v") or ())
        target[last] = items
    else:
        # JavaScript leaves `undefined` where it deletes, and omits `v` when it sets that.
        target[last] = change.get("v")
