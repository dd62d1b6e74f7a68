"""The reference server's file: one entity or relation on each line, as JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from indexer.graph.model import Entity, Fact, Graph, Node, Piece, Relation, pieces_of
from logs import limits
from logs.errors import BadInput
from logs.privacy.redaction import Redactor

_TYPES = ("entity", "relation")


def read(path: Path, redactor: Redactor) -> tuple[Graph, list[str]]:
    """The graph, redacted, and a message for each line that had to be left out."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    graph, problems = Graph(), []
    # Not splitlines(): JSON leaves U+2028 unescaped within a string.
    for number, line in enumerate(text.split("\n"), 1):
        try:
            part = _parsed(line, redactor)
        except (BadInput, ValueError, RecursionError) as error:
            cause = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else str(error)
            problems.append(f"{path}, line {number}: {cause}".replace("$.", ""))
        else:
            graph.entities += part.entities
            graph.relations += part.relations
    return graph, problems


def is_record(line: dict[str, Any]) -> bool:
    return _type_of(line) is not None


def written(graph: Graph) -> bytes:
    return b"".join(msgspec.json.encode(record) + b"\n" for record in _records(graph))


def check_limits(piece: Piece) -> None:
    if isinstance(piece, Fact):
        limits.check_length("an observation", piece.text, limits.CONTENT_CHARS)
        return
    labels = (piece.name, piece.entity_type) if isinstance(piece, Node) else msgspec.structs.astuple(piece.relation)
    for label in labels:
        limits.check_length("a name or type", label, limits.LABEL_CHARS)


def _parsed(line: str, redactor: Redactor) -> Graph:
    if not line.strip():
        return Graph()
    # The standard parser, because JavaScript writes half an emoji as an escape that msgspec refuses.
    record = json.loads(line)
    if (kind := _type_of(record)) is None:
        raise BadInput('its "type" is neither "entity" nor "relation"')
    if kind == "entity":
        part = Graph(entities=[msgspec.convert({"observations": []} | redactor.deep(record), Entity)])
    else:
        part = Graph(relations=[msgspec.convert(redactor.deep(record), Relation)])
    for piece in pieces_of(part):
        check_limits(piece)
    return part


def _type_of(record: object) -> str | None:
    return record["type"] if isinstance(record, dict) and record.get("type") in _TYPES else None


def _records(graph: Graph) -> Iterator[dict[str, Any]]:
    for kind, items in zip(_TYPES, (graph.entities, graph.relations), strict=True):
        for record in msgspec.to_builtins(items):
            yield {"type": kind, **record}
