"""The `import` command."""

import os
from typing import TYPE_CHECKING

import click

from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json, warn
from recall.text import counted, plain

if TYPE_CHECKING:
    from recall.service.imports import ImportReport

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
    # Imported here, so that `--help` does not load YAML.
    from recall.service.imports import import_files

    report = import_files(current_caller(), paths, project=project, moves=[_parse_move(move) for move in moves])
    for failure in report.failures:
        warn(f"{one_line(failure.file)}: {one_line(failure.cause)}")
    if as_json:
        print_json(report)
    else:
        _print_summary(report)
    return 1 if report.failed else 0


def _parse_move(argument: str) -> tuple[str, str]:
    old, _, new = argument.partition("=")
    if not old or not new:
        raise BadInput(f"--map must be OLD=NEW, two folders, not {argument[:60]!r}")
    return old, os.path.realpath(os.path.expanduser(new))


def _print_summary(report: "ImportReport") -> None:
    counts = {
        "already stored": report.known,
        "already stored in another project": report.elsewhere,
        "forgotten here, and left so": report.forgotten,
        "erased, as forgotten there": report.erased,
        "left out by your settings": report.left_out,
        "named a project, an origin or a rule, which only an export outside a git checkout may": report.claims_ignored,
        "not read": report.failed,
    }
    remarks = "".join(f"; {count:,} {remark}" for remark, count in counts.items() if count)
    projects = report.projects
    where = f" into {projects[0] if len(projects) == 1 else counted(len(projects), 'project')}" if projects else ""
    click.echo(plain(f"Imported {counted(report.imported, 'memory', 'memories')}{where}{remarks}."))
    if report.kept_in_step:
        click.echo(f"{plain(report.kept_in_step)} is kept in step from now on. Only `share` writes to it.")
    if absent := [project for project in projects if not os.path.isdir(project)]:
        listed = ", ".join(map(one_line, absent[:_PROJECTS_LISTED]))
        if len(absent) > _PROJECTS_LISTED:
            listed += ", …"
        warn(f"Not on this machine, so found only with `search --project all` or by path: {listed}")
