"""The `uninstall` command."""

import click

from logs.store import Store
from recall.cli.installing import apply_changes, changes_as_json, client_option, dry_run_option
from recall.cli.output import json_option, one_line, print_json
from recall.install.planning import plan_uninstall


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
    changes, notes = plan_uninstall(client)
    apply_changes(changes, dry_run=dry_run, quiet=as_json)
    if as_json:
        print_json({"dry_run": dry_run, "changes": changes_as_json(changes), "store": str(store.home), "notes": notes})
        return
    if not changes:
        click.echo("Not installed: nothing to change.")
    if store.database.exists():
        notes.append(f"The memories stay in {store.home}. Delete that folder to erase them.")
    for note in notes:
        click.echo(one_line(note))
