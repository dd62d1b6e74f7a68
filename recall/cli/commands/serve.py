import gc
import logging
import os
import signal
from contextlib import suppress

import click

from leader import members
from logs.errors import StoreUnavailable
from recall.cli.environment import current_caller
from recall.cli.output import warn
from recall.service import leader_client

log = logging.getLogger(__name__)


@click.command("serve")
@click.option("--tools", type=click.Choice(["memory", "graph", "all"]), default="memory", show_default=True)
def command(tools: str) -> None:
    """Run the MCP server on stdio, and stand for leader.

    \b
    Example:
      claude mcp add -s user local-recall -- local-recall serve
    """
    # Python's own handler would leave the server hanging on its open input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    caller = current_caller(is_agent=True)
    try:
        leader_client.enrol(caller.store, "window", caller.project)
    except StoreUnavailable as error:
        warn(f"local-recall: {error}; searching still works")
    log.info("window opened in %s", caller.project)
    with leader_client.candidate(caller.store, "window"):
        # The SDK builds many long-lived objects, which the collector would walk again and again.
        gc.disable()
        from recall.server.registry import TOOLSETS
        from recall.server.stdio import serve

        toolsets = TOOLSETS[tools]
        gc.freeze()
        gc.enable()
        for toolset in toolsets:
            if toolset.on_start:
                toolset.on_start(caller)
        serve(caller, toolsets)
    with suppress(OSError):
        members.leave(caller.store.home)
    # A call that still waits for its result has nobody left to tell.
    os._exit(0)
