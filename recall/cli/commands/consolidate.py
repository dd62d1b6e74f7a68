from typing import Any

import click

from indexer.consolidation import planning
from indexer.consolidation.requests import Consolidate, UndoMerges
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.memory import Memory
from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.service import leader_client
from recall.service.caller import Caller
from recall.text import counted


@click.command("consolidate")
@click.option("--project", default="all", help="Only this project's notes. By default each project is done.")
@click.option("--dry-run", is_flag=True, help="Only list what would be merged.")
@click.option("--undo", metavar="ID", multiple=True, help="Take a merge apart for good. May be repeated.")
@json_option
def command(project: str, dry_run: bool, undo: tuple[str, ...], as_json: bool) -> None:
    """Merge notes that say the same. The originals are kept, out of search.

    \b
    Examples:
      local-recall consolidate --dry-run
      local-recall consolidate --undo 3f1c0c69
    """
    caller = current_caller()
    if undo and dry_run:
        raise BadInput("--undo cannot be used with --dry-run: `local-recall show ID` lists a merge's sources")
    if undo:
        _undo(caller, undo, as_json)
        return
    merges = (_planned if dry_run else _made)(caller, caller.scope(project))
    if as_json:
        print_json({"dry_run": dry_run, "merges": [_described(*merge) for merge in merges]})
        return
    for note, parts in merges:
        click.echo(f"{dim(note.id)}  {bold(one_line(note.subject))}")
        for part in parts:
            click.echo(f"  {dim(one_line(part.id))}  {one_line(part.subject)}")
    notes = counted(sum(len(parts) for _, parts in merges), "note")
    verb = "Would merge" if dry_run else "Merged"
    click.echo(f"{verb} {notes} into {len(merges):,}." if merges else "No duplicates found.")


def _planned(caller: Caller, project: str | None) -> list[tuple[Memory, list[Memory]]]:
    return [(merge.note, merge.originals) for merge in planning.plan(caller.store, project, caller.inbox.look())]


def _made(caller: Caller, project: str | None) -> list[tuple[Memory, list[Memory]]]:
    with leader_client.leader_present(caller.store) as leader:
        ids = leader.ask(Consolidate(project))["merges"]
    with snapshot(caller.store) as db:
        return [(note, planning.originals_of(db, note)) for key in ids if (note := memory_log.get(db, key))]


def _described(note: Memory, parts: list[Memory]) -> dict[str, Any]:
    fields = {name: getattr(note, name) for name in ("id", "project", "subject", "content")}
    return fields | {"sources": [{"id": part.id, "subject": part.subject, "content": part.content} for part in parts]}


def _undo(caller: Caller, keys: tuple[str, ...], as_json: bool) -> None:
    with caller.view() as view:
        ids = [view.find(key).id for key in keys]
    with leader_client.leader_present(caller.store) as leader:
        restored = leader.ask(UndoMerges(ids))["restored"]
    if as_json:
        print_json({"undone": ids, "restored": restored})
    else:
        click.echo(f"Restored {counted(len(restored), 'note')}, which will not be merged with each other again.")
