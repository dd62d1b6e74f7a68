import os
from typing import Any

import click

from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json, warn
from recall.service import leader_client
from recall.service.caller import Caller
from recall.service.shared_folder import memory_folder
from recall.text import counted, plain

_REMARKS = {
    "known": "already stored",
    "elsewhere": "already stored in another project",
    "forgotten": "forgotten here, and left so",
    "erased": "erased, as forgotten there",
    "left_out": "left out by your settings",
    "claims_ignored": "named a project or origin, which only an export outside a git checkout may",
    "failed": "not read",
}
_PROJECTS_LISTED = 10


@click.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--project", help="Put everything in this project. Without it, an export keeps the projects it names.")
@click.option("--map", "moves", metavar="OLD=NEW", multiple=True, help="Move an export's projects from OLD to NEW.")
@json_option
def command(paths: tuple[str, ...], project: str | None, moves: tuple[str, ...], as_json: bool) -> int:
    """Bring in memories from files. Safe to repeat.

    PATH is a memory folder, a Markdown memory, an export, or the reference memory server's memory.jsonl.
    Without it, this project's own memory folder is read, and kept in step from then on.
    Exits 1 if anything could not be read; the rest is imported.

    \b
    Examples:
      local-recall import
      local-recall import ~/Downloads/laptop --map /Users/me/src=~/src
    """
    from recall.service.import_paths import sources_at
    from recall.service.imports import Import

    caller = current_caller()
    if project is not None:
        if (chosen := caller.scope(project)) is None:
            raise BadInput("--project must be one project's path: leave it out to keep an export's own projects")
        caller = Caller(caller.store, chosen)
    job = Import(caller, into_project=project is not None, moves=[_move(move) for move in moves])
    sources = []
    for path in paths or [str(memory_folder(caller))]:
        try:
            sources += sources_at(caller, path)
        except (BadInput, OSError) as error:
            if len(paths) < 2:
                raise
            job.complain(path, str(error))
    if sources:
        with leader_client.leader_present(caller.store) as leader:
            job.run(leader, sources)
    report = job.report()
    for failure in report["failures"]:
        warn(f"{one_line(failure['file'])}: {one_line(failure['cause'])}")
    if as_json:
        print_json(report)
    else:
        _summarise(report)
    return 1 if report["failed"] else 0


def _move(argument: str) -> tuple[str, str]:
    old, _, new = argument.partition("=")
    if not old or not new:
        raise BadInput(f"--map must be OLD=NEW, two folders, not {argument[:60]!r}")
    return old, os.path.realpath(os.path.expanduser(new))


def _summarise(report: dict[str, Any]) -> None:
    remarks = "".join(f"; {report[name]:,} {remark}" for name, remark in _REMARKS.items() if report[name])
    projects = report["projects"]
    where = f" into {projects[0] if len(projects) == 1 else counted(len(projects), 'project')}" if projects else ""
    click.echo(plain(f"Imported {counted(report['imported'], 'memory', 'memories')}{where}{remarks}."))
    if report["kept_in_step"]:
        click.echo(f"{plain(report['kept_in_step'])} is kept in step from now on. Only `share` writes to it.")
    if absent := [project for project in projects if not os.path.isdir(project)]:
        listed = ", ".join(map(one_line, absent[:_PROJECTS_LISTED])) + ", …" * (len(absent) > _PROJECTS_LISTED)
        warn(f"Not on this machine, so found only with `search --project all` or by path: {listed}")
