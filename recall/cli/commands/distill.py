import uuid
from typing import Any

import click

from indexer.consolidation.requests import DistillNext, RetryStretches
from indexer.distillation import batches, budget, prompt
from indexer.distillation.jobs import IS_OFF
from logs.db import memory_log, session_log
from logs.db.connection import snapshot
from logs.errors import BadInput, RecallError
from logs.inbox.requests import Result
from logs.privacy.policy import Policy
from logs.settings import Settings, load_settings
from recall.cli.environment import current_caller
from recall.cli.output import dim, json_option, one_line, print_json, warn
from recall.service import leader_client
from recall.service.caller import Caller
from recall.service.dates import local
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
    settings, scope = load_settings(caller.store), caller.scope(project)
    if dry_run and retry:
        raise BadInput("--retry cannot be used with --dry-run")
    if settings.distill.backend == "off" and not dry_run:
        raise BadInput(IS_OFF)
    with leader_client.leader_present(caller.store) as leader:
        leader.read_sources()
        session = None if session is None else _session_id(caller, session)
        if dry_run:
            work = _work(caller, settings, scope, session)
            print_json(work) if as_json else _list_work(work)
            return
        if retry:
            leader.ask(RetryStretches())
        *done, last = _calls(leader, scope, session)
    _report(caller, done, last, as_json)


def _session_id(caller: Caller, key: str) -> str:
    with snapshot(caller.store) as db:
        if found := session_log.get(db, session_log.full_id(db, key)):
            return found.id
    raise BadInput(f"no session has the id {key[:60]!r}: `local-recall sessions` lists them")


def _calls(leader: leader_client.LeaderClient, project: str | None, session: str | None) -> list[Result]:
    """The result of each call that gave an answer, then the one that ended the run."""
    done: list[Result] = []
    while True:
        result = leader.ask(DistillNext(str(uuid.uuid4()), project, session))
        if result["outcome"] == "distilled":
            done.append(result)
            click.echo(f"Call {len(done)}: {counted(len(result['notes']), 'note')}.", err=True)
        elif result["outcome"] != "overtaken":
            return [*done, result]


def _report(caller: Caller, done: list[Result], last: Result, as_json: bool) -> None:
    with snapshot(caller.store) as db:
        notes = [note for result in done for key in result["notes"] if (note := memory_log.get(db, key))]
    tokens, rejected = (sum(result[name] for result in done) for name in ("tokens", "rejected"))
    if as_json:
        fields = ("id", "project", "subject", "content", "sources", "parents")
        made = [{name: getattr(note, name) for name in fields} for note in notes]
        print_json({"calls": len(done), "tokens": tokens, "notes": made, "rejected": rejected} | last)
    else:
        for note in notes:
            click.echo(f"{dim(note.id)}  {one_line(note.subject)}")
        if done:
            totals = f"{counted(len(notes), 'note')} from {counted(len(done), 'call')} and {counted(tokens, 'token')}"
            click.echo(totals + f"; {rejected:,} more rejected" * bool(rejected) + ".")
        elif last["outcome"] == "finished":
            click.echo("No finished session is waiting.")
    if last["outcome"] == "capped":
        warn("Stopped at the daily cap (`daily_calls`, `daily_tokens`). The rest waits for the next UTC day.")
    elif last["outcome"] == "paused":
        raise RecallError(f"the model is rate limited, so distillation is paused until {local(last['until'])}")
    elif last["outcome"] == "failed":
        raise RecallError(f"distillation failed: {last['cause']}")


def _work(caller: Caller, settings: Settings, project: str | None, session: str | None) -> dict[str, Any]:
    pending = caller.inbox.look()
    calls: list[dict[str, Any]] = []
    with snapshot(caller.store) as db:
        spent = planned = budget.spent_today(db)
        fits = True
        for stretch in batches.waiting(db, Policy(caller.store, settings), pending.hidden(db), project, session):
            most = stretch.tokens + prompt.ANSWER_TOKENS
            fits = fits and planned.allows(settings.distill, most)
            planned = budget.Spent(planned.calls + 1, planned.tokens + most)
            call = {"session_id": stretch.session_id, "project": stretch.project, "messages": len(stretch.messages)}
            calls.append(call | {"notes_shown": len(stretch.notes), "tokens": stretch.tokens, "fits_today": fits})
    return {
        "dry_run": True,
        "backend": settings.distill.backend,
        "stretches": calls,
        "tokens": sum(call["tokens"] for call in calls),
        "spent_today": spent._asdict(),
        "daily_cap": {"calls": settings.distill.daily_calls, "tokens": settings.distill.daily_tokens},
    }


def _list_work(work: dict[str, Any]) -> None:
    calls, spent, cap = work["stretches"], work["spent_today"], work["daily_cap"]
    for call in calls:
        size = f"{counted(call['messages'], 'message'):>13} {counted(call['tokens'], 'token'):>13}"
        click.echo(f"{dim(one_line(call['session_id']))} {size}  {one_line(call['project'])}")
    click.echo(f"{counted(len(calls), 'call')} would send about {counted(work['tokens'], 'token')}.")
    click.echo(
        f"Today's cap allows {sum(call['fits_today'] for call in calls):,} of them: {spent['calls']:,} of "
        f"{cap['calls']:,} calls and {spent['tokens']:,} of {cap['tokens']:,} tokens are used."
    )
    if work["backend"] == "off":
        warn(IS_OFF)
