"""Splits a long message into chunks, and recognises a message that was stored by an earlier reading."""

from collections.abc import Callable, Iterator
from sqlite3 import Connection

import msgspec

from logs.db import memory_log
from logs.limits import CHUNK_CHARS
from logs.memory import Memory

_BORDERS = ("\n\n", "\n", ". ", "? ", "! ", "。", " ")


def split(text: str) -> list[str]:
    """Return chunks that concatenate to the text, or none if it is blank.

    A stretch of white space alone stays with a neighbour, because a chunk's id comes from its number, and stored
    ids count only the chunks that have text.
    """
    if len(text) <= CHUNK_CHARS:
        return [text] if text and not text.isspace() else []
    ends = [end for start, end in _spans(text) if not text[start:end].isspace()]
    if not ends:
        return []
    ends[-1] = len(text)
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of pieces that each end at the best border in their second half."""
    start = 0
    while start < len(text):
        end = start + CHUNK_CHARS
        if len(text) - start <= CHUNK_CHARS * 4 // 3:
            end = len(text)
        else:
            cuts = (text.rfind(border, start + CHUNK_CHARS // 2, end) for border in _BORDERS)
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        yield start, end
        start = end


def reconcile(db: Connection, chunks: list[Memory], id_of: Callable[[int], str]) -> list[Memory]:
    """Return the turns of a message: these chunks if it is new, else the chunks that are stored or forgotten.

    Other redaction rules can move the borders between chunks. Adding a chunk to a known message could therefore
    double some text, or bring forgotten text back under a new id. `id_of` gives the id for a chunk's number.
    """
    known = [chunk.id for chunk in chunks if memory_log.is_known(db, chunk.id)]
    if not known:
        return chunks
    count = len(chunks)
    while memory_log.is_known(db, further := id_of(count)):
        known.append(further)
        count += 1
    if len(known) == count == len(chunks):
        _complete(db, chunks)
    return [msgspec.structs.replace(chunks[0], id=chunk_id) for chunk_id in known]


def _complete(db: Connection, chunks: list[Memory]) -> None:
    """Give stored chunks the white space and the details that an earlier reading left out, if their words are equal."""
    pairs = [(stored, chunk) for chunk in chunks if (stored := memory_log.get(db, chunk.id))]
    if any(stored.content.strip() != chunk.content.strip() for stored, chunk in pairs):
        return
    for stored, chunk in pairs:
        details = stored.details | chunk.details
        if (stored.content, stored.details) != (chunk.content, details):
            memory_log.restore_layout(db, stored.seq, chunk.content, details)
