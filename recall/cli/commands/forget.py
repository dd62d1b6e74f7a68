import sys
from collections import Counter

import click

from logs.errors import BadInput, RecallError
from logs.memory import Memory
from logs.requests import CatchUp
from recall import forgetting, leading
from recall.caller import Caller
from recall.cli.output import counted, dim, json_option, one_line, print_json, warn
from recall.moments import local

_LISTED = 20


@click.command("forget")
@click.argument("ids", nargs=-1)
@click.option("--session", help="Everything in this session.")
@click.option("--project", help="Everything in this project. Without it, the other conditions cover all projects.")
@click.option("--before", help="Everything before an ISO date or time, or an age such as 90d.")
@click.option("--matching", metavar="TEXT", help="Everything that contains this text, in any case.")
@click.option("--dry-run", is_flag=True, help="Only list what would be forgotten.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def command(ids: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool, **conditions: str | None) -> None:
    """Erase memories for good. Conditions narrow each other.

    \b
    Examples:
      local-recall forget 3f1c0c69
      local-recall forget --matching "acme corp" --dry-run
    """
    caller, selection = Caller.here(), forgetting.Selection(list(ids), **conditions)
    if not ids and not selection.has_conditions:
        raise BadInput("say what to forget: an id, --session, --project, --before or --matching")
    doomed = forgetting.choose(caller, selection)
    if selection.has_conditions and not dry_run:
        # What is on disk but not yet read would otherwise arrive after the choice was made.
        _catch_up(caller, "transcripts that are not yet read were not searched")
        doomed = forgetting.choose(caller, selection)
    labelled = forgetting.labelled_with(caller, selection)
    if not as_json:
        _list(doomed, labelled)
    if beyond := forgetting.notice(caller, doomed):
        warn(beyond)
    if dry_run:
        if as_json:
            print_json({"dry_run": True, "would_forget": [memory.id for memory in doomed]})
        return
    if (doomed or labelled) and selection.has_conditions and not yes:
        if not sys.stdin.isatty():
            raise BadInput(f"nothing was forgotten: pass --yes to erase {len(doomed):,} for good")
        click.confirm("Erase these for good?", abort=True, err=True)
    outcome = forgetting.forget(caller, doomed, labelled)
    outcome["erased"] = not (doomed or labelled) or _catch_up(caller, "`local-recall index` will erase them")
    if as_json:
        print_json(outcome)
    elif doomed or labelled:
        click.echo(f"{'Erased' if outcome['erased'] else 'Hidden'}. {forgetting.OUT_OF_REACH}")


def _catch_up(caller: Caller, otherwise: str) -> bool:
    try:
        with leading.leader_present(caller.store) as errand:
            errand.ask(CatchUp(), patient=False)
    except RecallError as error:
        warn(f"{error}; {otherwise}")
        return False
    return True


def _list(doomed: list[Memory], labelled: list[str]) -> None:
    for memory in doomed[:_LISTED]:
        click.echo(
            f"{local(memory.occurred_at)}  {memory.kind:<8} {dim(one_line(memory.id))}  {one_line(memory.subject)}"
        )
    for project, count in Counter(memory.project for memory in doomed).most_common():
        click.echo(f"{counted(count, 'memory', 'memories')} in {one_line(project)}")
    if labelled:
        click.echo(f"The title and the list of files read, of {counted(len(labelled), 'session')}")
    if not doomed and not labelled:
        click.echo("Nothing matches.")
