"""The `install` command."""

from pathlib import Path

import click
import msgspec

from logs.settings import PROJECT_FILE
from logs.store import Store
from recall.cli.installing import apply_changes, changes_as_json, client_option, dry_run_option
from recall.cli.output import bold, json_option, one_line, print_json
from recall.install.installer import InstallOptions
from recall.install.planning import plan_install
from recall.service.caller import Caller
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
@click.option("--service", is_flag=True, help="Also write a systemd unit or launchd agent for the daemon.")
@dry_run_option
@json_option
def command(
    client: str | None, tools: str | None, prompt_hook: str | None, service: bool, dry_run: bool, as_json: bool
) -> None:
    """Register with Claude Code, and with Codex if it is present.

    Every other setting is kept. Run it again after moving local-recall or its store.

    \b
    Examples:
      local-recall install --dry-run
      local-recall install
    """
    # Installing concerns no one project, so it must not depend on the working directory.
    caller = Caller(Store.locate(), str(Path.home()))
    projects = preview_projects(caller)
    changes, notes = plan_install(client, InstallOptions(tools, prompt_hook), with_service=service, dry_run=dry_run)
    apply_changes(changes, dry_run=dry_run, quiet=as_json)
    if as_json:
        print_json(
            {
                "dry_run": dry_run,
                "changes": changes_as_json(changes),
                "store": str(caller.store.home),
                "projects": msgspec.to_builtins(projects),
                "notes": notes,
            }
        )
        return
    if not changes:
        click.echo("Already installed: nothing to change.")
    _print_preview(caller.store, projects)
    for note in notes:
        click.echo(f"\n{one_line(note)}")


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
