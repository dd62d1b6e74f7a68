import time
from typing import Any

import click

from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.service.dates import local
from recall.service.status import status
from recall.text import counted

_COLOURS = {"idle": "green", "indexing": "cyan", "stalled": "red"}
_BACKLOG = {
    "transcripts": "transcripts to read",
    "inbox": "in the inbox",
    "unindexed": "to index",
    "unembedded": "to embed",
}


@click.command("status")
@click.option("--watch", is_flag=True, help="Show it afresh every second, until Ctrl-C.")
@json_option
def command(watch: bool, as_json: bool) -> None:
    """Show who leads, the windows, the backlog and any problem.

    \b
    Example:
      local-recall status --watch
    """
    caller = current_caller()
    try:
        while True:
            report = status(caller)
            if as_json:
                print_json(report)
            else:
                if watch:
                    click.clear()
                click.echo("\n".join(f"{bold(label.ljust(9))} {text}" for label, text in _rows(report)))
            if not watch:
                return
            time.sleep(1)
    except KeyboardInterrupt:
        return


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    memories, embedding = report["memories"], report["embedding"]
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(memories["by_kind"].items(), key=lambda k: -k[1]))
    backlog = ", ".join(f"{count:,} {_BACKLOG[name]}" for name, count in report["backlog"].items() if count)
    rows = [("Leader", _leader(report["leader"]))]
    rows += _labelled("Windows", [f"PID {w['pid']}  {one_line(w['project'])}" for w in report["windows"]] or ["none"])
    rows += [
        ("Memories", f"{memories['total']:,}" + dim(f"  {kinds}") * bool(kinds)),
        ("Backlog", backlog or "none"),
        ("Semantic", one_line(embedding.get("reason") or embedding["model"])),
    ]
    rows += _labelled(
        "Sources",
        [f"{one_line(s['folder'])}  {dim(counted(s['transcripts'], 'transcript'))}" for s in report["sources"]],
    )
    rows.append(("Store", one_line(report["store"])))
    rows += [("Notice", one_line(notice)) for notice in report["notices"]]
    for problem in report["problems"]:
        rows += [
            ("Problem", click.style(one_line(problem["problem"]), fg="red")),
            ("", f"→ {one_line(problem['repair'])}"),
        ]
    return rows


def _leader(leader: dict[str, Any] | None) -> str:
    if leader is None:
        return "none  " + dim("(an open window leads, or run `local-recall daemon`)")
    host = f"for window {leader['host_pid']}" if leader["mode"] == "window" else leader["mode"]
    state = click.style(leader["state"], fg=_COLOURS[leader["state"]], bold=True)
    return f"PID {leader['pid']}  {state}  " + dim(f"{host}, epoch {leader['epoch']}, since {local(leader['since'])}")


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if number else label, line) for number, line in enumerate(lines)]
