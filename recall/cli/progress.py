"""The progress bar of `index`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recall.service.caller import Caller
from recall.service.status import status

_STAGES = {"transcripts": "Reading transcripts", "unindexed": "Indexing", "unembedded": "Embedding"}


@contextmanager
def backlog_bar(caller: Caller, *, embed: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call often, which redraws when due. Draws nothing unless on a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bars = {stage: progress.add_task(label, visible=False) for stage, label in _STAGES.items()}
        most = dict.fromkeys(_STAGES, 0)
        due = 0.0

        def update() -> None:
            nonlocal due
            if (began := time.monotonic()) < due:
                return
            backlog = status(caller)["backlog"]
            for stage, bar in bars.items():
                most[stage] = max(most[stage], backlog[stage])
                is_shown = most[stage] > 0 and (embed or stage != "unembedded")
                progress.update(bar, total=most[stage], completed=most[stage] - backlog[stage], visible=is_shown)
            due = began + max(0.2, 10 * (time.monotonic() - began))

        yield update
