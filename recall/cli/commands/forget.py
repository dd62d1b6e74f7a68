import sys
from collections import Counter
from contextlib import nullcontext

import click

from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import dim, json_option, one_line, print_json, warn
from recall.cli.paging import paged
from recall.service.caller import Caller
from recall.service.dates import local
from recall.service.forget import (
    OUT_OF_REACH,
    ForgetOutcome,
    ForgetPlan,
    PlanChanged,
    Selection,
    forget_and_try_erasing,
    forget_confirmed,
    plan_after_reading,
)
from recall.service.results import success
from recall.text import counted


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
    caller, selection = current_caller(), Selection(list(ids), **conditions)
    selection.check_not_empty("an id, --session, --project, --before or --matching")
    plan = plan_after_reading(caller, selection, warn)
    with paged() if dry_run else nullcontext():
        _show(plan, as_json)
    if dry_run:
        if as_json:
            print_json({"dry_run": True, "would_forget": [memory.id for memory in plan.memories]})
        return
    if selection.has_conditions and not yes:
        outcome = _ask_and_forget(caller, selection, plan, as_json)
    else:
        outcome = forget_and_try_erasing(caller, plan, warn)
    if as_json:
        print_json(success(outcome.forgotten) | {"erased": outcome.is_erased})
    elif not outcome.plan.is_empty:
        click.echo(f"{'Erased' if outcome.is_erased else 'Hidden'}. {OUT_OF_REACH}")


def _ask_and_forget(caller: Caller, selection: Selection, plan: ForgetPlan, as_json: bool) -> ForgetOutcome:
    """Ask before forgetting, and ask again whenever the plan has changed meanwhile."""
    while not plan.is_empty:
        if not sys.stdin.isatty():
            raise BadInput(f"nothing was forgotten: pass --yes to erase {len(plan.memories):,} for good")
        click.confirm("Erase these for good?", abort=True, err=True)
        try:
            return forget_confirmed(caller, selection, plan.fingerprint, warn)
        except PlanChanged as change:
            plan = change.plan
        warn("Nothing was forgotten yet, because the list has changed:")
        _show(plan, as_json)
    return forget_and_try_erasing(caller, plan, warn)


def _show(plan: ForgetPlan, as_json: bool) -> None:
    if not as_json:
        for memory in plan.memories:
            when, key = local(memory.occurred_at), dim(one_line(memory.id))
            click.echo(f"{when}  {memory.kind:<8} {key}  {one_line(memory.subject)}")
        for project, count in Counter(memory.project for memory in plan.memories).most_common():
            click.echo(f"{counted(count, 'memory', 'memories')} in {one_line(project)}")
        if sessions := plan.labels.titles_and_files:
            click.echo(f"The title and the list of files read, of {counted(len(sessions), 'session')}")
        if sessions := plan.labels.folders:
            click.echo(f"The working folder of {counted(len(sessions), 'session')}")
        if plan.is_empty:
            click.echo("Nothing matches.")
    for notice in plan.notices:
        warn(notice)
