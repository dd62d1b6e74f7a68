"""Serves the toolsets' resources, and tells subscribers when a call of theirs changed one."""

from collections.abc import Callable, Sequence
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError

from recall.server.dispatch import Resource, failure_message
from recall.service.caller import Caller

Context = ServerRequestContext[Any]


class Resources:
    def __init__(self, caller: Callable[[], Caller], offered: Sequence[Resource]) -> None:
        self._caller = caller
        self._offered = {item.definition.uri: item for item in offered}
        # Clients with a session subscribe by URI, and stateless ones listen on the bus.
        self._subscribed: set[str] = set()
        self._bus = InMemorySubscriptionBus()

    def handlers(self) -> dict[str, Any]:
        """Return the handlers for the SDK's server. Without resources there are none, so no capability is announced."""
        if not self._offered:
            return {}
        return {
            "on_list_resources": self._list,
            "on_list_resource_templates": self._list_templates,
            "on_read_resource": self._read,
            "on_subscribe_resource": self._subscribe,
            "on_unsubscribe_resource": self._unsubscribe,
            "on_subscriptions_listen": ListenHandler(self._bus),
        }

    async def announce(self, context: Context, tool: str) -> None:
        """Tell subscribers of the resources that a call of this tool has changed."""
        for uri, item in self._offered.items():
            if tool in item.changed_by:
                await self._bus.publish(ResourceUpdated(uri=uri))
                if uri in self._subscribed:
                    await context.session.send_resource_updated(uri)

    async def _list(self, context: Context, params: object) -> types.ListResourcesResult:
        listed = [types.Resource(**item.definition._asdict()) for item in self._offered.values()]
        return types.ListResourcesResult(resources=listed)

    async def _list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def _read(self, context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if (item := self._offered.get(str(params.uri))) is None:
            raise MCPError(types.INVALID_PARAMS, f"Resource {params.uri} not found")
        try:
            text = item.read(self._caller())
        except Exception as error:  # the client is told, and the window keeps its tools
            raise MCPError(types.INTERNAL_ERROR, failure_message(self._caller(), item.definition.uri, error)) from error
        contents = types.TextResourceContents(uri=params.uri, mime_type=item.definition.mime_type, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._subscribed.add(str(params.uri))
        return types.EmptyResult()

    async def _unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._subscribed.discard(str(params.uri))
        return types.EmptyResult()
