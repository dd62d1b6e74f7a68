"""Tells a process that a busy machine holds up from one that is stuck."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

from leader.timings import Timings


def waits_for_machine(thread_ids: Iterable[int]) -> bool:
    """Tell whether any of these threads is ready to run, or waits for the disk. Only Linux reveals that."""
    if sys.platform == "linux":
        for thread_id in thread_ids:
            with suppress(psutil.Error):
                if psutil.Process(thread_id).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    return True
    return False


def thread_cpu(thread_ids: Collection[int]) -> dict[int, float]:
    """Return the processor time that these threads of this process have used. macOS does not reveal it."""
    if thread_ids and sys.platform != "darwin":
        with suppress(psutil.Error):
            threads = psutil.Process().threads()
            return {thread.id: thread.user_time + thread.system_time for thread in threads if thread.id in thread_ids}
    return {}


def is_held_up(pid: int, cpu_before: float, timings: Timings) -> bool:
    """Tell whether a silent process wants to work, and has had too little of the processor to be in an endless loop.

    `cpu_before` is the processor time that it had used when it was last heard from.
    """
    try:
        process = psutil.Process(pid)
        used = sum(process.cpu_times()[:2]) - cpu_before
        return used < timings.longest_step_cpu and waits_for_machine(thread.id for thread in process.threads())
    except psutil.Error:
        return False
