"""The options and the query that `ask` and `search` share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from logs.memory import KINDS

F = TypeVar("F", bound=Callable[..., Any])

_FILTERS = (
    click.option("--project", help="A path, a name, or all. Default: this project."),
    click.option("--kind", type=click.Choice(KINDS), multiple=True, help="Default: all but thinking."),
    click.option("--scope", help="global, user, file:PATH or area:NAME."),
    click.option("--since", help="An ISO date or time, an age such as 3d, yesterday, or last week."),
    click.option("--until", help="The same; a day or a week is included."),
    click.option("--file", help="Only sessions that changed this path, and notes on it."),
    click.option("--branch"),
    click.option("--session-id", "--session", "session_id"),
    click.option("--topic"),
    click.option("--client", help="Only this client, such as claude-code or codex."),
    click.option("--author", help="Only this teammate on the hub, or me."),
)


def filter_options(command: F) -> F:
    """Add the filters of a search to a command."""
    for option in reversed(_FILTERS):
        command = option(command)
    return command


def joined_query(words: tuple[str, ...]) -> str:
    """Return the words as one query. Raise a usage error if one of them is likely a mistyped option."""
    # A lone `--force` is a query.
    if len(words) > 1 and (unknown := next((word for word in words if word.startswith("--")), None)):
        raise click.UsageError(f"No such option: {unknown}. To search for it, put the whole query in quotes.")
    return " ".join(words)
