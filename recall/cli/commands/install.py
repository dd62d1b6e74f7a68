from typing import Any

import click

from logs.settings import PROJECT_FILE
from logs.store import Store
from recall.cli.output import bold, json_option, one_line, print_json
from recall.install import codex, preview
from recall.install.claude import ClaudeCode
from recall.install.report import carry_out, client_option, dry_run_option
from recall.install.server_entry import Change
from recall.install.service import check_supported, local_service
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
    store = Store.locate()
    projects = preview.projects(store)
    changes: list[Change] = []
    notes = []
    if client != "codex":
        claude = ClaudeCode()
        if claude.plugin:
            notes.append(f"Claude Code was left alone: the plugin {claude.plugin} provides the server and hooks.")
        else:
            changes += claude.install(tools, prompt_hook)
        if claude.settings.data.get("disableAllHooks"):
            notes.append(f'No hook runs while "disableAllHooks" is set in {claude.settings.path}.')
    if client == "codex" or (client is None and codex.is_present()):
        changes += codex.Codex().install(tools)
    if changes and not dry_run:
        notes.append("Recording starts with the next window you open. `local-recall uninstall` undoes this.")
    if service:
        check_supported()
        changes += local_service().install()
        notes.append(f"Start the service with: {local_service().start_command}")
    report = carry_out(changes, dry_run=dry_run, quiet=as_json)
    if as_json:
        print_json(report | {"store": str(store.home), "projects": projects, "notes": notes})
        return
    if not changes:
        click.echo("Already installed: nothing to change.")
    _show_projects(store, projects)
    for note in notes:
        click.echo(f"\n{one_line(note)}")


def _show_projects(store: Store, projects: list[dict[str, Any]]) -> None:
    for heading, left_out in ((f"Projects that will be recorded, in {store.home}", False), ("Left out", True)):
        listed = [project for project in projects if bool(project["left_out"]) == left_out]
        if listed or not left_out:
            click.echo(f"\n{bold(one_line(heading))}")
        for project in listed[:_PROJECTS_SHOWN]:
            detail = project["left_out"] or counted(project["transcripts"], "transcript")
            click.echo(f"  {one_line(project['project'])}  ({one_line(detail)})")
        if len(listed) > _PROJECTS_SHOWN:
            click.echo(f"  and {len(listed) - _PROJECTS_SHOWN} more: --json lists them all")
        if not left_out:
            click.echo(f"  {'and' if listed else 'none yet, then'} each new project that the settings allow")
    click.echo(f'\nTo leave one out, put {{"record": false}} in its {PROJECT_FILE},')
    click.echo(f'or exclude = ["~/its/folder"] in {one_line(store.config)}')
