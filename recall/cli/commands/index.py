import time

import click

from recall.cli.environment import current_caller
from recall.cli.output import json_option, print_json, warn
from recall.cli.progress import backlog_bar
from recall.service.indexing import IndexResult, update_index
from recall.service.recording import client_home_variables
from recall.text import counted, plain


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Build the keyword index again from the database.")
@click.option("--embed", is_flag=True, help="Also wait until everything is embedded for semantic search.")
@json_option
def command(rebuild: bool, embed: bool, as_json: bool) -> None:
    """Store and index everything new, and erase what was forgotten.

    Leads if nobody does, else asks the leader.

    \b
    Example:
      local-recall index --embed
    """
    caller, began = current_caller(), time.monotonic()
    with backlog_bar(caller, embed=embed) as redraw:
        result = update_index(caller, rebuild=rebuild, embed=embed, while_waiting=redraw)
    for problem in result.problems:
        warn(f"{problem.problem} ({problem.repair})")
    if as_json:
        print_json(result)
    else:
        _print_summary(result, time.monotonic() - began)


def _print_summary(result: IndexResult, seconds: float) -> None:
    if not (transcripts := sum(source.transcripts for source in result.sources)):
        click.echo("No transcripts found. Looked in:")
        for source in result.sources:
            click.echo(f"  {plain(source.folder)}")
        click.echo(f"If yours are elsewhere, set the client's variable: {', '.join(client_home_variables())}.")
    for notice in result.notices:
        click.echo(plain(notice))
    memories = counted(result.memories.total, "memory", "memories")
    click.echo(f"{memories}, {result.added:,} new, from {counted(transcripts, 'transcript')} in {seconds:.1f} s.")
