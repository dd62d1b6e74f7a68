"""The state of the store and its leader. Looking never leads, and creates nothing."""

import os
import shlex
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

import msgspec
import psutil

from indexer.index import manifest
from indexer.index.vector_state import count_unembedded
from indexer.transcripts import roots
from leader import members
from leader.backoff import recent_failure
from leader.stamp import Holder, Stamp, holder
from logs.db import memory_log, problems, processed_log
from logs.db.connection import snapshot
from logs.db.problems import Problem
from logs.errors import BadInput, NewerFormat, StoreDamaged, StoreUnavailable
from logs.inbox import queue
from logs.inbox.pending import Pending
from logs.settings import Settings, load_settings
from logs.store import Store
from recall.service.caller import Caller
from recall.service.confinement import visible_part
from recall.service.shared_folder import folder_notice

_REPAIRS = {
    StoreDamaged: "local-recall doctor",
    StoreUnavailable: "try again; if it lasts, run `local-recall doctor`",
    NewerFormat: "upgrade local-recall, then restart",
}


def status(caller: Caller) -> dict[str, Any]:
    """The reply of `status --json`, a contract that only gains fields."""
    store, current = caller.store, holder(caller.store.home)
    found = leader_problems(store, current)
    settings = Settings()
    try:
        settings = load_settings(store)
        caller.settings()
    except BadInput as error:
        found.append(Problem(str(error), "correct that setting"))
    folders = sorted({*roots.own_roots(), *roots.registered(store)})
    report: dict[str, Any] = {
        "leader": current and _leader(current),
        "windows": [{"pid": m.pid, "project": m.project} for m in members.alive(store.home) if m.mode == "window"],
        "memories": {"total": 0, "by_kind": {}},
        "backlog": {"transcripts": 0, "inbox": len(queue.waiting(store)), "unindexed": 0, "unembedded": 0},
        "store": str(store.home),
        "project": caller.project,
        "sources": [],
        "notices": [],
        "embedding": {"state": "on", "model": settings.model},
    }
    pending = caller.inbox.look()
    try:
        with snapshot(store) as db:
            report["memories"] = _counts(db, pending)
            seen, set_aside = processed_log.all_seen(db), processed_log.set_aside(db)
            report["sources"] = [_source(root, seen, set_aside) for root in folders]
            report["backlog"] |= {
                "transcripts": sum(source["unread"] for source in report["sources"]),
                "unindexed": _count_unindexed(db, store),
                "unembedded": 0 if settings.embedder == "off" else count_unembedded(db, settings.model),
            }
            if settings.embedder == "off":
                reason = 'search is by keyword only: LOCAL_RECALL_EMBEDDER or `embedder` in config.toml is "off"'
                report["embedding"] |= {"state": "off", "reason": reason}
            elif unavailable := problems.reported(db).get("embedding"):
                report["embedding"] |= {"state": "unavailable", "reason": unavailable.problem}
            found += store_problems(store, db)
            with suppress(BadInput):  # a bad setting is among the problems already
                report["notices"] = [notice] if (notice := folder_notice(caller, db)) else []
    except (StoreDamaged, StoreUnavailable, NewerFormat) as error:
        found.append(Problem(str(error), _REPAIRS[type(error)]))
    distinct = {problem.problem: problem for problem in found}
    report["problems"] = msgspec.to_builtins(list(distinct.values()))
    if caller.is_confined():
        _withhold_other_projects(caller, report)
    return report


def _withhold_other_projects(caller: Caller, report: dict[str, Any]) -> None:
    for window in report["windows"]:
        if window["project"] != caller.project:
            window["project"] = ""
    # Another window may keep its transcripts inside its project.
    own_folders = {root.folder for root in roots.own_roots()}
    for source in report["sources"]:
        if source["folder"] not in own_folders:
            source["folder"] = ""
    for problem in report["problems"]:
        problem.update({name: visible_part(caller, text) for name, text in problem.items()})


def leader_problems(store: Store, current: Holder | None) -> list[Problem]:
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
    """Only the process that started a leader replaces it, and only while that process runs."""
    by_hand = f"kill -CONT {stamp.pid}, or kill -KILL {stamp.pid}"
    if stamp.mode == "daemon" or stamp.host_pid is None:
        return by_hand
    try:
        host_status = psutil.Process(stamp.host_pid).status()
    except psutil.NoSuchProcess:
        host_status = psutil.STATUS_DEAD
    if host_status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
        return f"{by_hand}: its window, PID {stamp.host_pid}, is stopped too and cannot replace it"
    if host_status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE):
        return f"{by_hand}: its window is gone and cannot replace it"
    return "wait: its window replaces it within 30 s"


def store_problems(store: Store, db: Connection) -> list[Problem]:
    found = list(problems.reported(db).values())
    for path, cause in set_aside_transcripts(db).items():
        found.append(Problem(f"{path} is set aside: {cause}", "`local-recall index` tries it again"))
    if store.rejected.is_dir() and (rejected := len(list(store.rejected.iterdir()))):
        repair = f"read them, then: rm -r {shlex.quote(str(store.rejected))}"
        found.append(
            Problem(f"{rejected} files from the inbox could not be applied, and are in {store.rejected}", repair)
        )
    return found


def set_aside_transcripts(db: Connection) -> dict[str, str]:
    """Return the cause for each transcript that the leader has stopped trying to read, and that still exists."""
    return {path: cause for path, cause in processed_log.set_aside(db).items() if os.path.isfile(path)}


def _leader(current: Holder) -> dict[str, Any]:
    names = ("pid", "host_pid", "mode", "epoch", "since", "version")
    return {name: getattr(current.stamp, name) for name in names} | {"state": current.state}


def _counts(db: Connection, pending: Pending) -> dict[str, Any]:
    by_kind = dict(db.execute("SELECT kind, count(*) FROM memories WHERE +state = 'current' GROUP BY kind"))
    for memory in memory_log.by_seq(db, memory_log.seqs_of(db, pending.hidden(db))).values():
        if memory.state == "current":
            by_kind[memory.kind] -= 1
    return {
        "total": sum(by_kind.values()),
        "by_kind": {kind: count for kind, count in by_kind.items() if count},
    }


def _source(root: roots.Root, seen: processed_log.SeenFiles, set_aside: dict[str, str]) -> dict[str, Any]:
    transcripts = list(roots.transcripts(root))
    unread = sum(seen.state_of(found.path) != found.seen and found.path not in set_aside for found in transcripts)
    return {"client": root.client, "folder": root.folder, "transcripts": len(transcripts), "unread": unread}


def _count_unindexed(db: Connection, store: Store) -> int:
    gaps = [entry[:2] for entry in manifest.entries(db) if not (store.index / entry.name).is_dir()]
    gaps.append((manifest.high_water(db) + 1, memory_log.last_seq(db)))
    return sum(db.execute("SELECT count(*) FROM memories WHERE seq BETWEEN ? AND ?", gap).fetchone()[0] for gap in gaps)
