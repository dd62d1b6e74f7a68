from typing import Any

import click

from logs import limits
from recall.cli.environment import current_caller
from recall.cli.output import json_option, print_json, warn
from recall.cli.paging import paged
from recall.cli.query_options import filter_options, joined_query
from recall.service.search import search
from recall.service.search_arguments import SearchArguments

_NARROWING = ("scope", "since", "until", "file", "branch", "session_id", "topic", "client", "author")


@click.command("search", context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1)
@filter_options
@click.option("--limit", "-n", type=click.IntRange(1, limits.RESULTS), default=10, show_default=True)
@click.option("--max-tokens", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--explain", is_flag=True, help="Show each part of a score.")
@json_option
@paged()
def command(query: tuple[str, ...], kind: tuple[Any, ...], explain: bool, as_json: bool, **filters: Any) -> None:
    """Search past sessions and notes. With a filter and no words, the newest come first.

    \b
    Examples:
      local-recall search "connection refused" --project all
      local-recall search migration --file src/db.py --since 2w
      local-recall search --file src/db.py
    """
    if not (query or kind or any(filters[name] for name in _NARROWING)):
        raise click.UsageError("Give words to search for, or a filter such as --file or --since.")
    caller, text = current_caller(), joined_query(query)
    found = search(caller, SearchArguments(text, kind=list(kind) or None, **filters), explain=explain)
    if as_json:
        print_json(found)
        return
    for warning in found.warnings:
        warn(warning)
    if found.results:
        from recall.cli.hits import print_hits

        print_hits(found.results, text, caller.project)
    else:
        where = "" if filters["project"] else f" in {caller.project}. Try --project all, or `local-recall index`"
        warn(f"Nothing found{where}.")
