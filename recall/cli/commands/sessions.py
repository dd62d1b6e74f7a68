"""The `sessions` command."""

import os

import click
import msgspec

from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json, warn
from recall.service import sessions
from recall.service.dates import local
from recall.text import counted


@click.command("sessions")
@click.option("--project", help="A path, or all. Default: this project.")
@click.option("--limit", "-n", type=click.IntRange(1, 10**9), default=20, show_default=True)
@json_option
def command(project: str | None, limit: int, as_json: bool) -> None:
    """List sessions, newest first.

    \b
    Example:
      local-recall sessions --project all
    """
    caller = current_caller()
    listed = sessions.list_sessions(caller, project, limit)
    if as_json:
        print_json({"sessions": msgspec.to_builtins(listed)})
        return
    for session in listed:
        other_project = os.path.basename(session.project) if session.project != caller.project else None
        facts = (
            session.session_id,
            other_project,
            session.branch,
            counted(session.memories, "memory", "memories"),
        )
        click.echo(f"{local(session.ended_at)}  {bold(one_line(session.title))}")
        click.echo(dim(" " * 18 + "  ".join(one_line(fact) for fact in facts if fact)))
    if not listed:
        advice = f"No sessions in {caller.project}. Try --project all, or `local-recall index`."
        warn("No sessions." if project else advice)
