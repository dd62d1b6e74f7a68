"""What a tool is, and how its arguments are declared and checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec
from mcp import types

from logs.errors import BadInput
from recall.service.caller import Caller

A = TypeVar("A")

Reply = dict[str, Any] | str | types.CallToolResult
"""A dict is sent as one text block of compact JSON."""


class Call(NamedTuple):
    caller: Caller
    arguments: dict[str, Any]
    client: str
    call_id: str | None

    def parsed(self, kind: type[A]) -> A:
        given = {name: value for name, value in self.arguments.items() if value is not None}
        try:
            return msgspec.convert(given, kind, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"bad argument: {str(error)[:300]}".replace("$.", "")) from error


class Tool(NamedTuple):
    definition: types.Tool
    run: Callable[[Call], Reply | Callable[[], Reply]]
    """Calls run one at a time, in the order they came. A tool that must wait returns the rest of its work."""


class Resource(NamedTuple):
    definition: types.Resource
    read: Callable[[Caller], str]
    changed_by: Sequence[str] = ()
    """The tools whose success a subscriber is told of."""


@dataclass(frozen=True)
class Toolset:
    tools: Sequence[Tool]
    instructions: str = ""
    resources: Sequence[Resource] = ()
    on_start: Callable[[Caller], None] | None = None


def define(name: str, description: str, arguments: type, *, read_only: bool, **extra: Any) -> types.Tool:
    (schema,) = msgspec.json.schema(arguments)["$defs"].values()
    properties = {key: _compact(value) for key, value in schema["properties"].items()}
    return types.Tool(
        name=name,
        description=description,
        input_schema={"type": "object", "properties": properties, "required": schema["required"]},
        annotations=types.ToolAnnotations(read_only_hint=read_only),
        **extra,
    )


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Advertise an argument's plainest form: every byte of a schema is in every prompt."""
    plainest: dict[str, Any] = next(
        (option for option in schema.get("anyOf", ()) if option.get("type") not in ("null", "array")), {}
    )
    merged = {key: value for key, value in (schema | plainest).items() if key != "anyOf" and value not in (None, [])}
    return merged | ({"type": "string"} if "enum" in merged else {})
