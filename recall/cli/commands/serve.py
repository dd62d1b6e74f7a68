import gc
import os
import signal

import click

from recall.cli.environment import current_caller
from recall.cli.output import warn
from recall.service.hosting import open_window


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
    with open_window(caller, lambda message: warn(f"local-recall: {message}")):
        # The SDK builds many long-lived objects, which the collector would walk again and again.
        gc.disable()
        from recall.server import sdk

        sdk.lighten()
        from recall.server.registry import TOOLSETS
        from recall.server.stdio import serve

        toolsets = TOOLSETS[tools]
        gc.freeze()
        gc.enable()
        # A large reply is thousands of short-lived lists and dicts, which hold no cycles.
        gc.set_threshold(20_000)
        for toolset in toolsets:
            if toolset.on_start:
                toolset.on_start(caller)
        serve(caller, toolsets)
    # The client is gone, so do not wait for the threads of calls that are still running.
    os._exit(0)
