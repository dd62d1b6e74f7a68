"""An OpenCode session in the shape of version 2, to which its earlier forms are converted."""

from collections.abc import Callable
from typing import NamedTuple

from indexer.transcripts.decoding import decode_object
from indexer.transcripts.events import JsonObject

DAMAGED = "(damaged)"
"""The type that is given to a part that is not JSON."""


class OpenCodeMessage(NamedTuple):
    id: str
    load: Callable[[], JsonObject]
    """Returns the message, with its `type`, and with its parts in `content`."""
    directory: str = ""
    """The working folder at the time, if the session has moved since."""


class OpenCodeSession(NamedTuple):
    id: str
    root_id: str
    """The id of the main session, if this is a subagent's, and otherwise its own."""
    directory: str
    title: str
    version: str
    reverted_from: str | None
    """The id of the first message that is undone."""
    messages: list[OpenCodeMessage]
    is_converted: bool = False
    """Whether version 2 took it over from version 1, which leaves some messages out."""


def decode_part(data: str | bytes) -> JsonObject:
    """Return one part of a message. One that is damaged must not cost the others."""
    try:
        return decode_object(data)
    except ValueError:
        return {"type": DAMAGED}


def from_version_1(message: JsonObject, parts: list[JsonObject]) -> JsonObject:
    """Return a message of version 1, and its parts, as one message of version 2."""
    said = [part for part in parts if not part.get("synthetic") and not part.get("ignored")]
    if message["role"] == "user":
        typed = [part["text"] for part in said if part["type"] == "text"]
        return message | {"type": "user", "text": "\n\n".join(typed)}
    return message | {"type": message["role"], "content": [_part(part) for part in said]}


def _part(part: JsonObject) -> JsonObject:
    if part.get("type") != "tool":
        return part
    state = part.get("state") or {}
    renamed = {"id": part.get("callID"), "name": part.get("tool"), "state": state | {"content": state.get("output")}}
    return part | renamed
