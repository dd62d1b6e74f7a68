import time
from typing import Any

import click

from logs.errors import RecallError
from logs.inbox.requests import CatchUp
from recall.cli.environment import current_caller
from recall.cli.output import json_option, print_json, warn
from recall.cli.progress import backlog_bar
from recall.service import leader_client
from recall.service.status import status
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
    with leader_client.leader_present(caller.store) as leader:
        before = status(caller)["memories"]["total"]
        embed = embed and caller.settings().embedder != "off"
        with backlog_bar(caller, embed=embed) as update:
            result = leader.ask(CatchUp(rebuild=rebuild, embed=embed), update)
        if failures := result.get("failures"):
            raise RecallError("; ".join(dict.fromkeys(failures.values())))
        report = status(caller)
    total = report["memories"]["total"]
    for problem in report["problems"]:
        warn(f"{problem['problem']} ({problem['repair']})")
    if as_json:
        kept = {name: report[name] for name in ("memories", "backlog", "sources", "problems")}
        print_json({"added": max(total - before, 0), **kept})
    else:
        _summarise(report, max(total - before, 0), time.monotonic() - began)


def _summarise(report: dict[str, Any], added: int, seconds: float) -> None:
    if not (transcripts := sum(source["transcripts"] for source in report["sources"])):
        click.echo("No transcripts found. Looked in:")
        for source in report["sources"]:
            click.echo(f"  {plain(source['folder'])}")
        click.echo("Set CLAUDE_CONFIG_DIR or CODEX_HOME if yours are elsewhere.")
    memories = counted(report["memories"]["total"], "memory", "memories")
    click.echo(f"{memories}, {added:,} new, from {counted(transcripts, 'transcript')} in {seconds:.1f} s.")
