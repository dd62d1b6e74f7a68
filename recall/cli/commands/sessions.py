"""The `sessions` command."""

import os
import shutil
import textwrap
from typing import Any

import click

from logs.checkouts import relative_path
from recall.cli.environment import current_caller, warn_if_unknown
from recall.cli.output import bold, dim, json_option, one_line, print_json, warn
from recall.cli.paging import paged
from recall.cli.query_options import joined_query
from recall.service.cards.card import SessionCard
from recall.service.cards.listing import ListArguments, list_sessions
from recall.service.dates import local
from recall.text import counted

_INDENT = 18
_MAX_WIDTH = 120
_FILES_SHOWN = 6


@click.command("sessions")
@click.argument("query", nargs=-1)
@click.option("--project", help="A path, or all. Default: this project.")
@click.option("--since", help='A date or time, an age such as 3d, "yesterday" or "last week".')
@click.option("--until", help="The same; a date includes that day.")
@click.option("--file", help="Show this file's history: the sessions that changed it, and why.")
@click.option("--branch")
@click.option("--client", help="Such as claude-code or codex.")
@click.option("--limit", "-n", type=click.IntRange(1, 10**9), default=20, show_default=True)
@click.option("--offset", type=click.IntRange(0, 10**9), default=0, help="Skip this many sessions.")
@json_option
@paged()
def command(query: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """List sessions, with what each did and left unfinished.

    The newest comes first or, with a query, the best match.

    \b
    Examples:
      local-recall sessions --since "last week" --project all
      local-recall sessions --file src/db.py
    """
    caller, arguments = current_caller(), ListArguments(joined_query(query), **options)
    warn_if_unknown(caller, arguments.project)
    listed = list_sessions(caller, arguments)
    if as_json:
        print_json(listed)
        return
    for number, card in enumerate(listed.sessions):
        if number:
            click.echo()
        _print_card(card, caller.project)
    for warning in listed.warnings:
        warn(warning)
    if listed.next_offset:
        warn(f"There are more: add --offset {listed.next_offset}, or raise --limit.")
    elif not listed.sessions:
        warn(_why_none(arguments, caller.project))


def _print_card(card: SessionCard, own_project: str) -> None:
    other_project = os.path.basename(card.project) if card.project != own_project else None
    author, size = card.author and f"by {card.author}", counted(card.memories, "memory", "memories")
    facts = (card.session_id, other_project, card.branch, card.client, author, size)
    click.echo(f"{local(card.ended_at)}  {bold(one_line(card.title))}")
    click.echo(dim(" " * _INDENT + "  ".join(one_line(fact) for fact in facts if fact)))
    if card.changes is not None:
        if card.earlier_changes:
            _print_field("earlier", f"`local-recall show {card.session_id} --view outline` has its earlier changes.")
        for change in card.changes:
            _print_field(local(change.occurred_at), f"{counted(change.edits, 'edit')}, id {change.id}")
            _print_field("asked", change.asked)
            _print_field("said", change.said)
        return
    if card.goal and card.goal.rstrip(".") != card.title:
        _print_field("goal", card.goal)
    _print_field("outcome", card.outcome)
    _print_field("unfinished", card.unfinished)
    files = ", ".join(relative_path(path, card.project, card.cwd) for path in card.files[:_FILES_SHOWN])
    more_files = card.file_count - _FILES_SHOWN
    _print_field("files", f"{files} and {more_files} more" if more_files > 0 else files)
    _print_field("commits", "; ".join(card.commits))
    _print_field("pull requests", " ".join(card.pull_requests))


def _print_field(label: str, text: str | None) -> None:
    width = max(min(shutil.get_terminal_size().columns, _MAX_WIDTH) - _INDENT, 30)
    for line in textwrap.wrap(one_line(text or ""), width, break_long_words=False, break_on_hyphens=False):
        click.echo(dim(label.rjust(_INDENT - 2)) + "  " + line)
        label = ""


def _why_none(arguments: ListArguments, own_project: str) -> str:
    filters = (arguments.query, arguments.since, arguments.until, arguments.file, arguments.branch, arguments.client)
    none = "No sessions match" if any(filters) or arguments.offset else "No sessions"
    return f"{none}." if arguments.project else f"{none} in {own_project}. Try --project all, or `local-recall index`."
