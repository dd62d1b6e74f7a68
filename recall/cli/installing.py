"""What the `install` and `uninstall` commands share: their options, and applying and printing changes."""

from collections.abc import Sequence
from typing import Any

import click

from recall.cli.output import bold, one_line
from recall.install.clients import INSTALLERS
from recall.install.installer import SettingsChange

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
client_option = click.option("--client", type=click.Choice(list(INSTALLERS)), help="Only this client.")


def apply_changes(changes: Sequence[SettingsChange], *, dry_run: bool, quiet: bool) -> None:
    """Make each change and then print it, so that the output is still true after a failure."""
    for change in changes:
        if not dry_run:
            change.apply()
        if not quiet:
            click.echo(bold(f"{'Would change' if dry_run else 'Changed'} {one_line(change.path)}"))
            for line in change.description:
                click.secho(f"  {one_line(line)}", fg="green" if line.startswith("+") else "red")


def changes_as_json(changes: Sequence[SettingsChange]) -> list[dict[str, Any]]:
    return [{"file": str(change.path), "what": change.description} for change in changes]
