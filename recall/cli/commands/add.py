import sys
from typing import Any

import click

from logs import limits
from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import json_option, print_json
from recall.service.notes import Author, NoteArguments, save_note
from recall.service.results import success


@click.command("add")
@click.argument("text")
@click.option("--subject", default="", help="Default: the first line.")
@click.option("--keywords", "--keyword", "-k", multiple=True, help="Separated by commas, or repeated.")
@click.option("--applies-to", default="global", help="global, file:PATH, area:NAME, or user for all your projects.")
@click.option("--topic", help="A key with one current memory. A plain write adds to it.")
@click.option(
    "--expected-version", type=click.IntRange(0, 2**53), help="Replace the topic only if it has this version."
)
@click.option("--supersedes", multiple=True, help="The id of a note that this one corrects.")
@click.option("--confidence", type=click.FloatRange(0, 1))
@click.option("--buffer", help="Writes that share this name appear together, as one memory.")
@click.option("--parts", type=click.IntRange(1, 1000), help="How many writes complete the buffer.")
@click.option("--pinned", is_flag=True, help="Make it a rule, which agents get at the start of every session.")
@click.option("--wait", is_flag=True, help="Return only once committed.")
@json_option
def command(text: str, keywords: tuple[str, ...], supersedes: tuple[str, ...], as_json: bool, **rest: Any) -> None:
    """Save a note. Give - as TEXT to read standard input.

    \b
    Example:
      local-recall add "Deploys go through staging first" --topic deploys -k release
    """
    caller = current_caller()
    words = [word for given in keywords for word in given.split(",")]
    arguments = NoteArguments(
        content=_read_input() if text == "-" else text, keywords=words, supersedes=list(supersedes), **rest
    )
    saved = save_note(caller, arguments, Author("cli"))
    if as_json:
        print_json(success(saved))
    else:
        click.echo(saved.message, err=True)
        click.echo(saved.id)


def _read_input() -> str:
    most = 4 * limits.CONTENT_CHARS
    if len(data := sys.stdin.buffer.read(most + 1)) > most:
        raise BadInput(f"content is too long: the limit is {limits.CONTENT_CHARS:,} characters")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError as error:
        raise BadInput(f"standard input is not UTF-8 text (byte {error.start}): convert it to UTF-8") from error
