"""The `distill` command."""

import click
import msgspec

from logs.errors import BadInput, RecallError
from recall.cli.environment import current_caller, warn_if_unknown
from recall.cli.output import dim, json_option, one_line, print_json, warn
from recall.service.dates import local
from recall.service.distillation import Distillation, DistillationPlan, distill_sessions, plan_distillation
from recall.text import counted


@click.command("distill")
@click.option("--project", default="all", help="Only this project's sessions. By default each project is done.")
@click.option("--session", help="Only this session, even if it is not finished.")
@click.option("--dry-run", is_flag=True, help="Only list the calls that are waiting, and their tokens.")
@click.option("--retry", is_flag=True, help="Also do what was given up after repeated failures.")
@json_option
def command(project: str, session: str | None, dry_run: bool, retry: bool, as_json: bool) -> None:
    """Have a model turn finished sessions into notes. Off until config.toml has a [distill] back end.

    \b
    Examples:
      local-recall distill --dry-run
      local-recall distill --project .
    """
    caller = current_caller()
    warn_if_unknown(caller, project)
    scope = caller.resolve_project_to_read(project)
    if dry_run and retry:
        raise BadInput("--retry cannot be used with --dry-run")
    if dry_run:
        plan = plan_distillation(caller, scope, session)
        if as_json:
            print_json(msgspec.to_builtins(plan))
        else:
            _print_plan(plan)
        return
    result = distill_sessions(caller, scope, session, retry=retry, on_call=_print_progress)
    if as_json:
        print_json(msgspec.to_builtins(result))
    else:
        _print_notes(result)
    if result.outcome == "capped":
        warn("Stopped at the daily cap (`daily_calls`, `daily_tokens`). The rest waits for the next UTC day.")
    elif result.outcome == "paused" and result.until:
        raise RecallError(f"the model is rate limited, so distillation is paused until {local(result.until)}")
    elif result.outcome == "failed":
        raise RecallError(f"distillation failed: {result.cause}")


def _print_progress(call_number: int, note_count: int) -> None:
    click.echo(f"Call {call_number}: {counted(note_count, 'note')}.", err=True)


def _print_notes(result: Distillation) -> None:
    for note in result.notes:
        click.echo(f"{dim(note.id)}  {one_line(note.subject)}")
    if result.calls:
        cost = f"{counted(result.calls, 'call')} and {counted(result.tokens, 'token')}"
        rejected = f"; {result.rejected:,} more rejected" if result.rejected else ""
        click.echo(f"{counted(len(result.notes), 'note')} from {cost}{rejected}.")
    elif result.outcome == "finished":
        click.echo("No finished session is waiting.")


def _print_plan(plan: DistillationPlan) -> None:
    spent, cap = plan.spent_today, plan.daily_cap
    for call in plan.calls:
        size = f"{counted(call.messages, 'message'):>13} {counted(call.tokens, 'token'):>13}"
        click.echo(f"{dim(one_line(call.session_id))} {size}  {one_line(call.project)}")
    click.echo(f"{counted(len(plan.calls), 'call')} would send about {counted(plan.tokens, 'token')}.")
    click.echo(
        f"Today's cap allows {sum(call.fits_today for call in plan.calls):,} of them: {spent.calls:,} of "
        f"{cap.calls:,} calls and {spent.tokens:,} of {cap.tokens:,} tokens are used."
    )
    if plan.warning:
        warn(plan.warning)
