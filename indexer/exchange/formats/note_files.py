"""Lists and reads the Markdown notes, forget files and logs in a folder of notes, and opens nothing else in it."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from indexer.exchange.formats import markdown
from indexer.exchange.formats.fields import parse_fields, record_from, safe_ids
from indexer.exchange.formats.layout import FORGET_SUFFIX, LOG_SUFFIX, MARKDOWN_SUFFIX, SUBFOLDERS
from indexer.exchange.formats.reading import OnFailure, decode_text, json_lines, open_regular_file
from indexer.exchange.formats.validation import UUID, safe_id
from indexer.exchange.records import Deletion, MemoryRecord, Tombstone
from logs import clock, limits
from logs.errors import BadInput
from logs.memory import Kind

# A character takes up to four bytes, and the front matter needs room too.
_MAX_MARKDOWN_BYTES = 5 * limits.CONTENT_CHARS

FolderRecord = MemoryRecord | Tombstone | Deletion
"""What a folder's file can hold. A forget file gives a `Tombstone`, and a log's "delete" line a `Deletion`."""


def list_folder(folder: Path, on_failure: OnFailure) -> list[Path]:
    """Return the files to read in each of a folder's subfolders, in name order."""
    files = []
    for subfolder in (folder / name for name in SUBFOLDERS):
        if os.path.realpath(subfolder) != str(subfolder):
            on_failure(str(subfolder), "it is a link, and links are not followed")
        elif subfolder.is_dir():
            files += list_subfolder(subfolder)
    return files


def list_subfolder(subfolder: Path) -> list[Path]:
    suffixes = (MARKDOWN_SUFFIX, FORGET_SUFFIX, LOG_SUFFIX)
    names = (name for name in os.listdir(subfolder) if name.lower().endswith(suffixes) and not name.startswith("."))
    return [subfolder / name for name in sorted(names)]


def is_log(path: Path) -> bool:
    return path.suffix.lower() == LOG_SUFFIX


def read_files(paths: Iterable[Path], on_failure: OnFailure) -> Iterator[tuple[str, FolderRecord]]:
    """Yield the files' records, each with its location.

    The logs are replayed together and come last, since one log can delete what another added.
    """
    last_by_id: dict[str, tuple[str, FolderRecord]] = {}
    for path in paths:
        try:
            if is_log(path):
                logged = _read_log(path, on_failure)
                last_by_id |= {record.id or location: (location, record) for location, record in logged}
            else:
                yield str(path), read_markdown(path)
        except BadInput as error:
            on_failure(str(path), str(error))
        except OSError as error:
            on_failure(str(path), error.strerror or "it cannot be read")
    yield from last_by_id.values()


def read_markdown(path: Path) -> MemoryRecord | Tombstone:
    """Read a note or a forget file. The record names no project unless the file does."""
    with open_regular_file(path) as file:
        data = file.read(_MAX_MARKDOWN_BYTES + 1)
    if len(data) > _MAX_MARKDOWN_BYTES:
        raise BadInput(f"it is too long: the limit is {limits.CONTENT_CHARS:,} characters")
    fields = markdown.parse(decode_text(data))
    if not fields.id and UUID.fullmatch(stem := path.name.partition(".")[0].lower()):
        fields.id = stem
    if fields.forgotten and fields.id:
        return Tombstone(safe_id(fields.id), "", safe_ids(fields.supersedes))
    return record_from(fields, _kind_of(path), _modified_at(path))


def _read_log(path: Path, on_failure: OnFailure) -> Iterator[tuple[str, FolderRecord]]:
    kind, modified_at = _kind_of(path), _modified_at(path)
    for location, line in json_lines(path, on_failure):
        try:
            if (action := line.get("action")) == "add":
                timestamp = line.get("timestamp")
                default_time = timestamp if isinstance(timestamp, str) else modified_at
                yield location, record_from(parse_fields(line), kind, default_time)
            elif action == "delete":
                yield location, Deletion(safe_id(parse_fields(line).id), "")
            elif action != "embedding":
                raise BadInput('its "action" is not add, delete or embedding')
        except BadInput as error:
            on_failure(location, str(error))


def _kind_of(path: Path) -> Kind:
    """Return the kind of the memories in a file, by its subfolder or, outside one, by a log's name."""
    return SUBFOLDERS.get(path.parent.name, "thinking" if is_log(path) and path.name.startswith("thinking") else "note")


def _modified_at(path: Path) -> str:
    return clock.written(datetime.fromtimestamp(path.lstat().st_mtime, UTC))
