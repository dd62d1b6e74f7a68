"""`local-recall daemon` on Windows, which cannot replace a running process, nor end one that loops in C code.

The daemon therefore starts its leader as a child and supervises it, as a window does.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from indexer.lead import child_command
from leader import members
from leader.candidate import Candidate
from leader.stamp import holder
from leader.timings import TIMINGS
from logs.store import Store
from logs.version import VERSION


def supervise_leader(store: Store, tell: Callable[[str], None]) -> None:
    """Keep a leader running until Ctrl-C. `tell` is told of each change."""
    with (
        Candidate(store.home, child_command(store, "daemon"), "daemon", VERSION) as candidate,
        suppress(KeyboardInterrupt),
    ):
        told = ""
        while True:
            if (state := _state(store, candidate)) not in ("", told):
                tell(told := state)
            time.sleep(TIMINGS.poll)
    members.leave(store.home)


def _state(store: Store, candidate: Candidate) -> str:
    if (current := holder(store.home)) is None:
        return candidate.refusal and f"{candidate.refusal}; trying again"
    if candidate.started(current.stamp):
        return f"Leading as PID {current.stamp.pid}. Ctrl-C stops."
    return f"Standing by: PID {current.stamp.pid} leads ({current.stamp.mode})."
