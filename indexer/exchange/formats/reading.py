"""Reads text and JSON lines from files that someone else may have written."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from logs import limits
from logs.errors import BadInput

_BOM = b"\xef\xbb\xbf"
_NOT_UTF8 = "it is not UTF-8 text: save it as UTF-8"
_LINES_TO_DETECT_FORMAT = 1000

OnFailure = Callable[[str, str], None]
"""Called with a location (`path` or `path:line`) that cannot be read, and the cause. Neither quotes a memory."""


def open_regular_file(path: Path) -> BinaryIO:
    """Open a file, and refuse anything else: a link could lead anywhere, and a pipe would never end."""
    if not stat.S_ISREG(mode := path.lstat().st_mode):
        raise BadInput("it is a link, and links are not followed" if stat.S_ISLNK(mode) else "it is not a file")
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NOFOLLOW", 0)))


def decode_text(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(_NOT_UTF8) from error
    # Pasted output can hold a few NULs, but this many mean UTF-16 or UTF-32.
    if text.count("\0") > len(text) // 4:
        raise BadInput(_NOT_UTF8)
    return text


def json_lines(path: Path, on_failure: OnFailure) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the location and the JSON object of each line that is not blank."""
    with open_regular_file(path) as file:
        if b"\0" in file.read(4):
            raise BadInput(_NOT_UTF8)
        file.seek(0)
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES + 1), b""), 1):
            if len(line) > limits.LINE_BYTES:
                raise BadInput(f"line {number} is longer than {limits.LINE_BYTES:,} bytes")
            try:
                if line.removeprefix(_BOM).strip():
                    yield f"{path}:{number}", parse_json_object(line)
            except BadInput as error:
                on_failure(f"{path}:{number}", str(error))


def first_json_objects(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the JSON objects near the start of a file, which tell its format. Other lines are skipped."""
    with open_regular_file(path) as file:
        for line in islice(iter(lambda: file.readline(limits.LINE_BYTES), b""), _LINES_TO_DETECT_FORMAT):
            # The reader of that format reports the lines that it cannot use.
            with suppress(BadInput):
                yield parse_json_object(line.decode(errors="replace").encode())


def parse_json_object(line: bytes) -> dict[str, Any]:
    # JavaScript cuts subjects between the halves of an emoji, and only the standard parser accepts half of one.
    try:
        value = json.loads(decode_text(line))
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply, or a number is too long")
        if cause == "Extra data":
            cause = "each record must end with a line feed"
        raise BadInput(f"it is not JSON: {cause}") from error
    if not isinstance(value, dict):
        raise BadInput("it is not a JSON object")
    return value
