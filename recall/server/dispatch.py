"""Declares tools, checks their arguments, and runs them. It knows nothing of the MCP SDK or of a transport."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from logs import version
from logs.errors import BadInput, RecallError, bad_argument, describe
from logs.signature import file_signature
from recall.service.caller import Caller
from recall.service.confinement import without_other_projects

A = TypeVar("A")

log = logging.getLogger(__name__)


class StructuredReply(NamedTuple):
    """The reply of a tool that has an output schema."""

    texts: Sequence[str]
    structured: dict[str, Any]


Reply = str | StructuredReply | msgspec.Struct | dict[str, Any]
"""A struct or a dict is sent as one text block of compact JSON."""
DeferredReply = Callable[[], Reply]
"""The part of a call that waits. The transport runs it on another thread."""


class Call(NamedTuple):
    caller: Caller
    arguments: dict[str, Any]
    client: str
    call_id: str | None

    def parsed(self, kind: type[A]) -> A:
        """Return the arguments as a struct of this type. An argument that is null counts as not given."""
        given = {name: value for name, value in self.arguments.items() if value is not None}
        try:
            return msgspec.convert(given, kind, strict=False)
        except msgspec.ValidationError as error:
            raise bad_argument(error) from error


class ToolSpec(NamedTuple):
    """What a client is told of a tool."""

    name: str
    description: str
    input_schema: dict[str, Any]
    annotations: dict[str, Any]
    """The protocol's hints, such as `read_only_hint`."""
    title: str | None = None
    output_schema: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None


class Tool(NamedTuple):
    definition: ToolSpec
    run: Callable[[Call], Reply | DeferredReply]
    """Calls run one at a time, in the order they came, so a tool that must wait defers that part."""


class ResourceSpec(NamedTuple):
    uri: str
    name: str
    title: str
    description: str
    mime_type: str


class Resource(NamedTuple):
    definition: ResourceSpec
    read: Callable[[Caller], str]
    changed_by: Sequence[str] = ()
    """The tools whose success a subscriber is told of."""


@dataclass(frozen=True)
class Toolset:
    tools: Sequence[Tool]
    instructions: str = ""
    resources: Sequence[Resource] = ()
    on_start: Callable[[Caller], None] | None = None


def define(
    name: str, description: str, arguments: type, *, read_only: bool, meta: dict[str, Any] | None = None
) -> ToolSpec:
    """Return the spec of a tool whose input schema is that of `arguments`, a struct that holds no other struct."""
    (schema,) = msgspec.json.schema(arguments)["$defs"].values()
    properties = {key: _compact(value) for key, value in schema["properties"].items()}
    input_schema = {"type": "object", "properties": properties, "required": schema["required"]}
    return ToolSpec(name, description, input_schema, {"read_only_hint": read_only}, meta=meta)


def run_tool(tools: Mapping[str, Tool], name: str, call: Call) -> Reply | DeferredReply:
    if name not in tools:
        raise BadInput(f"there is no tool named {name[:60]!r}")
    return tools[name].run(call)


def failure_message(caller: Caller, name: str, error: Exception) -> str:
    """Return what to tell the agent of a tool or resource that failed, and log the failure if it is unexpected."""
    # Bad input is the agent's own. Any other failure may have been met in another project.
    if isinstance(error, BadInput):
        return describe(error)
    if not isinstance(error, RecallError):
        log.error("%s failed: %s", name, describe(error))
        # Search is imported at its first use. After an upgrade, its new modules meet this process's old ones.
        if _installation() != _INSTALLATION_AT_START:
            return "local-recall was upgraded or removed while this window was open: restart this window"
        if isinstance(error, ImportError):
            module = error.name or "one of its modules"
            return f"local-recall cannot import {module}: restart this window, and if that fails, install it again"
    return without_other_projects(caller, describe(error))


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an argument's simplest form, since every byte of a schema is in every prompt."""
    simplest: dict[str, Any] = next(
        (option for option in schema.get("anyOf", ()) if option.get("type") not in ("null", "array")), {}
    )
    merged = {key: value for key, value in (schema | simplest).items() if key != "anyOf" and value not in (None, [])}
    if "enum" in merged:
        merged["type"] = "string"
    return merged


def _installation() -> object:
    """Return a value that changes when the package is installed again or removed."""
    return file_signature(Path(version.__file__))


_INSTALLATION_AT_START = _installation()
