"""The `sync` command."""

import time

import click

from recall.cli.environment import current_caller
from recall.cli.output import json_option, print_json, warn
from recall.service.hub import sync_with_hub
from recall.text import counted


@click.command("sync")
@json_option
def command(as_json: bool) -> None:
    """Exchange all records with the hub, and exit 1 if it cannot be reached.

    An open window or the daemon does this by itself.

    \b
    Example:
      local-recall sync
    """
    began = time.monotonic()
    synced = sync_with_hub(current_caller())
    for problem in synced.problems:
        warn(f"{problem.problem} ({problem.repair})")
    if as_json:
        print_json(synced)
    else:
        seconds = time.monotonic() - began
        click.echo(f"Sent {counted(synced.sent, 'record')} and received {synced.received:,} in {seconds:.1f} s.")
