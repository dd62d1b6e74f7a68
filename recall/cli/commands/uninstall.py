"""The `uninstall` command."""

import click

from logs.store import Store
from recall.cli.installing import client_option, dry_run_option, exit_on_failures, outcome_as_json, printing_outcome
from recall.cli.output import json_option, one_line, print_json
from recall.install.planning import uninstall


@click.command("uninstall")
@client_option
@dry_run_option
@json_option
def command(client: str | None, dry_run: bool, as_json: bool) -> None:
    """Undo `install`. The store and its memories stay.

    \b
    Example:
      local-recall uninstall --dry-run
    """
    store = Store.locate()
    outcome = printing_outcome(dry_run=dry_run, quiet=as_json)
    uninstall(outcome, client)
    if as_json:
        print_json(outcome_as_json(outcome) | {"store": str(store.home)})
    else:
        if not outcome.changes and not outcome.failures:
            click.echo("Not installed: nothing to change.")
        if store.database.exists():
            outcome.notes.append(f"The memories stay in {store.home}. Delete that folder to erase them.")
        for note in outcome.notes:
            click.echo(one_line(note))
    exit_on_failures(outcome)
