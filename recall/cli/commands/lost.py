"""The `lost` command."""

import click
import msgspec

from logs.errors import BadInput, RecallError
from recall.cli.environment import current_caller, warn_if_unknown
from recall.cli.output import bold, dim, json_option, one_line, print_json, warn
from recall.cli.paging import paged
from recall.service.dates import local
from recall.service.lost import LostEntry, list_lost
from recall.service.restore_lost import Restoration, restore_lost
from recall.text import counted, plain

_REDACTED = "redacted: part of this entry was never stored"
_NONE_LOST = "No entries are lost."
_DIFF_COLOURS = {"+": "green", "@": "cyan"}


@click.command("lost")
@click.argument("ids", nargs=-1)
@click.option("--project", help="A path, or `all`. Default: this project.")
@click.option("--restore", is_flag=True, help="Add the entries to the end of their files, and show the diff.")
@click.option("--dry-run", is_flag=True, help="With --restore, only show the diff.")
@json_option
@paged()
def command(ids: tuple[str, ...], project: str | None, restore: bool, dry_run: bool, as_json: bool) -> None:
    """List MEMORY.md entries that were overwritten by a session that never saw them.

    \b
    Examples:
      local-recall lost
      local-recall lost --restore --dry-run
      local-recall lost --restore 3f1c0c69
    """
    if dry_run and not restore:
        raise BadInput("--dry-run goes with --restore")
    caller = current_caller()
    warn_if_unknown(caller, project)
    if restore:
        restoration = restore_lost(caller, project, ids, dry_run=dry_run)
        if as_json:
            _print_restoration_json(restoration)
        else:
            _print_restoration(restoration)
        if restoration.failures:
            raise RecallError("; ".join(restoration.failures))
    elif as_json:
        print_json({"lost": msgspec.to_builtins(list_lost(caller, project, ids))})
    else:
        _print_entries(list_lost(caller, project, ids))


def _print_entries(entries: list[LostEntry]) -> None:
    for entry in entries:
        writer = f"by session {entry.written_by}" if entry.written_by else "outside any recorded session"
        click.echo(f"{bold(one_line(entry.file))}  {dim(entry.id)}")
        click.echo("  " + plain(entry.content).replace("\n", "\n  "))
        click.echo(dim(one_line(f"written {local(entry.occurred_at)} {writer}")))
        click.echo(dim(one_line(f"overwritten {local(entry.lost_at)} by session {entry.overwritten_by}")))
        if entry.redacted:
            click.echo(_REDACTED)
        click.echo()
    count = counted(len(entries), "lost entry", "lost entries")
    advice = "`local-recall lost --restore` puts back, and `local-recall forget ID` drops."
    click.echo(f"{count}: {advice}" if entries else _NONE_LOST)


def _print_restoration_json(restoration: Restoration) -> None:
    print_json(
        {
            "dry_run": restoration.dry_run,
            "restored": msgspec.to_builtins(restoration.restored),
            "diff": "\n".join(restoration.diff),
            "warnings": restoration.warnings + restoration.failures,
        }
    )


def _print_restoration(restoration: Restoration) -> None:
    for line in restoration.diff:
        click.secho(plain(line), fg=_DIFF_COLOURS.get(line[:1]))
    for entry in restoration.restored:
        if entry.redacted:
            click.secho(f"{_REDACTED}: {one_line(entry.content)}", fg="yellow")
    for warning in restoration.warnings:
        warn(warning)
    verb = "Would restore" if restoration.dry_run else "Restored"
    count = counted(len(restoration.restored), "entry", "entries")
    click.echo(f"{verb} {count}." if restoration.found else _NONE_LOST)
