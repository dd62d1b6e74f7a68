"""The `install` command."""

from pathlib import Path

import click
import msgspec

from logs.clients import CLIENTS
from logs.settings import PROJECT_FILE, Settings
from logs.store import Store
from recall.cli.installing import client_option, dry_run_option, exit_on_failures, outcome_as_json, printing_outcome
from recall.cli.output import bold, json_option, one_line, print_json
from recall.install.installer import InstallOptions
from recall.install.planning import found_clients, install
from recall.install.registry import INSTALLERS
from recall.service.caller import Caller
from recall.service.found_clients import clients_with_transcript_folders
from recall.service.recording import ProjectPreview, preview_projects
from recall.text import counted

_PROJECTS_SHOWN = 20


@click.command("install")
@client_option
@click.option("--tools", type=click.Choice(["memory", "graph", "all"]), help="The tools to serve. Default: memory.")
@click.option(
    "--prompt-hook",
    type=click.Choice(["tool", "command"]),
    help="Recall through the running server, or by starting a process. Default: tool, if Claude Code has it.",
)
@click.option("--service", is_flag=True, help="Also write the file that starts the daemon when you log in.")
@dry_run_option
@json_option
def command(
    client: str | None, tools: str | None, prompt_hook: str | None, service: bool, dry_run: bool, as_json: bool
) -> None:
    """Register with Claude Code, and with each other client that is found.

    Every other setting is kept. Run it again after moving local-recall or its store.

    \b
    Examples:
      local-recall install --dry-run
      local-recall install
      local-recall install --client gemini-cli
    """
    # Installing concerns no one project, so it must not depend on the working directory.
    caller = Caller(Store.locate(), str(Path.home()))
    projects = preview_projects(caller)
    found = sorted({*found_clients(), *clients_with_transcript_folders()})
    if not as_json:
        _print_clients(found, caller.settings())
    outcome = printing_outcome(dry_run=dry_run, quiet=as_json)
    install(outcome, client, InstallOptions(tools, prompt_hook), with_service=service)
    if as_json:
        details = {"store": str(caller.store.home), "projects": msgspec.to_builtins(projects), "clients_found": found}
        print_json(outcome_as_json(outcome) | details)
    else:
        if not outcome.changes and not outcome.failures:
            click.echo("Already installed: nothing to change.")
        _print_preview(caller.store, projects)
        for note in outcome.notes:
            click.echo(f"\n{one_line(note)}")
    exit_on_failures(outcome)


def _print_clients(found: list[str], settings: Settings) -> None:
    click.echo(f"{bold('Clients found:')} {', '.join(found) or 'none'}")
    remarks = {
        "Not read, by `clients` in config.toml": [name for name in found if not settings.reads(name)],
        "Add the server `local-recall serve` by hand to": [name for name in found if name not in INSTALLERS],
        "Not found": [name for name in CLIENTS if name not in found],
    }
    for remark, names in remarks.items():
        if names:
            click.echo(f"{remark}: {', '.join(names)}")
    click.echo()


def _print_preview(store: Store, projects: list[ProjectPreview]) -> None:
    recorded = [project for project in projects if not project.left_out]
    _print_projects(f"Projects that will be recorded, in {store.home}", recorded)
    click.echo(f"  {'and' if recorded else 'none yet, then'} each new project that the settings allow")
    if left_out := [project for project in projects if project.left_out]:
        _print_projects("Left out", left_out)
    click.echo(f'\nTo leave one out, put {{"record": false}} in its {PROJECT_FILE},')
    click.echo(f'or exclude = ["~/its/folder"] in {one_line(store.config)}')


def _print_projects(heading: str, projects: list[ProjectPreview]) -> None:
    click.echo(f"\n{bold(one_line(heading))}")
    for project in projects[:_PROJECTS_SHOWN]:
        detail = project.left_out or counted(project.transcripts, "transcript")
        click.echo(f"  {one_line(project.project)}  ({one_line(detail)})")
    if len(projects) > _PROJECTS_SHOWN:
        click.echo(f"  and {len(projects) - _PROJECTS_SHOWN} more: --json lists them all")
