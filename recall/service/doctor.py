"""Checks the settings, the store, the index, the transcript folders and the leader. It changes nothing."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from sqlite3 import Connection

from msgspec import Struct

from indexer.hub.errors import PROBLEM_KEY as HUB_PROBLEM_KEY
from indexer.index import manifest
from indexer.index.part import Part
from indexer.index.tables import embedded_seqs, live_parts, read_vector_state
from indexer.index.vectors import VectorFile
from indexer.transcripts import roots
from indexer.transcripts.source import AWAIT_CLIENT, UnreadableTranscript
from leader.stamp import holder
from logs import shell
from logs.db import erase, integrity
from logs.db.connection import snapshot
from logs.errors import BadInput, NewerFormat, StoreDamaged, StoreUnavailable
from logs.inbox import queue
from logs.privacy import repair_copies
from logs.problem import Problem
from logs.settings import load_settings
from logs.store import Store
from recall.service.caller import Caller
from recall.service.dates import local
from recall.service.hub import ask_hub
from recall.service.problems import leader_problems, store_problems, transcript_problems
from recall.service.projects.listing import get_projects

_LOW_DISK_BYTES = 50 << 20
_INDEX = "local-recall index"


class Check(Struct):
    name: str
    problems: list[Problem]
    notice: str | None = None
    """Something that is worth saying, but is no fault."""


def run_checks(caller: Caller) -> list[Check]:
    store = caller.store
    return [
        Check("settings", list(_check_settings(caller))),
        Check("store", list(_check_folder(store))),
        Check("database", _check_database(store)),
        Check("index", _check_index(store)),
        Check("sources", list(_check_sources(store))),
        Check("leader", list(_check_leader(store))),
        Check("projects", [], _projects_notice(caller)),
        *_check_hub(caller),
    ]


def _projects_notice(caller: Caller) -> str | None:
    try:
        overview = get_projects(caller)
    except (StoreDamaged, StoreUnavailable, NewerFormat):
        return "Not checked, because the database cannot be read."
    findings = []
    if overview.suggested_merges:
        findings.append("Some history is under a folder that is gone, and seems to belong to another project.")
    if overview.stranded_memory:
        findings.append("Claude Code has left its MEMORY.md under a folder's old name.")
    return " ".join([*findings, "`local-recall projects` says how to mend that."]) if findings else None


def _check_hub(caller: Caller) -> list[Check]:
    """Return the check of the hub, which is asked now, or nothing if the store has not joined one."""
    try:
        report = ask_hub(caller)
    except (StoreDamaged, StoreUnavailable, NewerFormat):
        return []  # the check of the database reports it
    except BadInput as error:
        return [Check("hub", [Problem(f"not checked: {error}", "correct that first")])]
    if report.hub is None:
        return []
    lag = f"{report.hub.to_send:,} to send"
    if report.hub.waiting_since:
        lag += f" since {local(report.hub.waiting_since)}"
    if report.hub.to_fetch is not None:
        lag += f", {report.hub.to_fetch:,} to fetch"
    return [Check("hub", report.problems, lag)]


def _check_database(store: Store) -> list[Problem]:
    try:
        with snapshot(store) as db:
            return list(_database_problems(store, db))
    except StoreDamaged as error:
        return [_damaged(store, str(error.__cause__))]
    except NewerFormat as error:
        return [Problem(str(error), "upgrade local-recall")]
    except StoreUnavailable as error:
        return [Problem(str(error), _INDEX)]


def _check_index(store: Store) -> list[Problem]:
    try:
        with snapshot(store) as db:
            return list(_index_problems(store, db))
    except (StoreDamaged, StoreUnavailable, NewerFormat):
        return [Problem("not checked, because the database cannot be read", "repair the database first")]


def _damaged(store: Store, cause: str) -> Problem:
    if shell.is_windows():
        set_aside = f"mv recall.db* (mkdir ('{repair_copies.FOLDER_PREFIX}' + (Get-Random))); if ($?) {{ {_INDEX} }}"
    else:
        set_aside = f'mv recall.db* "$(mktemp -d {repair_copies.FOLDER_PREFIX}XXXX)" && {_INDEX}'
    return Problem(
        f"{store.database} is damaged ({cause}). Close all windows, then set it aside and read the transcripts "
        "again; if you have a backup, copy it to recall.db before the last step",
        shell.in_folder(str(store.home), set_aside),
    )


def _check_settings(caller: Caller) -> Iterator[Problem]:
    try:
        caller.settings()
    except BadInput as error:
        yield Problem(str(error), "correct that setting")


def _check_folder(store: Store) -> Iterator[Problem]:
    if not store.home.exists():
        return
    home = shell.quote(str(store.home))
    if sys.platform != "win32" and store.home.stat().st_mode & 0o077:
        yield Problem(f"other users can read {store.home}", f"chmod 700 {home}")
    if not all(os.access(path, os.W_OK) for path in (store.home, store.inbox, store.database) if path.exists()):
        yield Problem(f"{store.home} is read-only", _grant("-R u+w", str(store.home)))
    if (free := shutil.disk_usage(store.home).free) < _LOW_DISK_BYTES:
        repair = "free some space" if shell.is_windows() else f"free some space; see: df -h {home}"
        yield Problem(f"the store's disk has only {free >> 20} MB free", repair)


def _database_problems(store: Store, db: Connection) -> Iterator[Problem]:
    if corruption := integrity.first_corruption(db):
        yield _damaged(store, corruption)
        return
    # The checks of the sources and of the hub report these.
    yield from store_problems(store, db, without=["unreadable folder", HUB_PROBLEM_KEY])
    if (erase.unswept(db) or erase.next_queued(db)) and holder(store.home) is None:
        yield Problem("forgotten text is not yet erased from the store's files", _INDEX)


def _index_problems(store: Store, db: Connection) -> Iterator[Problem]:
    rebuild = f"{_INDEX} --rebuild"
    for entry in live_parts(db):
        span = f"memories {entry.first} to {entry.last}"
        if not manifest.is_readable(store.index, entry):
            # The leader may have merged the part away since the snapshot began.
            with snapshot(store) as later:
                if entry in live_parts(later):
                    yield Problem(f"the index of {span} is missing or damaged", rebuild)
            continue
        part = Part(store.index, entry)
        indexed = {entry.first + int(number) for number in part.columns["kind"].nonzero()[0]}
        part.close()
        stored = integrity.stored_seqs(db, entry.first, entry.last)
        if (indexed ^ stored) - integrity.stale_seqs(db, entry.first, entry.last):
            yield Problem(f"the index of {span} disagrees with the database", rebuild)
    if (state := read_vector_state(db)) and VectorFile(store.index, state).first_damaged(embedded_seqs(db, state)):
        yield Problem("some vectors are missing or damaged", f"{_INDEX} --embed")


def _check_sources(store: Store) -> Iterator[Problem]:
    unreadable: list[OSError] = []
    try:
        settings = load_settings(store)
    except BadInput:
        return  # it is reported under "settings", and may be meant to keep a client from being read
    for root in roots.chosen(roots.known(store), settings):
        for transcript in roots.transcripts(root, unreadable):
            if not os.access(transcript.file, os.R_OK):
                yield Problem(f"cannot read {transcript.file}", _grant("u+r", transcript.file))
    for error in unreadable:
        repair = AWAIT_CLIENT if isinstance(error, UnreadableTranscript) else _grant("u+rx", error.filename)
        yield Problem(f"cannot list {error.filename}: {error.strerror}", repair)
    # The check of the database reports these errors.
    with suppress(StoreDamaged, StoreUnavailable, NewerFormat), snapshot(store) as db:
        yield from transcript_problems(db)


def _grant(mode: str, path: str) -> str:
    """Return the repair that gives the user access to a path. `mode` is as for `chmod`."""
    return f"give your account access to {path}" if shell.is_windows() else f"chmod {mode} {shell.quote(path)}"


def _check_leader(store: Store) -> Iterator[Problem]:
    current = holder(store.home)
    yield from leader_problems(store, current)
    if current is None and (waiting := len(queue.waiting(store))):
        yield Problem(f"nobody leads, and {waiting} writes wait in the inbox", _INDEX)
