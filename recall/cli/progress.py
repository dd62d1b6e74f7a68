"""The progress bar of `index`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import asdict

from recall.service.caller import Caller
from recall.service.status import get_status

_STAGES = {"transcripts": "Reading transcripts", "unindexed": "Indexing", "unembedded": "Embedding"}


@contextmanager
def backlog_bar(caller: Caller, *, embed: bool) -> Iterator[Callable[[], None]]:
    """Yield a function to call often, which redraws the bars when that is due. They show only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bars = {stage: progress.add_task(label, visible=False) for stage, label in _STAGES.items()}
        peak = dict.fromkeys(_STAGES, 0)
        due = 0.0

        def update() -> None:
            nonlocal due
            if (began := time.monotonic()) < due:
                return
            backlog = asdict(get_status(caller).backlog)
            for stage, bar in bars.items():
                peak[stage] = max(peak[stage], backlog[stage])
                is_shown = peak[stage] > 0 and (embed or stage != "unembedded")
                progress.update(bar, total=peak[stage], completed=peak[stage] - backlog[stage], visible=is_shown)
            # Taking the status of a large store is slow, so it gets at peak a tenth of the time.
            due = began + max(0.2, 10 * (time.monotonic() - began))

        yield update
