"""Finds the problems of the leader and the store that `status`, `doctor`, searches and the brief report."""

import os
import sys
from collections.abc import Container
from sqlite3 import Connection

from leader.backoff import recent_failure
from leader.stamp import Holder, Stamp
from logs import shell
from logs.db import problems, processed_log
from logs.problem import Problem
from logs.store import Store


def leader_problems(store: Store, current: Holder | None) -> list[Problem]:
    """Return what is wrong with the current leader or, if there is none, why the last one ended."""
    if current is None:
        failure = recent_failure(store.home)
        return [Problem(failure, "remove the cause, then run `local-recall index`")] if failure else []
    found = [
        Problem(cause, f"remove the cause; {lane} then resumes by itself") for lane, cause in current.failures.items()
    ]
    if current.state == "stalled":
        found.append(Problem(f"the leader is stalled: {current.stall}", _stall_repair(current.stamp)))
    return found


def _stall_repair(stamp: Stamp) -> str:
    """Return the repair for a stall. Only the process that started a leader replaces it, and only while it runs."""
    if stamp.status() is None:
        # Here, its PID may belong to another process.
        by_hand = f"resume or end it where it runs, which may be in or outside a container: it is PID {stamp.pid} there"
        return by_hand if stamp.mode == "daemon" else f"wait 30 s for its window to replace it; failing that, {by_hand}"
    by_hand = f"kill -CONT {stamp.pid}, or kill -KILL {stamp.pid}"
    if sys.platform == "win32":
        by_hand = f"taskkill /F /PID {stamp.pid}"
    if stamp.mode == "daemon" or stamp.host_pid is None:
        return by_hand
    import psutil

    try:
        host_status = psutil.Process(stamp.host_pid).status()
    except psutil.NoSuchProcess:
        host_status = psutil.STATUS_DEAD
    if host_status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
        return f"{by_hand}: its window, PID {stamp.host_pid}, is stopped too and cannot replace it"
    if host_status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE):
        return f"{by_hand}: its window is gone and cannot replace it"
    return "wait: its window replaces it within 30 s"


def transcript_problems(db: Connection) -> list[Problem]:
    """Return the transcripts that a leader gave up on."""
    repair = "`local-recall index` tries it again"
    return [Problem(f"{path} is set aside: {cause}", repair) for path, cause in set_aside_transcripts(db).items()]


def store_problems(store: Store, db: Connection, *, without: Container[str] = ()) -> list[Problem]:
    """Return the problems that leaders have recorded, except the keys `without`, and the rejected requests."""
    found = [problem for key, problem in problems.reported(db).items() if key not in without]
    if store.rejected.is_dir() and (rejected := len(list(store.rejected.iterdir()))):
        repair = f"read them, then: rm -r {shell.quote(str(store.rejected))}"
        found.append(
            Problem(f"{rejected} files from the inbox could not be applied, and are in {store.rejected}", repair)
        )
    return found


def set_aside_transcripts(db: Connection) -> dict[str, str]:
    """Return the cause for each transcript that the leader has stopped trying to read, and that still exists."""
    causes = processed_log.set_aside(db).items()
    # The path of a session in a database is that of the database, and then its id.
    return {path: cause for path, cause in causes if os.path.isfile(path) or os.path.isfile(os.path.dirname(path))}
