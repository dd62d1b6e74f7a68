"""Exports memories, from one snapshot of the store.

Everything is redacted again on the way out, since a rule may have been added that no leader has applied yet.
"""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from indexer.exchange import lineage, tables
from indexer.exchange.formats import archive, markdown
from indexer.exchange.formats.layout import EXPORT_MARKER, NOTES_SUBFOLDER
from indexer.exchange.formats.validation import redacted_record
from indexer.exchange.records import MemoryRecord, SessionRecord, Tombstone
from indexer.sharing.tables import trusted_folders
from logs.db.connection import snapshot
from logs.durable import atomic_file
from logs.errors import BadInput
from recall.service import leader_client
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.graph.files import export_graph

ExportFormat = Literal["markdown", "jsonl", "graph"]

# An export's notes have these fields, and a shared folder's do not.
_LOCAL_FIELDS = ("origin", "client", "session_id", "branch", "details", "pinned", "pin_changed_at")
_MARKER_TEXT = b"Written by `local-recall export`. Read it with `local-recall import`.\n"


class ExportReport(Struct, omit_defaults=True):
    """A field is None if the format does not have it."""

    format: ExportFormat
    path: str
    memories: int | None = None
    sessions: int | None = None
    tombstones: int | None = None
    project: str | None = None
    """A project's path, or "all"."""


def export_memories(
    caller: Caller, folder: str, export_format: ExportFormat = "markdown", project: str | None = None
) -> ExportReport:
    """Write a project's memories, or all, or the knowledge graph, to a folder that `import` reads back."""
    if export_format == "graph" and project:
        raise BadInput("--project does not apply to a graph: choose one by setting MEMORY_FILE_PATH")
    scope = caller.resolve_project_to_read(project)
    target = _resolve_target(caller, folder)
    # An export copies the tables, so every acknowledged save and forget must have reached them.
    leader_client.commit_acknowledged(caller.store)
    _check_not_in_shared_folder(caller, target)
    with caller.view() as view:
        folders = view.note_folders(scope)
    if export_format == "markdown":
        return _write_markdown(caller, target, folders)
    if export_format == "jsonl":
        return _write_archive(caller, target, folders)
    if (path := export_graph(caller, target)) is None:
        raise BadInput("there is no knowledge graph to export")
    return ExportReport("graph", str(path))


def _resolve_target(caller: Caller, given: str) -> Path:
    if not given:
        raise BadInput("the folder's name is empty")
    folder = Path(os.path.realpath(os.path.expanduser(given)))
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file, and export needs a folder")
    if folder.is_relative_to(os.path.realpath(caller.store.home)):
        raise BadInput(f"{folder} is inside the store: export to another folder")
    return folder


def _check_not_in_shared_folder(caller: Caller, target: Path) -> None:
    with snapshot(caller.store) as db:
        folders = trusted_folders(db)
    for folder in folders:
        if target.is_relative_to(folder.path):
            raise BadInput(
                f"{folder.path} is a project's memory folder, and an export holds private notes: "
                "use `local-recall share` to write there, or export to another folder"
            )


def _write_markdown(caller: Caller, folder: Path, folders: list[str] | None) -> ExportReport:
    subfolder, redactor = folder / NOTES_SUBFOLDER, caller.redactor()
    if subfolder.is_symlink():
        raise BadInput(f"{subfolder} is a link, and links are not followed")
    subfolder.mkdir(parents=True, exist_ok=True)
    extra_fields = _LOCAL_FIELDS if folders else (*_LOCAL_FIELDS, "project")
    _write_file(folder / EXPORT_MARKER, _MARKER_TEXT)
    written = 0
    with snapshot(caller.store) as db:
        for note in tables.notes_for_markdown(db, folders):
            record = redacted_record(lineage.record_of(db, note), redactor)
            _write_file(subfolder / markdown.file_name(note.id), markdown.render(record, *extra_fields))
            written += 1
        # An earlier export to this folder may hold what has since been forgotten.
        present = set(os.listdir(subfolder))
        for key in tables.forgotten_ids(db):
            if (name := markdown.file_name(key)) in present:
                _write_file(subfolder / name, markdown.render_forgotten(key))
    return ExportReport("markdown", str(folder), memories=written, project=folders[0] if folders else ALL_PROJECTS)


def _write_file(path: Path, data: bytes) -> None:
    # Waiting for the disk after each of thousands of notes would be slow, and an export can be repeated.
    with atomic_file(path, 0o666, sync=False) as file:
        file.write(data)


def _write_archive(caller: Caller, folder: Path, folders: list[str] | None) -> ExportReport:
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / archive.FILE_NAME
    memories = tombstones = 0
    session_ids = set()
    # It holds whole conversations, so it is as private as the store.
    with atomic_file(target, 0o600) as file, snapshot(caller.store) as db:
        for record, line in archive.lines(db, folders, caller.redactor()):
            file.write(line)
            match record:
                case MemoryRecord():
                    memories += 1
                case Tombstone():
                    tombstones += 1
                case SessionRecord():
                    session_ids.add(record.id)
    return ExportReport(
        "jsonl", str(target), memories, len(session_ids), tombstones, folders[0] if folders else ALL_PROJECTS
    )
