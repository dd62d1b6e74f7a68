"""What the `install` and `uninstall` commands share: their options, and printing changes and failures."""

import sys
from typing import Any

import click

from logs.errors import BadInput
from recall.cli.output import bold, one_line
from recall.install.installer import SettingsChange
from recall.install.planning import Outcome
from recall.install.registry import ALIASES, INSTALLERS

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
client_option = click.option(
    "--client",
    type=click.Choice([*INSTALLERS, *ALIASES]),
    callback=lambda context, option, name: ALIASES.get(name, name),
    help="Only this client.",
)


def printing_outcome(*, dry_run: bool, quiet: bool) -> Outcome:
    """Return an empty outcome that prints each change as it is made, unless `quiet`."""

    def print_change(change: SettingsChange) -> None:
        if not quiet:
            click.echo(bold(f"{'Would change' if dry_run else 'Changed'} {one_line(change.path)}"))
            for line in change.description:
                click.secho(f"  {one_line(line)}", fg="green" if line.startswith("+") else "red")

    return Outcome(dry_run, print_change)


def outcome_as_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "dry_run": outcome.dry_run,
        "changes": [{"file": str(change.path), "what": change.description} for change in outcome.changes],
        "notes": outcome.notes,
        "failures": list(map(str, outcome.failures)),
    }


def exit_on_failures(outcome: Outcome) -> None:
    """Print each failure, and exit as a command does on one. It comes last, so that it is not scrolled away."""
    for failure in outcome.failures:
        click.echo(f"local-recall: {one_line(failure)}", err=True)
    if outcome.failures:
        sys.exit(2 if all(isinstance(failure, BadInput) for failure in outcome.failures) else 1)
