from typing import Any

import click

from recall.cli.environment import current_caller
from recall.cli.output import bold, json_option, print_json
from recall.cli.paging import paged
from recall.cli.query_options import filter_options, joined_query
from recall.service.answers.ask import ask
from recall.service.answers.render import INDENT
from recall.service.answers.results import FEWEST_TOKENS, AskArguments
from recall.text import plain


@click.command("ask", context_settings={"ignore_unknown_options": True})
@click.argument("question", nargs=-1, required=True)
@filter_options
@click.option("--max-tokens", type=click.IntRange(FEWEST_TOKENS), default=2000, show_default=True)
@json_option
@paged()
def command(question: tuple[str, ...], kind: tuple[Any, ...], as_json: bool, **filters: Any) -> None:
    """Quote the passages of past sessions and notes that answer a question.

    \b
    Examples:
      local-recall ask "why did we drop the cache?"
      local-recall ask "Error: listen EADDRINUSE :::3000" --project all
    """
    answer = ask(current_caller(), AskArguments(joined_query(question), kind=list(kind) or None, **filters))
    if as_json:
        print_json(answer)
        return
    for line in plain(answer.text).split("\n"):
        click.echo(line if line.startswith(INDENT) or not line else bold(line))
