from collections import Counter

import click

from recall.cli.environment import store_caller
from recall.cli.output import dim, json_option, one_line, print_json
from recall.cli.paging import paged
from recall.service.dates import local
from recall.service.diagnostic_log import ProcessedTranscripts, list_processed, read_log_events, read_log_lines
from recall.text import counted, plain

_DEFAULT_EVENTS = 50


@click.command("log")
@click.option("--processed", is_flag=True, help="Show how far each transcript was read, and what was skipped.")
@click.option(
    "--lines",
    "--limit",
    "-n",
    type=click.IntRange(1),
    help="How many of the last. Default: 50 events, or every transcript.",
)
@json_option
@paged()
def command(processed: bool, lines: int | None, as_json: bool) -> None:
    """Show recent events from every process.

    \b
    Example:
      local-recall log --processed
    """
    caller = store_caller()
    if processed and as_json:
        print_json(list_processed(caller, lines))
    elif processed:
        _print_processed(list_processed(caller, lines))
    elif as_json:
        print_json({"events": read_log_events(caller, lines or _DEFAULT_EVENTS)})
    else:
        for line in read_log_lines(caller, lines or _DEFAULT_EVENTS):
            click.echo(plain(line))


def _print_processed(processed: ProcessedTranscripts) -> None:
    for transcript in processed.transcripts:
        read = f"{counted(transcript.memories, 'memory', 'memories')} from {counted(transcript.offset, 'byte')}"
        click.echo(f"{local(transcript.at)}  {one_line(transcript.path)}  {dim(read)}")
    for reason, count in Counter(processed.skipped).most_common():
        click.echo(f"skipped {count:>9,}  {reason}")
