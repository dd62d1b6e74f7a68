"""Reads and writes the reference server's file, which has one entity or relation on each line, as JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from indexer.graph.model import Entity, Graph, Relation, check_limits, items_of
from logs.errors import BadInput
from logs.privacy.redaction import Redactor

FILE_NAME = "memory.jsonl"


def read(path: Path, redactor: Redactor) -> tuple[Graph, list[str]]:
    """Return the file's graph, redacted, and a message for each line that had to be left out."""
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
            part = _parse_line(line, redactor)
        except RecursionError:
            problems.append(f"{path}, line {number}: it is nested too deeply")
        except (BadInput, ValueError) as error:
            cause = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else str(error)
            problems.append(f"{path}, line {number}: {cause}".replace("$.", ""))
        else:
            graph.entities += part.entities
            graph.relations += part.relations
    return graph, problems


def is_record(value: object) -> bool:
    """Tell whether a decoded line claims to be an entity or a relation."""
    return isinstance(value, dict) and value.get("type") in ("entity", "relation")


def encode(graph: Graph) -> bytes:
    return b"".join(msgspec.json.encode(record) + b"\n" for record in _records(graph))


def _parse_line(line: str, redactor: Redactor) -> Graph:
    if not line.strip():
        return Graph()
    # This uses the standard parser, because JavaScript writes half an emoji as an escape that msgspec refuses.
    record = json.loads(line)
    if not is_record(record):
        raise BadInput('its "type" is neither "entity" nor "relation"')
    if record["type"] == "entity":
        part = Graph(entities=[msgspec.convert({"observations": []} | redactor.deep(record), Entity)])
    else:
        part = Graph(relations=[msgspec.convert(redactor.deep(record), Relation)])
    for item in items_of(part):
        check_limits(item)
    return part


def _records(graph: Graph) -> Iterator[dict[str, Any]]:
    for entity in msgspec.to_builtins(graph.entities):
        yield {"type": "entity", **entity}
    for relation in msgspec.to_builtins(graph.relations):
        yield {"type": "relation", **relation}
