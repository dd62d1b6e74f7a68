"""One memory as Markdown with YAML front matter, in the TypeScript local-recall's layout."""

import hashlib
import re
from typing import Any

import msgspec
import yaml

from indexer.exchange.formats import front_matter
from indexer.exchange.formats.validation import UUID, Fields, fields_from
from indexer.exchange.records import MemoryRecord
from logs.errors import BadInput
from logs.memory import derived_id

SUFFIX = ".md"
FORGET_SUFFIX = ".forgotten"
EXPORT_MARK = "local-recall.export"
"""The file that tells an export from any other memory folder."""

_OPENING = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z)")


def file_name(memory_id: str) -> str:
    # Other ids could differ only by case, or be a name that Windows reserves.
    return (memory_id if UUID.fullmatch(memory_id) else derived_id("file", memory_id)) + SUFFIX


def parse(text: str) -> Fields:
    head: dict[str, Any] | None = None
    body = text
    if opening := _OPENING.match(text):
        if not (closing := _CLOSING.search(text, opening.end())):
            raise BadInput("its front matter has no closing --- line")
        head = front_matter.parse(text[opening.end() : closing.start()], text.count("\n", 0, opening.end()))
        body = text if head is None else text[closing.end() :]
    fields = fields_from(head or {})
    fields.content = _content(body, (head or {}).get("content_hash"))
    return fields


def render(note: MemoryRecord, *also: str) -> bytes:
    """The same note gives the same bytes in every store. `also` names fields that describe only this store."""
    head: dict[str, Any] = {name: getattr(note, name) for name in ("id", "subject", "keywords", "applies_to")}
    head |= {"occurred_at": note.occurred_at, "content_hash": _hash(note.content)}
    optional = {name: getattr(note, name) for name in ("topic", "base", "sources", "confidence", "files", *also)}
    optional |= {"supersedes": note.parents, "superseded_by": note.superseded_by if note.retired else None}
    if optional.get("details"):
        optional["details"] = msgspec.json.encode(note.details).decode()
    head |= {name: value for name, value in optional.items() if value or value == 0}
    return _document(head, note.content + "\n")


def render_forgotten(memory_id: str, supersedes: list[str] | None = None) -> bytes:
    return _document({"id": memory_id, "forgotten": True} | ({"supersedes": supersedes} if supersedes else {}), "")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def analyze_scalar(self, scalar: str) -> Any:
        # In any other style, a line break in a value is changed by a checkout that converts line endings.
        analysis = super().analyze_scalar(scalar)
        analysis.allow_single_quoted &= not analysis.multiline
        return analysis


def _document(head: dict[str, Any], body: str) -> bytes:
    text = yaml.dump(head, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9)
    return f"---\n{text}---\n{body}".encode()


def _hash(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _content(body: str, content_hash: object) -> str:
    """Exactly as written if the hash vouches for it; else without what editors add."""
    plain = body.replace("\r\n", "\n").replace("\r", "\n")
    for written in (body.removesuffix("\n"), plain.removesuffix("\n")):
        if _hash(written) == content_hash:
            return written
    return plain.strip()
