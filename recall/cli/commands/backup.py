from pathlib import Path

import click

from recall.cli.environment import store_caller
from recall.cli.output import json_option, print_json
from recall.service.backup import back_up
from recall.text import counted, plain


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_option
def command(file: Path, force: bool, as_json: bool) -> None:
    """Copy the database to FILE. Safe while a leader runs.

    To restore, put the copy in an empty store as recall.db, and run `local-recall index`.

    \b
    Example:
      local-recall backup ~/recall-backup.db
    """
    backup = back_up(store_caller(), file.absolute(), overwrite=force)
    if as_json:
        print_json(backup)
    else:
        click.echo(f"Wrote {counted(backup.memories, 'memory', 'memories')} to {plain(file)}.")
