"""The warnings that tell a search's reader that the store is incomplete or behind."""

from sqlite3 import Connection

from leader.stamp import holder
from logs.pending import Pending
from recall.caller import Caller


class StoreWarnings:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def current(self, db: Connection, pending: Pending, unsearched: int) -> list[str]:
        """Return the warnings for a search of this snapshot. `unsearched` counts the memories that the index lacks."""
        warnings = []
        leader = holder(self._caller.store.home)
        if leader and leader.state == "stalled":
            warnings.append(f"The leader is stalled ({leader.stall}), so recent conversation may be missing.")
        elif leader:
            warnings += [f"Results may be stale: {cause}" for cause in set(leader.failures.values())]
            if leader.state == "indexing":
                warnings.append("Indexing is under way, so results may be partial.")
        if unsearched:
            advice = "It is being built." if leader else "Run `local-recall index`."
            warnings.append(f"{unsearched} older memories were not searched, because the index lacks them. {advice}")
        if queued := sum(not (create.is_unconditional or create.buffer) for create in pending.uncommitted(db)):
            warnings.append(
                f"{queued} writes to topics or corrections are queued, and show once a leader commits them."
            )
        return warnings
