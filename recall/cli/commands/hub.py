"""The `hub` commands."""

import sys

import click
import msgspec

from recall.cli.environment import current_caller, store_caller
from recall.cli.hub_lines import hub_lines
from recall.cli.output import json_option, one_line, print_json, warn
from recall.service import hub
from recall.text import counted

_RECORDS_LISTED = 20


@click.group("hub")
def command() -> None:
    """Keep one memory across your machines, and a team, on PostgreSQL.

    \b
    Examples:
      local-recall hub init postgresql://admin@db.example.com/recall
      local-recall hub join postgresql://dana@db.example.com/recall
      local-recall hub share
    """


@command.command("init")
@click.argument("url")
@json_option
def init(url: str, as_json: bool) -> None:
    """Create or upgrade the hub's schema, and the role local_recall_member.

    URL is a libpq connection string, for a role that owns the database.
    """
    done = hub.set_up_hub(url)
    if as_json:
        print_json(done)
        return
    verb = "Found" if done.earlier_format == done.format else "Upgraded" if done.earlier_format else "Created"
    click.echo(f"{verb} the schema of {one_line(done.hub)}, in format {done.format}.")
    click.echo("To add a person: CREATE ROLE dana LOGIN PASSWORD '…' IN ROLE local_recall_member;")


@command.command("join")
@click.argument("url")
@click.option("--project", "projects", multiple=True, help="Replicate only this project. It can be repeated.")
@click.option("--dry-run", is_flag=True, help="Only show what would be sent.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal, nothing is asked either.")
@json_option
def join(url: str, projects: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Replicate this store with your other machines, after showing what it will send.

    URL is a libpq connection string, for your own role. Teammates are given nothing until `hub share`.
    """

    def confirm(plan: hub.JoinPlan) -> bool:
        _show(plan, err=as_json)
        if not (dry_run or yes) and sys.stdin.isatty():
            click.confirm("Join, and send this?", abort=True, err=True)
        return not dry_run

    plan = hub.join_hub(current_caller(), url, projects, confirm)
    if as_json:
        print_json(msgspec.to_builtins(plan) | {"joined": not dry_run})
    elif not dry_run:
        click.echo("Joined. An open window or the daemon keeps in step from now on; `local-recall sync` does so now.")


def _show(plan: hub.JoinPlan, *, err: bool) -> None:
    lines = [f"As {one_line(plan.role)}, this store will send to {one_line(plan.hub)}, with secrets redacted:"]
    for project in sorted(plan.projects, key=lambda project: project.left_out is not None):
        contents = f"{counted(project.notes, 'note')} and {counted(project.turns, 'turn')} of conversation"
        if project.left_out:
            contents = f"nothing, because {one_line(project.left_out)}"
        elif project.shared:
            contents += f"; teammates can read its {' and '.join(project.shared)}"
        lines.append(f"  {one_line(project.project)}: {contents}")
    later = ", ".join(map(one_line, plan.only)) if plan.only else "any project"
    lines.append(f"  whatever it records later in {later}, and the ids of what was forgotten")
    click.echo("\n".join(lines), err=err)
    for notice in plan.notices:
        warn(notice)


@command.command("leave")
@json_option
def leave(as_json: bool) -> None:
    """Stop replicating. This store and the hub each keep what they have."""
    hub.leave_hub(store_caller(), warn)
    if as_json:
        print_json({"joined": False})
    else:
        click.echo("Left the hub. Its records stay, and forgetting no longer passes between it and this store.")


@command.command("share")
@click.option("--conversation", is_flag=True, help="Give its conversation too. With --stop, stop only that.")
@click.option("--stop", is_flag=True, help="Stop giving and taking. Everyone keeps what they have.")
@json_option
def share(conversation: bool, stop: bool, as_json: bool) -> None:
    """Give this project's notes to the other members, and take theirs.

    It holds for all of your machines.
    """
    caller = current_caller()
    status = hub.share_on_hub(caller, conversation=conversation, stop=stop, warn=warn)
    if as_json:
        print_json(status)
    elif stop:
        click.echo(f"Stopped sharing {'the conversation of ' if conversation else ''}{one_line(caller.project)}.")
    else:
        parts = "notes and conversation" if conversation else "notes, and not the conversation,"
        click.echo(f"Sharing the {parts} of {one_line(caller.project)} with every member of the hub.")


@command.command("status")
@json_option
def status(as_json: bool) -> None:
    """Ask the hub how far this store is behind it, and show what is shared."""
    report = hub.ask_hub(store_caller())
    if as_json:
        print_json(report)
        return
    if report.hub is None:
        click.echo("This store has not joined a hub.")
        return
    click.echo("\n".join(hub_lines(report.hub)))
    for record in report.set_aside[:_RECORDS_LISTED]:
        source = f"from {record.author}" if record.author else "not sent"
        click.echo(one_line(f"set aside: {record.kind} {record.id[:80]}, {source}: {record.cause}"))
    for problem in report.problems:
        click.secho(one_line(problem.problem), fg="red")
        click.echo(f"→ {one_line(problem.repair)}")
