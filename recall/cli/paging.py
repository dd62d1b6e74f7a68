"""Shows long output in the user's pager."""

import io
import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import click

NO_PAGER = "recall.no_pager"
"""The key in click's `Context.meta` that `--no-pager` sets."""


class _HeldOutput(io.BytesIO):
    """Passes for the terminal, so that what is written to it keeps its colours."""

    def isatty(self) -> bool:
        return True


@contextmanager
def paged() -> Iterator[None]:
    """Page what is printed meanwhile, if that is longer than the terminal. It also decorates a command.

    JSON and whatever goes to a pipe or a file are printed as they are.
    """
    context = click.get_current_context()
    if not sys.stdout.isatty() or context.meta.get(NO_PAGER) or context.params.get("as_json"):
        yield
        return
    encoding, held = sys.stdout.encoding, _HeldOutput()
    stream = io.TextIOWrapper(held, encoding, "backslashreplace", newline="", write_through=True)
    try:
        with redirect_stdout(stream):
            yield
    finally:
        _show(held.getvalue().decode(encoding))


def _show(text: str) -> None:
    columns, rows = shutil.get_terminal_size()
    lines = click.unstyle(text).splitlines()
    if sum(math.ceil(len(line) / columns) or 1 for line in lines[:rows]) < rows:
        click.echo(text, nl=False)
    else:
        click.echo_via_pager(text.removesuffix("\n"))
