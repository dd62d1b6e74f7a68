"""Serves both generations of MCP on one connection: the one that opens with `initialize`, and the stateless one.

The SDK lets the first request choose a generation, and refuses the other from then on. But a client that has
waited too long for an answer to `server/discover` sends `initialize` on the same pipe, and would get no tools.
"""

from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage

_Incoming = SessionMessage | Exception


async def serve_both_generations(server: Server[Any], incoming: Any, outgoing: Any) -> None:
    """Run one of the SDK's loops for each generation on the streams of its transport, until the input ends."""
    async with outgoing, anyio.create_task_group() as loops:

        def start_loop() -> MemoryObjectSendStream[_Incoming]:
            sender, receiver = anyio.create_memory_object_stream[_Incoming]()
            # A loop closes its output when it ends, and the other may still have something to send.
            loops.start_soon(server.run, receiver, outgoing.clone(), server.create_initialization_options())
            return sender

        async with incoming, start_loop() as with_handshake, start_loop() as stateless:
            latest = with_handshake
            async for item in incoming:
                message = item.message if isinstance(item, SessionMessage) else None
                if isinstance(message, types.JSONRPCRequest):
                    latest = stateless if _is_stateless(message) else with_handshake
                # A notification does not say which generation it belongs to, and a loop ignores one of the other's.
                is_for_both = isinstance(message, types.JSONRPCNotification)
                for loop in (with_handshake, stateless) if is_for_both else (latest,):
                    await loop.send(item)


def _is_stateless(request: types.JSONRPCRequest) -> bool:
    meta = (request.params or {}).get("_meta")
    return request.method != "initialize" and isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta
