"""Applying changes, and showing them."""

from collections.abc import Sequence
from typing import Any

import click

from recall.cli.output import bold, one_line
from recall.install.server_entry import Change

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
client_option = click.option("--client", type=click.Choice(["claude", "codex"]), help="Only this client.")


def carry_out(changes: Sequence[Change], *, dry_run: bool, quiet: bool) -> dict[str, Any]:
    """Each change is shown once it is made, so after a failure the output is still true."""
    for change in changes:
        if not dry_run:
            change.apply()
        if not quiet:
            click.echo(bold(f"{'Would change' if dry_run else 'Changed'} {one_line(change.place)}"))
            for line in change.what:
                click.secho(f"  {one_line(line)}", fg="green" if line.startswith("+") else "red")
    return {"dry_run": dry_run, "changes": [{"file": str(change.place), "what": change.what} for change in changes]}
