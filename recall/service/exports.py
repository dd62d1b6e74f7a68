"""Writes memories out, from one snapshot of the store, redacted again: no leader may have applied a new rule yet."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from indexer.exchange import lineage
from indexer.exchange.formats import archive, markdown
from indexer.exchange.formats.validation import redacted
from indexer.exchange.records import MemoryRecord, SessionRecord, Tombstone
from indexer.sharing import tables
from indexer.sharing.tables import NOTES
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.durable import TEMPORARY_SUFFIX, sync_folder
from logs.errors import BadInput
from logs.origins import GRAPH
from recall.service import leader_client
from recall.service.caller import Caller

_LOCAL_FIELDS = ("origin", "client", "session_id", "branch", "details")


def prepare(caller: Caller, given: str) -> Path:
    """The folder to write to, once every acknowledged save and forget is committed."""
    if not given:
        raise BadInput("the folder's name is empty")
    folder = Path(os.path.realpath(os.path.expanduser(given)))
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file, and export needs a folder")
    if folder.is_relative_to(os.path.realpath(caller.store.home)):
        raise BadInput(f"{folder} is inside the store: export to another folder")
    leader_client.commit_acknowledged(caller.store)
    with snapshot(caller.store) as db:
        if trusted := next((known for known in tables.trusted(db) if folder.is_relative_to(known.path)), None):
            raise BadInput(
                f"{trusted.path} is a project's memory folder, and an export holds private notes: "
                "use `local-recall share` to write there, or export to another folder"
            )
    return folder


def write_markdown(caller: Caller, folder: Path, project: str | None) -> dict[str, Any]:
    subfolder, written, redactor = folder / NOTES, 0, caller.redactor()
    if subfolder.is_symlink():
        raise BadInput(f"{subfolder} is a link, and links are not followed")
    subfolder.mkdir(parents=True, exist_ok=True)
    also = _LOCAL_FIELDS if project else (*_LOCAL_FIELDS, "project")
    clause = (
        "WHERE kind = 'note' AND state != 'buffered' AND origin != ?2 AND (?1 IS NULL OR project = ?1) ORDER BY seq"
    )
    _replace(folder / markdown.EXPORT_MARK, b"Written by `local-recall export`. Read it with `local-recall import`.\n")
    with snapshot(caller.store) as db:
        for note in memory_log.stored(db, clause, project, GRAPH):
            entry = redacted(lineage.entry_of(db, note), redactor)
            _replace(subfolder / markdown.file_name(note.id), markdown.render(entry, *also))
            written += 1
        # An earlier export to this folder may hold what has since been forgotten.
        present = set(os.listdir(subfolder))
        forgotten = "SELECT id FROM tombstones WHERE NOT expired UNION SELECT id FROM shared_notes WHERE forgotten"
        for (key,) in db.execute(f"SELECT id FROM ({forgotten}) WHERE id NOT IN (SELECT id FROM memories)"):
            if (name := markdown.file_name(key)) in present:
                _replace(subfolder / name, markdown.render_forgotten(key))
    return {"path": str(folder), "memories": written}


def write_jsonl(caller: Caller, folder: Path, project: str | None) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    target, draft = folder / archive.FILE_NAME, _draft_in(folder)
    counts: Counter[type] = Counter()
    sessions = set()
    try:
        # It holds whole conversations, so it is as private as the store.
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            with snapshot(caller.store) as db:
                for record, line in archive.lines(db, project, caller.redactor()):
                    file.write(line)
                    counts[type(record)] += 1
                    if isinstance(record, SessionRecord):
                        sessions.add(record.id)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(folder)
    return {
        "path": str(target),
        "memories": counts[MemoryRecord],
        "sessions": len(sessions),
        "tombstones": counts[Tombstone],
    }


def _replace(path: Path, data: bytes) -> None:
    """Never through a link, and never half a file."""
    draft = _draft_in(path.parent)
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _draft_in(folder: Path) -> Path:
    return folder / f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
