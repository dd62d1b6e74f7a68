"""Carries a reply's structured content past the SDK's checks, which would copy a large graph twice."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

_FIELD = "structuredContent"


class StructuredContent:
    def __init__(self) -> None:
        self._held: dict[object, dict[str, Any]] = {}

    def hold(self, request_id: object, result: types.CallToolResult) -> types.CallToolResult:
        """Return a result with an empty object for its structured content, which is put back as it is sent."""
        if result.structured_content:
            self._held[request_id], result.structured_content = result.structured_content, {}
        return result

    @asynccontextmanager
    async def restoring(self, outgoing: Any) -> AsyncIterator[MemoryObjectSendStream[SessionMessage]]:
        """Yield a stream that passes messages on to the transport's, each with the content that was held for it."""
        sender, receiver = anyio.create_memory_object_stream[SessionMessage]()

        async def relay() -> None:
            async with receiver, outgoing:
                async for item in receiver:
                    message = item.message
                    if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
                        content = self._held.pop(message.id, None)
                        # The SDK leaves the field out for a version of the protocol that lacks it.
                        if content and isinstance(message, types.JSONRPCResponse) and _FIELD in message.result:
                            message.result[_FIELD] = content
                    await outgoing.send(item)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(relay)
            async with sender:
                yield sender
