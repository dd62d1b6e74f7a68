"""What the benchmarks share: throwaway homes, timing, and the table."""

import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.home import Home


@contextmanager
def throwaway_home(corpus=None, *, embedding=False, command=None):
    """Yield a home whose processes run this checkout, or the `local-recall` command of another release."""
    with tempfile.TemporaryDirectory(prefix="recall-bench-") as folder:
        home = Home(Path(folder).resolve())
        home.env["LOCAL_RECALL_EMBEDDER"] = "on" if embedding else "off"
        if corpus:
            home.env |= {"CLAUDE_CONFIG_DIR": str(corpus / "claude"), "CODEX_HOME": str(corpus / "codex")}
        if command:
            home.command = command
            home.env.pop("PYTHONPATH", None)  # It would make that release import this checkout.
        try:
            yield home
        finally:
            home.close()


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_ms(action, items):
    return 1000 * statistics.median(seconds(lambda item=item: action(item)) for item in items)


def cpu_percent(process, duration):
    before = sum(process.cpu_times()[:2])
    time.sleep(duration)
    return 100 * (sum(process.cpu_times()[:2]) - before) / duration


def heading():
    print("| Measure | local-recall | Baseline, same run |\n|---|---|---|", flush=True)


def row(measure, figure, baseline=""):
    print(f"| {measure} | {figure} | {baseline} |", flush=True)
