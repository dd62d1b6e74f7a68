"""Printing. Remembered text passes through `plain`, so that nothing in it can act on the terminal."""

import json
import re
import sys
from typing import Any

import click

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def plain(text: object) -> str:
    """The text with control characters spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(plain(text).split())


def print_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"))
    click.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def dim(text: str) -> str:
    return click.style(text, dim=True)


def bold(text: str) -> str:
    return click.style(text, bold=True)


def warn(message: str) -> None:
    click.secho(plain(message), fg="yellow", err=True)
