import time
from collections import Counter

import click

from recall.cli.environment import current_caller
from recall.cli.hub_lines import hub_lines
from recall.cli.output import bold, dim, json_option, one_line, print_json
from recall.service.dates import local
from recall.service.found_clients import ClientStatus
from recall.service.status import LeaderStatus, MemoryCounts, Status, get_status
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
            status = get_status(caller)
            if as_json:
                print_json(status)
            else:
                if watch:
                    click.clear()
                click.echo("\n".join(f"{bold(label.ljust(9))} {text}" for label, text in _rows(status)))
            if not watch:
                return
            time.sleep(1)
    except KeyboardInterrupt:
        return


def _rows(status: Status) -> list[tuple[str, str]]:
    """Return the label and the text of each line."""
    windows = [f"PID {window.pid}  {one_line(window.project)}" for window in status.windows]
    backlog = [f"{count:,} {label}" for name, label in _BACKLOG.items() if (count := getattr(status.backlog, name))]
    sources = [f"{one_line(s.folder)}  {dim(counted(s.transcripts, 'transcript'))}" for s in status.sources]
    rows = [
        ("Leader", _leader(status.leader)),
        *_labelled("Windows", windows or ["none"]),
        ("Memories", _memories(status.memories)),
        ("Backlog", ", ".join(backlog) or "none"),
        ("Semantic", one_line(status.embedding.reason or status.embedding.model)),
        *_labelled("Clients", _clients(status.clients)),
        *_labelled("Sources", sources),
        *_labelled("Hub", hub_lines(status.hub) if status.hub else []),
        ("Store", one_line(status.store)),
        *(("Notice", one_line(notice)) for notice in status.notices),
    ]
    for problem in status.problems:
        rows.append(("Problem", click.style(one_line(problem.problem), fg="red")))
        rows.append(("", f"→ {one_line(problem.repair)}"))
    return rows


def _leader(leader: LeaderStatus | None) -> str:
    if leader is None:
        return "none  " + dim("(an open window leads, or run `local-recall daemon`)")
    host = f"for window {leader.host_pid}" if leader.mode == "window" else leader.mode
    state = click.style(leader.state, fg=_COLOURS[leader.state], bold=True)
    return f"PID {leader.pid}  {state}  " + dim(f"{host}, epoch {leader.epoch}, since {local(leader.since)}")


def _clients(found: list[ClientStatus]) -> list[str]:
    read, unread = (", ".join(client.client for client in found if client.read == wanted) for wanted in (True, False))
    lines = [read, unread and f"{unread}  {dim('not read: see `clients` in config.toml')}"]
    return [line for line in lines if line] or ["none found"]


def _memories(memories: MemoryCounts) -> str:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(memories.by_kind).most_common())
    return f"{memories.total:,}" + (dim(f"  {kinds}") if kinds else "")


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    """Return rows of which only the first has the label."""
    return [("" if number else label, line) for number, line in enumerate(lines)]
