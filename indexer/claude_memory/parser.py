"""Splits a memory file into entries: list items with what is indented under them, table rows and paragraphs."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from logs import limits
from logs.errors import BadInput

INDEX = "MEMORY.md"
# Claude Code loads only this much of the index into a session.
INDEX_LINES_LOADED = 200
INDEX_BYTES_LOADED = 25_000
MAX_BYTES = limits.CONTENT_CHARS
MAX_ENTRIES = 10_000
CACHE_SIZE = 4096
"""How many results to cache: one version of a file is nearly the same as the next."""

LIST_MARKER = re.compile(r"\s*+(?:[-*+•]|\d{1,9}[.)])(?:\s++|$)")
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n(?=[\w-]++:)(.*?)\n---[ \t]*+(?:\n|$)", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_HEADING = re.compile(r"#{1,6}(?:\s|$)")
_RULE = re.compile(r"[-=_*|:\s]*+$")
_CODE_FENCE = re.compile(r"`{3,}+(?![^`]*+`)|~{3,}+")
_COMMENT = re.compile(r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->")
_WRAPPED_LINE_CHARS = 60


class FileEntry(NamedTuple):
    text: str
    heading: str
    """The whole line, with its `#` signs."""
    description: str
    """The `description` in a topic file's front matter."""


def read_file(path: str) -> str:
    """Return a memory file's text. Raises `OSError`, or `BadInput` if the file is too large or not UTF-8."""
    if not os.path.isfile(path):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text") from error


def with_plain_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(4)
def entries_of(text: str, name: str) -> Sequence[FileEntry]:
    """Return the entries in the text of a file with this name. If it has only a description, that is its entry."""
    text, description = with_plain_newlines(text), ""
    if front_matter := _FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
        if stated := _DESCRIPTION.search(front_matter[1]):
            description = " ".join(stated[1].split()).lstrip(">|- ").strip("\"'")
    heading, entries = "", []
    for block in _blocks([line.rstrip() for line in _COMMENT.sub("", text).split("\n")], is_index=name == INDEX):
        if _HEADING.match(block[0]):
            heading = block[0]
        elif any(map(_normalized, block)):
            entries.append(FileEntry("\n".join(block).rstrip(), heading, description))
    return entries or ([FileEntry(description, "", description)] if description else [])


def last_heading(text: str, name: str) -> str:
    """Return the heading under which an appended entry would stand."""
    return entries_of(f"{text}\n\n- next", name)[-1].heading


def identity(text: str) -> str:
    """Return an entry's text in a form that stays the same if it is only indented, renumbered or wrapped anew."""
    return " ".join(filter(None, map(_normalized, text.split("\n"))))


def line_checksums(text: str) -> list[int]:
    """Return a checksum for each line with words, by which to tell later whether a session was shown it."""
    lines = map(_normalized, with_plain_newlines(_COMMENT.sub("", text)).split("\n"))
    return [zlib.crc32(line.encode()) for line in lines if line]


@lru_cache(CACHE_SIZE)
def _normalized(line: str) -> str:
    """Return a line without its list marker and with single spaces, or "" for a horizontal rule."""
    marker = LIST_MARKER.match(line)
    return "" if _RULE.match(line) else " ".join(line[marker.end() if marker else 0 :].split())


def _blocks(lines: list[str], *, is_index: bool) -> Iterator[list[str]]:
    """Yield the lines of each heading, rule and entry."""
    block: list[str] = []
    code_lines = _code_lines(lines)
    for number, line in enumerate(lines):
        if block and number not in code_lines and not _continues(block, line, is_index=is_index):
            yield block
            block = []
        if block or line:
            block.append(line)
    if block:
        yield block


def _code_lines(lines: list[str]) -> set[int]:
    """Return the numbers of the lines that are inside a code block or close one. An unclosed block has none."""
    inside: set[int] = set()
    delimiter, opened = "", 0
    for number, line in enumerate(map(str.lstrip, lines)):
        if delimiter and line.startswith(delimiter) and not line.strip(delimiter[0]):
            inside.update(range(opened + 1, number + 1))
            delimiter = ""
        elif not delimiter and (opening := _CODE_FENCE.match(line)):
            delimiter, opened = opening[0], number
    return inside


def _continues(block: list[str], line: str, *, is_index: bool) -> bool:
    """Tell whether a line belongs to the block above it."""
    first, previous = block[0], block[-1]
    if not line:
        return True
    if _HEADING.match(first) or _HEADING.match(line):
        return False
    if line[0].isspace() and _indent(line) > _indent(first) + 1 and LIST_MARKER.match(first):
        return True
    if LIST_MARKER.match(line) or line.startswith("|") or _RULE.match(line) or _RULE.match(first):
        return False
    if _CODE_FENCE.match(line):
        return True
    if not previous:
        return False
    # The index has one entry a line, with or without a marker; only prose that was wrapped runs on.
    is_wrapped = len(previous) >= _WRAPPED_LINE_CHARS and previous[-1] not in ".!?" and line.lstrip()[0].islower()
    return not is_index or is_wrapped or _indent(line) > _indent(first)


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
