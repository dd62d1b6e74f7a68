"""The `rules` command."""

import os

import click

from logs.memory import USER_SCOPE
from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.cli.paging import paged
from recall.quoting import short_id
from recall.service.dates import local
from recall.service.notes import Author
from recall.service.results import success
from recall.service.rules.listing import PinnedRule, RuleList, list_rules
from recall.service.rules.pinning import RuleChange, dismiss_rule, pin_rule
from recall.service.rules.proposals import ProposedRule
from recall.text import counted, plain

_QUOTATIONS_SHOWN = 3
_INDENT = " " * 10
_project_option = click.option("--project", help="A path, a name, or all. Default: this project.")


@click.group("rules", invoke_without_command=True)
@_project_option
@json_option
@click.pass_context
def command(context: click.Context, project: str | None, as_json: bool) -> None:
    """List the pinned notes, and the instructions that you keep repeating.

    Agents get the pinned notes at the start of every session.

    \b
    Examples:
      local-recall rules
      local-recall rules pin 3f1c0c69 --user
      local-recall rules dismiss 9b2e77d0
    """
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json, "project": project}}
        return
    caller = current_caller()
    listed = list_rules(caller, project)
    if as_json:
        print_json(listed)
    else:
        with paged():
            _print_list(listed, caller.project)


@command.command("pin")
@click.argument("id")
@click.option("--text", help="Word a proposed rule like this.")
@click.option("--user/--no-user", default=None, help="Make a proposed rule hold in all your projects, or in one.")
@_project_option
@json_option
def pin(id: str, text: str | None, user: bool | None, project: str | None, as_json: bool) -> None:
    """Pin a note, or a proposed rule. The start of an id is enough.

    \b
    Example:
      local-recall rules pin 3f1c0c69 --text "Use pnpm, never npm."
    """
    _print_change(pin_rule(current_caller(), id, Author("cli"), project=project, text=text, user=user), as_json)


@command.command("dismiss")
@click.argument("id")
@_project_option
@json_option
def dismiss(id: str, project: str | None, as_json: bool) -> None:
    """Stop proposing a rule, or take the pin from a note. `unpin` does the same.

    \b
    Example:
      local-recall rules dismiss 9b2e77d0
    """
    _print_change(dismiss_rule(current_caller(), id, project=project), as_json)


command.add_command(dismiss, "unpin")


def _print_change(change: RuleChange, as_json: bool) -> None:
    if as_json:
        print_json(success(change))
    else:
        click.echo(f"{dim(short_id(change.id))}  {one_line(change.text)}\n{change.message}")


def _print_list(listed: RuleList, own_project: str) -> None:
    click.echo(bold("Pinned") if listed.rules else 'Nothing is pinned. `local-recall add --pinned "…"` makes a rule.')
    for rule in listed.rules:
        _print_rule(rule, own_project)
    if listed.proposed:
        click.echo(f"\n{bold('You keep saying')}")
        for proposal in listed.proposed:
            _print_proposal(proposal, own_project)
        more = f"There are {listed.more_proposed:,} more. " if listed.more_proposed else ""
        click.echo(f"\n{more}`local-recall rules pin ID` makes one a rule, and `rules dismiss ID` drops it.")


def _print_rule(rule: PinnedRule, own_project: str) -> None:
    click.echo(f"{dim(short_id(rule.id))}  " + plain(rule.content).replace("\n", f"\n{_INDENT}"))
    facts = [*_scope(rule.applies_to, rule.project, own_project), rule.source, local(rule.occurred_at)]
    click.echo(dim(_INDENT + one_line(", ".join(facts))))
    if rule.changed_by:
        advice = f"`local-recall rules pin {short_id(rule.changed_by)}` accepts that version"
        click.secho(f"{_INDENT}The note was changed since, but not by you: {advice}.", fg="yellow")


def _print_proposal(proposal: ProposedRule, own_project: str) -> None:
    facts = [f"in {counted(proposal.sessions, 'session')}", *_scope(proposal.applies_to, proposal.project, own_project)]
    click.echo(f"{dim(short_id(proposal.id))}  {one_line(proposal.text)}  {dim(one_line(', '.join(facts)))}")
    for quotation in proposal.quotations[:_QUOTATIONS_SHOWN]:
        source = f"{local(quotation.occurred_at)[:10]}  {short_id(quotation.id)}"
        click.echo(f'{_INDENT}{dim(source)}  "{one_line(quotation.text)}"')


def _scope(applies_to: str, project: str | None, own_project: str) -> list[str]:
    if applies_to == USER_SCOPE:
        return ["for all your projects"]
    place = [os.path.basename(project)] if project and project != own_project else []
    return place + ([] if applies_to == "global" else [applies_to])
