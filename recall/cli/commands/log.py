from collections import Counter

import click

from logs import event_log
from logs.db import processed_log
from logs.db.connection import snapshot
from logs.store import Store
from recall.cli.output import dim, json_option, one_line, print_json
from recall.service.dates import local
from recall.text import counted, plain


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
def command(processed: bool, lines: int | None, as_json: bool) -> None:
    """Show recent events from every process.

    \b
    Example:
      local-recall log --processed
    """
    store = Store.locate()
    if processed:
        _show_processed(store, lines, as_json)
    elif as_json:
        print_json({"events": [event_log.parsed(line) for line in event_log.last_lines(store, lines or 50)]})
    else:
        for line in event_log.last_lines(store, lines or 50):
            click.echo(plain(line))


def _show_processed(store: Store, lines: int | None, as_json: bool) -> None:
    with snapshot(store) as db:
        entries = sorted(processed_log.entries(db), key=lambda entry: entry[2].at)[-(lines or 0) :]
    skipped = sum((Counter(progress.skipped) for _, _, progress in entries), Counter[str]())
    if as_json:
        names = ("offset", "memories", "skipped", "at")
        listed = [{"path": path, "client": client} | {n: getattr(p, n) for n in names} for path, client, p in entries]
        print_json({"transcripts": listed, "skipped": skipped})
        return
    for path, _, progress in entries:
        read = f"{counted(progress.memories, 'memory', 'memories')} from {counted(progress.offset, 'byte')}"
        click.echo(f"{local(progress.at)}  {one_line(path)}  {dim(read)}")
    for reason, count in skipped.most_common():
        click.echo(f"skipped {count:>9,}  {reason}")
