"""The graph tools' JSON schemas, and argument errors worded as clients of the reference server know them."""

from collections.abc import Iterator
from typing import Any

from logs.errors import BadInput

Schema = dict[str, Any]

_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
_MISSING = object()


def text(description: str) -> Schema:
    return {"type": "string", "description": description}


def array(items: Schema, description: str = "") -> Schema:
    return {"type": "array", "items": items} | ({"description": description} if description else {})


def record(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields} | ({"required": list(fields)} if fields else {})


def texts(description: str = "") -> Schema:
    return array({"type": "string"}, description)


def for_input(schema: Schema) -> Schema:
    return _DIALECT | schema


def for_output(schema: Schema) -> Schema:
    return _DIALECT | _closed(schema)


def validated(tool: str, schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments without any field that the schema does not name, or raise with every mismatch."""
    if mismatches := "\n".join(_mismatches(schema, arguments, "")):
        raise BadInput(f"MCP error -32602: Input validation error: Invalid arguments for tool {tool}: {mismatches}")
    return {name: _known_fields(field, arguments[name]) for name, field in schema["properties"].items()}


def _known_fields(schema: Schema, value: Any) -> Any:
    if schema["type"] == "object":
        return {name: _known_fields(field, value[name]) for name, field in schema["properties"].items()}
    if schema["type"] == "array":
        return [_known_fields(schema["items"], item) for item in value]
    return value


def _mismatches(schema: Schema, value: Any, path: str) -> Iterator[str]:
    received = "undefined" if value is _MISSING else _JSON_TYPES.get(type(value), "null")
    if received != schema["type"]:
        yield f"Invalid input: expected {schema['type']}, received {received} at {path.removeprefix('.')}"
    elif received == "array":
        for number, item in enumerate(value):
            yield from _mismatches(schema["items"], item, f"{path}[{number}]")
    elif received == "object":
        for name, field in schema["properties"].items():
            yield from _mismatches(field, value.get(name, _MISSING), f"{path}.{name}")


def _closed(schema: Schema) -> Schema:
    """Return a schema that allows no further fields, and has no descriptions, which only arguments need."""
    if schema["type"] == "object":
        fields = {name: _closed(field) for name, field in schema["properties"].items()}
        return record(**fields) | {"additionalProperties": False}
    return array(_closed(schema["items"])) if schema["type"] == "array" else {"type": schema["type"]}
