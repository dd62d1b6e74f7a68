"""Works out the format of a path that is given to `import`."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.exchange.formats import archive, note_files, reading
from indexer.exchange.formats.layout import EXPORT_MARKER, FORGET_SUFFIX, MARKDOWN_SUFFIX, NOTES_SUBFOLDER, SUBFOLDERS
from indexer.graph import jsonl
from logs.errors import BadInput
from logs.paths import expanded
from logs.projects import project_of
from recall.service.caller import Caller
from recall.service.shared_folder import locate_shared_folder

_NOTE_SUFFIXES = (MARKDOWN_SUFFIX, FORGET_SUFFIX, ".markdown", ".txt")


class ImportPath(NamedTuple):
    format: Literal["shared folder", "folder", "files", "archive", "graph"]
    """A "folder" has the subfolders of a folder of notes, and "files" are the notes or logs listed in `files`."""
    path: Path
    files: tuple[Path, ...] = ()
    is_export: bool = False
    """Whether its Markdown may say which project and origin a note has."""


def classify_path(caller: Caller, given: str) -> list[ImportPath]:
    """Return what there is to import at a path, or raise if there is nothing."""
    if not given:
        raise BadInput("the path is empty")
    named = Path(os.path.abspath(expanded("the path", given)))
    if not named.exists():
        raise BadInput(f"{named} does not exist")
    if named.is_file():
        return [_classify_file(named.resolve())]
    if not named.is_dir():
        raise BadInput(f"{named} is neither a file nor a folder")
    if shared := _as_shared_folder(caller, named):
        return [ImportPath("shared folder", shared)]
    folder = named.resolve()
    exports = (folder / name for name in (archive.FILE_NAME, jsonl.FILE_NAME))
    found = [_classify_file(path) for path in exports if path.is_file() and not path.is_symlink()]
    if found and _is_in_checkout(folder):
        raise BadInput(f"{found[0].path} may have come with the repository that it is in: name the file to import it")
    for candidate in (folder, folder / "local-recall"):
        if _is_notes_folder(candidate) and not candidate.is_symlink():
            return [
                *found,
                ImportPath("folder", candidate, is_export=candidate == folder and _is_export(folder / NOTES_SUBFOLDER)),
            ]
    # The Markdown in a project's own root is its documentation, and not notes.
    if not found and not (folder / ".git").exists() and str(folder) != caller.project:
        files = [
            path
            for path in note_files.list_subfolder(folder)
            if folder.name in SUBFOLDERS or not note_files.is_log(path)
        ]
        found = [ImportPath("files", folder, tuple(files), _is_export(folder))] if files else []
    if not found:
        raise BadInput(f"{named} has no {' or '.join(SUBFOLDERS)} folder, no export and no Markdown memories")
    return found


def _as_shared_folder(caller: Caller, named: Path) -> Path | None:
    """Return the project's shared folder if the path is that folder, its subfolder, or a checkout that has one."""
    unresolved = named.parent.resolve() / named.name
    checkouts = (str(path) for path in (unresolved, *unresolved.parents) if (path / ".git").exists())
    checkout = next((path for path in checkouts if project_of(path) == caller.project), caller.project)
    configured = Path(os.path.normpath(Path(checkout, caller.settings().memory_dir)))
    accepted = {Path(checkout), configured, *(configured / name for name in SUBFOLDERS)}
    if unresolved not in accepted and named.resolve() not in (Path(checkout), configured.resolve()):
        return None
    try:
        folder = locate_shared_folder(caller, checkout)
    except BadInput:
        # A link that leaves the project is refused, but the user may still import its target by name.
        if unresolved in accepted:
            raise
        return None
    return folder if _is_notes_folder(folder) else None


def _is_notes_folder(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in SUBFOLDERS)


def _is_export(folder: Path) -> bool:
    """Tell whether `export` wrote this subfolder. Anyone can commit the marker, so in a checkout it means nothing."""
    return folder.name == NOTES_SUBFOLDER and (folder.parent / EXPORT_MARKER).is_file() and not _is_in_checkout(folder)


def _is_in_checkout(folder: Path) -> bool:
    return any((path / ".git").exists() for path in (folder, *folder.parents))


def _classify_file(path: Path) -> ImportPath:
    if path.suffix.lower() in _NOTE_SUFFIXES:
        return ImportPath("files", path, (path,), _is_export(path.parent))
    for record in reading.first_json_objects(path):
        if archive.is_record(record):
            return ImportPath("archive", path)
        if jsonl.is_record(record):
            return ImportPath("graph", path)
        if "action" in record:
            break
    if note_files.is_log(path):
        return ImportPath("files", path, (path,))
    raise BadInput(f"{path} is not a Markdown memory, a local-recall export or log, or a knowledge graph")
