"""The files in a store that can hold a memory's text though no leader reads them.

These are requests that were rejected, requests that a killed window left half written, and the copies of a damaged
database that `doctor`'s repair sets aside. None can be edited record by record, so forgetting deletes each one
that holds the text.
"""

import json
import re
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from logs.durable import TEMPORARY_SUFFIX, write_durably
from logs.privacy.redaction import Redactor
from logs.store import Store

REPAIR_COPY_PREFIX = "damaged."

# A window that is still writing its request will rename the file in a moment.
_WRITING_SECONDS = 10
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 23, 1 << 12
_PIECE_CHARS = 40
# Each text is one more pass over a repair copy. With more than this, a copy is taken to hold one of them.
_MOST_TEXTS = 1000
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def holding(store: Store, texts: Collection[str]) -> list[Path]:
    """Return the leftover files and folders that hold any of these texts, in any case."""
    requests, copies = _requests(store), _repair_copies(store)
    if not texts or not (requests or copies):
        return []
    needles = {form for text in texts for piece in _pieces(text) for form in _forms(piece)}
    found = [path for path in requests if _holds(path, needles)]
    return found + [path for path in copies if len(texts) > _MOST_TEXTS or _holds(path, needles)]


def rejected_naming(store: Store, ids: Collection[str]) -> list[Path]:
    """Return the rejected requests that name one of these memories."""
    rejected = ((path, path.read_text(encoding="utf-8", errors="replace")) for path in _files_in(store.rejected))
    return [path for path, text in rejected if any(found[1:-1] in ids for found in _JSON_STRING.findall(text))]


def remove(paths: Sequence[Path]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def remove_abandoned_requests(store: Store) -> None:
    """Delete the requests that were never finished, and so never acknowledged."""
    for path in store.inbox.glob(f".*{TEMPORARY_SUFFIX}"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _WRITING_SECONDS:
                path.unlink()


def scrub(store: Store, redactor: Redactor, patterns: Sequence[str]) -> None:
    """Redact the rejected requests, and overwrite the matches of the user's `patterns` in the repair copies."""
    remove_abandoned_requests(store)
    for path in _files_in(store.rejected):
        text = path.read_text(encoding="utf-8", errors="surrogateescape")
        clean = _JSON_STRING.sub(lambda found: _redacted_string(found[0], redactor), text)
        if (clean := redactor.text(clean)) != text:
            write_durably(path, clean.encode())
    for path in (file for folder in _repair_copies(store) if patterns for file in _files_in(folder)):
        _overwrite_matches(path, patterns)


def _requests(store: Store) -> list[Path]:
    return sorted([*store.rejected.glob("*"), *store.inbox.glob(f".*{TEMPORARY_SUFFIX}")])


def _repair_copies(store: Store) -> list[Path]:
    return sorted(store.home.glob(f"{REPAIR_COPY_PREFIX}*"))


def _files_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]


def _pieces(text: str) -> list[str]:
    """Return a short text whole, and both ends of a long one: a database splits long texts across its pages."""
    if len(text := text.strip()) <= _PIECE_CHARS:
        return [text] if text else []
    return [text[:_PIECE_CHARS], text[-_PIECE_CHARS:]]


def _forms(text: str) -> set[str]:
    """Return a text as a database stores it, and as JSON does."""
    return {_folded(form) for form in (text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1])}


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Yield a file in overlapping blocks, each with its offset."""
    for offset in range(0, path.stat().st_size, _BLOCK_BYTES):
        with path.open("rb") as file:
            file.seek(offset)
            block = file.read(_BLOCK_BYTES + _OVERLAP_BYTES)
        yield offset, block.decode(errors="surrogateescape")


def _holds(path: Path, needles: set[str]) -> bool:
    with suppress(FileNotFoundError):
        blocks = (_folded(block) for file in _files_in(path) for _, block in _blocks(file))
        return any(needle in block for block in blocks for needle in needles)
    return False


def _redacted_string(literal: str, redactor: Redactor) -> str:
    """Redact the value of a JSON string, whose escapes could hide a secret's form."""
    try:
        value = json.loads(literal)
    except ValueError:
        return literal
    return literal if (clean := redactor.text(value)) == value else json.dumps(clean)


def _overwrite_matches(path: Path, patterns: Sequence[str]) -> None:
    """Replace each match with as many bytes, so that whatever could be recovered from the file still can."""
    for offset, block in _blocks(path):
        clean = block
        for pattern in patterns:
            clean = re.sub(pattern, lambda found: "*" * len(found[0].encode(errors="surrogateescape")), clean)
        if clean != block:
            with path.open("r+b") as file:
                file.seek(offset)
                file.write(clean.encode(errors="surrogateescape"))
