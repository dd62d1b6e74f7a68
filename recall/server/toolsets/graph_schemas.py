"""The graph tools' JSON schemas, and argument errors worded as clients of the reference server know them."""

from collections.abc import Iterator
from typing import Any

from logs.errors import BadInput

Schema = dict[str, Any]

_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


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


def checked(tool: str, schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that the schema names. Raises with every mismatch."""
    if mismatches := "\n".join(_mismatches(schema, arguments, "")):
        raise BadInput(f"MCP error -32602: Input validation error: Invalid arguments for tool {tool}: {mismatches}")
    return {name: arguments[name] for name in schema["properties"]}


def _mismatches(schema: Schema, value: Any, path: str) -> Iterator[str]:
    received = "undefined" if value is ... else _JSON_TYPES.get(type(value), "null")
    if received != schema["type"]:
        yield f"Invalid input: expected {schema['type']}, received {received} at {path.removeprefix('.')}"
    elif received == "array":
        for number, item in enumerate(value):
            yield from _mismatches(schema["items"], item, f"{path}[{number}]")
    elif received == "object":
        for name, field in schema["properties"].items():
            yield from _mismatches(field, value.get(name, ...), f"{path}.{name}")


def _closed(schema: Schema) -> Schema:
    """Without descriptions, which only arguments need, and with no room for further fields."""
    if schema["type"] == "object":
        fields = {name: _closed(field) for name, field in schema["properties"].items()}
        return record(**fields) | {"additionalProperties": False}
    return array(_closed(schema["items"])) if schema["type"] == "array" else {"type": schema["type"]}
