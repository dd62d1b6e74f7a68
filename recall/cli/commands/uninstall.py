import click

from logs.store import Store
from recall.cli.output import json_option, one_line, print_json
from recall.install.claude import ClaudeCode
from recall.install.codex import Codex
from recall.install.report import carry_out, client_option, dry_run_option
from recall.install.server_entry import Change
from recall.install.service import local_service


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
    changes: list[Change] = []
    notes = []
    if client != "codex":
        claude = ClaudeCode()
        changes += claude.uninstall()
        if claude.plugin:
            notes.append(f"The plugin stays. Remove it with: claude plugin uninstall {claude.plugin}")
    if client != "claude":
        changes += Codex().uninstall()
    if client is None and (removal := local_service().uninstall()):
        changes += removal
        notes.append(f"If the service is running, stop it with: {local_service().stop_command}")
    report = carry_out(changes, dry_run=dry_run, quiet=as_json)
    if as_json:
        print_json(report | {"store": str(store.home), "notes": notes})
        return
    if not changes:
        click.echo("Not installed: nothing to change.")
    if store.database.exists():
        notes.append(f"The memories stay in {store.home}. Delete that folder to erase them.")
    for note in notes:
        click.echo(one_line(note))
