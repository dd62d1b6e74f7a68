from typing import Any

import click

from indexer.claude_memory.tables import lost_entries
from logs.db.connection import snapshot
from logs.errors import BadInput, RecallError
from logs.memory import Memory
from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json, warn
from recall.service import leader_client, lost, memories
from recall.service.caller import Caller
from recall.service.dates import local
from recall.text import counted, plain

_REDACTED = "redacted: part of this entry was never stored"
_COLOURS = {"+": "green", "@": "cyan"}


@click.command("lost")
@click.argument("ids", nargs=-1)
@click.option("--project", help="A path, or `all`. Default: this project.")
@click.option("--restore", is_flag=True, help="Add the entries to the end of their files, and show the diff.")
@click.option("--dry-run", is_flag=True, help="With --restore, only show the diff.")
@json_option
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
    scope = None if ids and not project else caller.scope(project)
    if not restore:
        _list(_chosen(caller, scope, ids), as_json)
        return
    with leader_client.leader_present(caller.store) as leader:
        # A transcript that is not yet read may show that an entry was taken out on purpose.
        leader.read_sources()
        _restore(caller, _chosen(caller, scope, ids), dry_run, as_json)
        leader.read_sources()


def _chosen(caller: Caller, scope: str | None, ids: tuple[str, ...]) -> list[Memory]:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden = pending.hidden(db)
        lost = [note for note in lost_entries(db, scope) if note.id not in hidden]
        named = {memories.find_in(caller, db, pending, key).id for key in ids}
    if others := named - {note.id for note in lost}:
        raise BadInput(f"{min(others)} is not a lost entry: `local-recall lost` lists them")
    return [note for note in lost if note.id in named or not ids]


def _fields(note: Memory) -> dict[str, Any]:
    loss = {name: note.details[name] for name in ("file", "overwritten_by", "lost_at")}
    return memories.summary(note) | loss | {"written_by": note.session_id, "redacted": "redacted" in note.details}


def _list(notes: list[Memory], as_json: bool) -> None:
    if as_json:
        print_json({"lost": [_fields(note) for note in notes]})
        return
    for note in notes:
        details = note.details
        writer = f"by session {note.session_id}" if note.session_id else "outside any recorded session"
        click.echo(f"{bold(one_line(details['file']))}  {dim(note.id)}")
        click.echo("  " + plain(note.content).replace("\n", "\n  "))
        click.echo(dim(one_line(f"written {local(note.occurred_at)} {writer}")))
        click.echo(dim(one_line(f"overwritten {local(details['lost_at'])} by session {details['overwritten_by']}")))
        click.echo(f"{_REDACTED}\n" if "redacted" in details else "")
    advice = "`local-recall lost --restore` puts back, and `local-recall forget ID` drops."
    click.echo(f"{counted(len(notes), 'lost entry', 'lost entries')}: {advice}" if notes else "No entries are lost.")


def _restore(caller: Caller, notes: list[Memory], dry_run: bool, as_json: bool) -> None:
    done, failures = [], []
    for path, own in lost.by_file(caller.store, notes).items():
        try:
            done.append(lost.restore(caller.store, path, own, caller.redactor(), dry_run=dry_run))
        except (RecallError, OSError) as error:
            failures.append(str(error))
    restored = [note for restoration in done for note in restoration.notes]
    warnings = [warning for restoration in done for warning in restoration.warnings]
    diff = [line for restoration in done for line in restoration.diff]
    if as_json:
        listed = [_fields(note) for note in restored]
        print_json({"dry_run": dry_run, "restored": listed, "diff": "\n".join(diff), "warnings": warnings + failures})
    else:
        for line in diff:
            click.secho(plain(line), fg=_COLOURS.get(line[:1]))
        for note in restored:
            if "redacted" in note.details:
                click.secho(f"{_REDACTED}: {one_line(note.content)}", fg="yellow")
        for warning in warnings:
            warn(warning)
        count = counted(len(restored), "entry", "entries")
        click.echo(f"{'Would restore' if dry_run else 'Restored'} {count}." if notes else "No entries are lost.")
    if failures:
        raise RecallError("; ".join(failures))
