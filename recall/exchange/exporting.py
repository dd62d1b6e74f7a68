"""Writes memories out, from one snapshot of the store."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from indexer.formats import archive, markdown
from logs import inbox, lineage, memory_log
from logs.database import snapshot
from logs.durable import TEMPORARY_SUFFIX, sync_folder
from logs.errors import BadInput
from logs.exchange import Conversation, Entry, Merge, Tombstone
from logs.graph import ORIGIN as GRAPH
from logs.memory_folders import NOTES
from recall import leading
from recall.caller import Caller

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
    if inbox.waiting(caller.store):
        with leading.leader_present(caller.store) as errand:
            errand.ask(Merge([]))
    return folder


def write_markdown(caller: Caller, folder: Path, project: str | None) -> dict[str, Any]:
    subfolder, written = folder / NOTES, 0
    if subfolder.is_symlink():
        raise BadInput(f"{subfolder} is a link, and links are not followed")
    subfolder.mkdir(parents=True, exist_ok=True)
    also = _LOCAL_FIELDS if project else (*_LOCAL_FIELDS, "project")
    clause = "WHERE kind = 'note' AND origin != ?2 AND (?1 IS NULL OR project = ?1) ORDER BY seq"
    with snapshot(caller.store) as db:
        for note in memory_log.stored(db, clause, project, GRAPH):
            _replace(subfolder / markdown.file_name(note.id), markdown.render(lineage.entry_of(db, note), *also))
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
                for record, line in archive.lines(db, project):
                    file.write(line)
                    counts[type(record)] += 1
                    if isinstance(record, Conversation):
                        sessions.add(record.id)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(folder)
    return {"path": str(target), "memories": counts[Entry], "sessions": len(sessions), "tombstones": counts[Tombstone]}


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
