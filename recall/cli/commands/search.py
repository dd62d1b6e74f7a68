import os
from typing import Any

import click

from logs import limits
from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json, warn
from recall.cli.query_options import filter_options, joined_query
from recall.service.dates import local
from recall.service.search import SearchHit, search
from recall.service.search_arguments import SearchArguments

_PASSAGE_CHARS = 320
_NARROWING = ("scope", "since", "until", "file", "branch", "session_id", "topic", "client")


@click.command("search", context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1)
@filter_options
@click.option("--limit", "-n", type=click.IntRange(1, limits.RESULTS), default=10, show_default=True)
@click.option("--max-tokens", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--explain", is_flag=True, help="Show each part of a score.")
@json_option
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
        _print_hits(found.results, text, caller.project)
    else:
        where = "" if filters["project"] else f" in {caller.project}. Try --project all, or `local-recall index`"
        warn(f"Nothing found{where}.")


def _print_hits(hits: list[SearchHit], query: str, project: str) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    from recall.service.snippets import matches, passage, terms_of

    console, wanted = Console(), terms_of(query)
    for hit in hits:
        heading = Text.assemble((local(hit.occurred_at), "bold"), "  ", (hit.kind, "cyan"))
        if hit.abandoned:
            heading.append("  abandoned", "red")
        if hit.project != project:
            heading.append(f"  {one_line(os.path.basename(hit.project))}", "magenta")
        console.print(heading.append(f"  {hit.similarity:.2f}  {one_line(hit.id)}", "dim"), soft_wrap=True)
        body = Text(passage(one_line(hit.content), wanted, _PASSAGE_CHARS))
        for start, end, _ in matches(body.plain, wanted):
            body.stylize("bold yellow", start, end)
        lines = [body]
        if hit.kind == "note" and not hit.content.startswith(hit.subject.rstrip("…")):
            lines.insert(0, Text(one_line(hit.subject), "bold"))
        for label, turn in (("asked", hit.asked), ("then", hit.then)):
            if turn:
                lines.append(Text(f"{label}: {one_line(turn)}", "dim"))
        if hit.explain is not None:
            parts = ", ".join(f"{name} {part:+.3f}" for name, part in hit.explain.items())
            lines.append(Text(f"score: {parts}", "dim"))
        console.print(Padding(Text("\n").join(lines), (0, 0, 0, 2), expand=False))
        console.print()
