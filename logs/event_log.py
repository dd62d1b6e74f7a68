"""`recall.log`: one line per event from every process. Events carry ids and counts, never a memory's text."""

import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from logs import clock
from logs.durable import write_durably
from logs.settings import Settings
from logs.store import Store

if TYPE_CHECKING:
    from logs.privacy.redaction import Redactor

MAX_BYTES = 1_000_000
_LINE = re.compile(r"(?P<at>\S+) (?P<level>\w+) pid=(?P<pid>\d+) role=(?P<role>\w+) (?P<message>.*)")
_PACKAGES = ("recall", "indexer", "leader", "logs")


class _SharedFile(logging.Handler):
    """Opens the file for each line, since any other process may have rotated it."""

    def __init__(self, path: Path, role: str, patterns: tuple[str, ...]) -> None:
        super().__init__()
        self._path, self._role, self._patterns = path, role, patterns

    def emit(self, record: logging.LogRecord) -> None:
        # Imported here, because most hooks log nothing.
        from logs.privacy.redaction import Redactor

        message = " ".join(Redactor(self._patterns).text(record.getMessage()).split())[:2000]
        line = f"{clock.now()} {record.levelname.lower()} pid={os.getpid()} role={self._role} {message}\n"
        try:
            with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(line.encode())
                is_full = file.tell() > MAX_BYTES
            if is_full:
                _rotate(self._path)
        except OSError:
            with suppress(OSError):
                sys.stderr.write(line)


def start_logging(store: Store, role: str, settings: Settings) -> None:
    handler = _SharedFile(store.log, role, settings.redact)
    for package in _PACKAGES:
        logger = logging.getLogger(package)
        logger.handlers = [handler]
        logger.propagate = False
        logger.setLevel(settings.log_level.upper())


def last_lines(store: Store, count: int) -> list[str]:
    lines: list[str] = []
    for path in (_previous(store.log), store.log):
        with suppress(FileNotFoundError):
            lines += path.read_text(encoding="utf-8", errors="replace").splitlines()
    return lines[-count:]


def parsed(line: str) -> dict[str, object]:
    """Return a log line's fields. A line that a full disk cut short has only `message`."""
    if fields := _LINE.fullmatch(line):
        return fields.groupdict() | {"pid": int(fields["pid"])}
    return {"message": line}


def scrub(store: Store, redactor: "Redactor") -> None:
    """Redact the log again, under new rules."""
    _edit_lines(store, redactor.text)


def drop_lines_naming(store: Store, folders: Sequence[str]) -> None:
    """Remove the lines that name one of these folders, also as Claude Code spells it in a transcript's path."""
    if names := [name for folder in folders for name in (folder, re.sub(r"[^A-Za-z0-9]", "-", folder))]:
        naming = re.compile(rf"(?:{'|'.join(map(re.escape, names))})(?!\w)")
        _edit_lines(store, lambda line: "" if naming.search(line) else line)


def _edit_lines(store: Store, edit: Callable[[str], str]) -> None:
    """Rewrite the log line by line.

    A line that another process appends at that moment may be lost, which is the lesser harm.
    """
    for path in (store.log, _previous(store.log)):
        with suppress(FileNotFoundError):
            lines = path.read_text(encoding="utf-8", errors="replace").splitlines(keepends=True)
            if (edited := list(map(edit, lines))) != lines:
                write_durably(path, "".join(edited).encode())


def _rotate(path: Path) -> None:
    """Rename a full log, unless another process is doing so or has just done so.

    A second rename would put a nearly empty log in place of the full one.
    """
    from filelock import FileLock, Timeout  # slow to import, and hooks log too

    # Windows refuses while another process writes a line. The next line tries again.
    with suppress(Timeout, FileNotFoundError, PermissionError), FileLock(f"{path}.lock", timeout=0, mode=0o600):
        if path.stat().st_size > MAX_BYTES:
            os.replace(path, _previous(path))


def _previous(path: Path) -> Path:
    return path.with_name(f"{path.name}.1")
