"""Reads and writes one memory as Markdown with YAML front matter, in the TypeScript local-recall's format."""

import hashlib
import re
from typing import Any

import msgspec
import yaml

from indexer.exchange.formats import front_matter
from indexer.exchange.formats.fields import NoteFields, parse_fields
from indexer.exchange.formats.layout import MARKDOWN_SUFFIX
from indexer.exchange.formats.validation import UUID
from indexer.exchange.records import MemoryRecord
from logs.errors import BadInput
from logs.memory import derived_id

_OPENING = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z)")


def file_stem(memory_id: str) -> str:
    """Return the UUID with which the names of a memory's files start."""
    # Ids that are not UUIDs could differ only by case, or be a name that Windows reserves.
    return memory_id if UUID.fullmatch(memory_id) else derived_id("file", memory_id)


def file_name(memory_id: str) -> str:
    return file_stem(memory_id) + MARKDOWN_SUFFIX


def parse(text: str) -> NoteFields:
    header: dict[str, Any] | None = None
    body = text
    if opening := _OPENING.match(text):
        if not (closing := _CLOSING.search(text, opening.end())):
            raise BadInput("its front matter has no closing --- line")
        header = front_matter.parse(text[opening.end() : closing.start()], text.count("\n", 0, opening.end()))
        body = text if header is None else text[closing.end() :]
    fields = parse_fields(header or {})
    fields.content = _content(body, (header or {}).get("content_hash"))
    return fields


def render(note: MemoryRecord, *extra_fields: str) -> bytes:
    """Return a note's file. Without `extra_fields`, the same note gives the same bytes in every store."""
    header: dict[str, Any] = {name: getattr(note, name) for name in ("id", "subject", "keywords", "applies_to")}
    header |= {"occurred_at": note.occurred_at, "content_hash": _hash(note.content)}
    optional = {
        name: getattr(note, name) for name in ("topic", "base", "sources", "confidence", "files", *extra_fields)
    }
    optional |= {"supersedes": note.parents, "superseded_by": note.superseded_by if note.retired else None}
    if optional.get("details"):
        optional["details"] = msgspec.json.encode(note.details).decode()
    header |= {name: value for name, value in optional.items() if value or (value == 0 and value is not False)}
    return _document(header, note.content + "\n")


def render_forgotten(memory_id: str, supersedes: list[str] | None = None) -> bytes:
    """Return a file that says that a note was forgotten, and holds none of its text."""
    header: dict[str, Any] = {"id": memory_id, "forgotten": True}
    if supersedes:
        header["supersedes"] = supersedes
    return _document(header, "")


class _FrontMatterDumper(yaml.SafeDumper):
    """Writes no aliases, and puts text of several lines in double quotes."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def analyze_scalar(self, scalar: str) -> Any:
        # In any other style, a line break in a value is changed by a checkout that converts line endings.
        analysis = super().analyze_scalar(scalar)
        analysis.allow_single_quoted &= not analysis.multiline
        return analysis


def _document(header: dict[str, Any], body: str) -> bytes:
    text = yaml.dump(header, Dumper=_FrontMatterDumper, sort_keys=False, allow_unicode=True, width=10**9)
    return f"---\n{text}---\n{body}".encode()


def _hash(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _content(body: str, content_hash: object) -> str:
    """Return the body exactly as it was written if the hash matches, and otherwise without what editors add."""
    plain = body.replace("\r\n", "\n").replace("\r", "\n")
    for written in (body.removesuffix("\n"), plain.removesuffix("\n")):
        if _hash(written) == content_hash:
            return written
    return plain.strip()
