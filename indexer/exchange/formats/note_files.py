"""Reads the files of a memory folder, and nothing else that is in it."""

import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from indexer.exchange.formats import markdown
from indexer.exchange.formats.validation import UUID, entry_from, fields_from, ids_in, usable_id
from indexer.exchange.records import Deletion, MemoryRecord, Tombstone
from indexer.sharing.tables import SUBFOLDERS
from logs import clock, limits
from logs.errors import BadInput
from logs.memory import Kind

LOG_SUFFIX = ".jsonl"

_BOM = b"\xef\xbb\xbf"
_SNIFFED_LINES = 1000
_MARKDOWN_BYTES = 5 * limits.CONTENT_CHARS

Found = MemoryRecord | Tombstone | Deletion
Complain = Callable[[str, str], None]
"""Is told a place that cannot be read, and the cause. Neither quotes a memory."""


class Signature(NamedTuple):
    size: int
    changed_ns: int
    inode: int


def signature(path: Path) -> Signature | None:
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Signature(found.st_size, max(found.st_mtime_ns, found.st_ctime_ns), found.st_ino)


def listing(folder: Path, complain: Complain) -> list[Path]:
    """The memory files, in name order."""
    files = []
    for subfolder in (folder / name for name in SUBFOLDERS):
        if os.path.realpath(subfolder) != str(subfolder):
            complain(str(subfolder), "it is a link, and links are not followed")
        elif subfolder.is_dir():
            files += files_in(subfolder)
    return files


def files_in(subfolder: Path) -> list[Path]:
    suffixes = (markdown.SUFFIX, markdown.FORGET_SUFFIX, LOG_SUFFIX)
    names = (name for name in os.listdir(subfolder) if name.lower().endswith(suffixes) and not name.startswith("."))
    return [subfolder / name for name in sorted(names)]


def is_log(path: Path) -> bool:
    return path.suffix.lower() == LOG_SUFFIX


def opened(path: Path) -> BinaryIO:
    """Only a regular file: a link could lead anywhere, and a pipe would never end."""
    if not stat.S_ISREG(mode := path.lstat().st_mode):
        raise BadInput("it is a link, and links are not followed" if stat.S_ISLNK(mode) else "it is not a file")
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NOFOLLOW", 0)))


def read_files(paths: Iterable[Path], complain: Complain) -> Iterator[tuple[str, Found]]:
    """What the files hold, each with its place. Logs are replayed together, since one deletes from another."""
    replayed: dict[str, tuple[str, Found]] = {}
    for path in paths:
        try:
            if is_log(path):
                replayed |= {found.id or place: (place, found) for place, found in _read_log(path, complain)}
            else:
                yield str(path), read_markdown(path)
        except BadInput as error:
            complain(str(path), str(error))
        except OSError as error:
            complain(str(path), error.strerror or "it cannot be read")
    yield from replayed.values()


def read_markdown(path: Path) -> MemoryRecord | Tombstone:
    with opened(path) as file:
        if len(data := file.read(_MARKDOWN_BYTES + 1)) > _MARKDOWN_BYTES:
            raise BadInput(f"it is too long: the limit is {limits.CONTENT_CHARS:,} characters")
    fields = markdown.parse(decoded(data))
    if not fields.id and UUID.fullmatch(stem := path.name.partition(".")[0].lower()):
        fields.id = stem
    if fields.forgotten and fields.id:
        return Tombstone(usable_id(fields.id), "", ids_in(fields.supersedes))
    return entry_from(fields, _kind_of(path), _modified(path))


def decoded(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput("it is not UTF-8 text: save it as UTF-8") from error
    # Stray bytes occur in pasted output, but this many are another encoding's.
    if text.count("\0") > len(text) // 4:
        raise BadInput("it is not UTF-8 text: save it as UTF-8")
    return text


def json_lines(path: Path, complain: Complain) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's place and object."""
    with opened(path) as file:
        if b"\0" in file.read(4):
            raise BadInput("it is not UTF-8 text: save it as UTF-8")
        file.seek(0)
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES + 1), b""), 1):
            if len(line) > limits.LINE_BYTES:
                raise BadInput(f"line {number} is longer than {limits.LINE_BYTES:,} bytes")
            try:
                if line.removeprefix(_BOM).strip():
                    yield f"{path}:{number}", json_object(line)
            except BadInput as error:
                complain(f"{path}:{number}", str(error))


def first_records(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the JSON objects near the start of a file, by which its format is told. Other lines are passed over."""
    with opened(path) as file:
        for line in islice(iter(lambda: file.readline(limits.LINE_BYTES), b""), _SNIFFED_LINES):
            # The reader of that format names the lines that it cannot use.
            with suppress(BadInput):
                yield json_object(line.decode(errors="replace").encode())


def json_object(line: bytes) -> dict[str, Any]:
    # JavaScript cuts subjects between the halves of an emoji, and only this parser takes half of one.
    try:
        value = json.loads(decoded(line))
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply, or a number is too long")
        cause = "each record must end with a line feed" if cause == "Extra data" else cause
        raise BadInput(f"it is not JSON: {cause}") from error
    if not isinstance(value, dict):
        raise BadInput("it is not a JSON object")
    return value


def _read_log(path: Path, complain: Complain) -> Iterator[tuple[str, Found]]:
    kind, modified = _kind_of(path), _modified(path)
    for place, line in json_lines(path, complain):
        try:
            if (action := line.get("action")) == "add":
                written = line.get("timestamp")
                yield place, entry_from(fields_from(line), kind, written if isinstance(written, str) else modified)
            elif action == "delete":
                yield place, Deletion(usable_id(fields_from(line).id), "")
            elif action != "embedding":
                raise BadInput('its "action" is not add, delete or embedding')
        except BadInput as error:
            complain(place, str(error))


def _kind_of(path: Path) -> Kind:
    return SUBFOLDERS.get(path.parent.name, "thinking" if is_log(path) and path.name.startswith("thinking") else "note")


def _modified(path: Path) -> str:
    return clock.written(datetime.fromtimestamp(path.lstat().st_mtime, UTC))
