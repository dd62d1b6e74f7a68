"""How `status` and `hub status` describe the hub."""

from recall.cli.output import dim, one_line
from recall.service.dates import local
from recall.service.hub_status import HubStatus


def hub_lines(hub: HubStatus) -> list[str]:
    lag = [f"{hub.to_send:,} to send, waiting since {local(hub.waiting_since)}"] if hub.waiting_since else []
    if hub.to_fetch:
        lag.append(f"{hub.to_fetch:,} to fetch")
    elif hub.is_fetching and hub.to_fetch is None:
        lag.append("more to fetch")
    synced = f"last in step {local(hub.synced_at)}" if hub.synced_at else "never in step yet"
    lines = [
        f"{one_line(hub.role)}  {dim(one_line(hub.address))}",
        f"{'; '.join(lag) or 'nothing waits'}  {dim(synced)}",
    ]
    lines += [f"only {one_line(project)}" for project in hub.projects or ()]
    for shared in hub.shared:
        parts = "notes and conversation" if shared.conversation else "notes" if shared.notes else "nothing"
        pending = dim("  the hub has not been told yet") if shared.pending else ""
        lines.append(f"shares {parts} of {one_line(shared.project)}{pending}")
    return lines
