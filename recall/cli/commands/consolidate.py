"""The `consolidate` command."""

import click
import msgspec

from logs.errors import BadInput
from recall.cli.environment import current_caller, warn_if_unknown
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.service.consolidation import Consolidation, consolidate_notes, plan_consolidation, undo_merges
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
        undone = undo_merges(caller, undo)
        if as_json:
            print_json(msgspec.to_builtins(undone))
        else:
            restored = counted(len(undone.restored), "note")
            click.echo(f"Restored {restored}, which will not be merged with each other again.")
        return
    warn_if_unknown(caller, project)
    scope = caller.resolve_project_to_read(project)
    result = plan_consolidation(caller, scope) if dry_run else consolidate_notes(caller, scope)
    if as_json:
        print_json(msgspec.to_builtins(result))
    else:
        _print_merges(result)


def _print_merges(result: Consolidation) -> None:
    for merge in result.merges:
        click.echo(f"{dim(merge.id)}  {bold(one_line(merge.subject))}")
        for source in merge.sources:
            click.echo(f"  {dim(one_line(source.id))}  {one_line(source.subject)}")
    notes = counted(sum(len(merge.sources) for merge in result.merges), "note")
    verb = "Would merge" if result.dry_run else "Merged"
    click.echo(f"{verb} {notes} into {len(result.merges):,}." if result.merges else "No duplicates found.")
