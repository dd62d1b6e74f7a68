"""Prints to the terminal. Remembered text passes through `recall.text.plain`, so that nothing in it can act there."""

import json
import sys

import click
import msgspec

from recall.text import CONTROL_CHARACTERS, plain

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def one_line(text: object) -> str:
    """Return the text on one line, with its control characters spelled out."""
    return " ".join(plain(text).split())


def print_json(value: object) -> None:
    """Print a result, or plain data that may hold results, as one line of JSON."""
    is_unicode = sys.stdout.encoding.lower().startswith("utf")
    text = json.dumps(value, ensure_ascii=not is_unicode, default=msgspec.to_builtins)
    click.echo(CONTROL_CHARACTERS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def dim(text: str) -> str:
    return click.style(text, dim=True)


def bold(text: str) -> str:
    return click.style(text, bold=True)


def warn(message: str) -> None:
    click.secho(plain(message), fg="yellow", err=True)
