"""Works out what a path given to `import` is."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.exchange.formats import archive, markdown, note_files
from indexer.graph import jsonl
from indexer.sharing.tables import NOTES, SUBFOLDERS
from logs.errors import BadInput
from logs.paths import expanded
from logs.projects import project_of
from recall.service.caller import Caller
from recall.service.graph import files as graph_files
from recall.service.shared_folder import memory_folder

_NOTE_SUFFIXES = (markdown.SUFFIX, markdown.FORGET_SUFFIX, ".markdown", ".txt")


class Source(NamedTuple):
    form: Literal["own folder", "folder", "files", "archive", "graph"]
    path: Path
    files: tuple[Path, ...] = ()
    is_export: bool = False
    """Whether its Markdown may say which project and origin a note has."""


def sources_at(caller: Caller, given: str) -> list[Source]:
    """Raises if there is nothing to import there."""
    if not given:
        raise BadInput("the path is empty")
    named = Path(os.path.abspath(expanded("the path", given)))
    if not named.exists():
        raise BadInput(f"{named} does not exist")
    if named.is_file():
        return [_file(named.resolve())]
    if not named.is_dir():
        raise BadInput(f"{named} is neither a file nor a folder")
    if own := _own_folder(caller, named):
        return [Source("own folder", own)]
    folder = named.resolve()
    exports = (folder / name for name in (archive.FILE_NAME, graph_files.FILE_NAME))
    found = [_file(path) for path in exports if path.is_file() and not path.is_symlink()]
    if found and _is_in_checkout(folder):
        raise BadInput(f"{found[0].path} may have come with the repository that it is in: name the file to import it")
    for candidate in (folder, folder / "local-recall"):
        if _is_memory_folder(candidate) and not candidate.is_symlink():
            return [*found, Source("folder", candidate, is_export=candidate == folder and _is_export(folder / NOTES))]
    # A project's own Markdown is its documentation.
    if not found and not (folder / ".git").exists() and str(folder) != caller.project:
        files = [
            path for path in note_files.files_in(folder) if folder.name in SUBFOLDERS or not note_files.is_log(path)
        ]
        found = [Source("files", folder, tuple(files), _is_export(folder))] if files else []
    if not found:
        raise BadInput(f"{named} has no {' or '.join(SUBFOLDERS)} folder, no export and no Markdown memories")
    return found


def _own_folder(caller: Caller, named: Path) -> Path | None:
    """The project's memory folder, if the path is that, a part of it, or a checkout that has one."""
    lexical = named.parent.resolve() / named.name
    checkouts = (str(path) for path in (lexical, *lexical.parents) if (path / ".git").exists())
    checkout = next((path for path in checkouts if project_of(path) == caller.project), caller.project)
    usual = Path(os.path.normpath(Path(checkout, caller.settings().memory_dir)))
    meant = {Path(checkout), usual, *(usual / name for name in SUBFOLDERS)}
    if lexical not in meant and named.resolve() not in (Path(checkout), usual.resolve()):
        return None
    try:
        folder = memory_folder(caller, checkout)
    except BadInput:
        # Whoever names the place that a link leads to means that place.
        if lexical in meant:
            raise
        return None
    return folder if _is_memory_folder(folder) else None


def _is_memory_folder(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in SUBFOLDERS)


def _is_export(folder: Path) -> bool:
    """`folder` holds the notes. Anyone can commit the mark, so in a checkout it means nothing."""
    return folder.name == NOTES and (folder.parent / markdown.EXPORT_MARK).is_file() and not _is_in_checkout(folder)


def _is_in_checkout(folder: Path) -> bool:
    return any((path / ".git").exists() for path in (folder, *folder.parents))


def _file(path: Path) -> Source:
    if path.suffix.lower() in _NOTE_SUFFIXES:
        return Source("files", path, (path,), _is_export(path.parent))
    for record in note_files.first_records(path):
        if archive.is_record(record):
            return Source("archive", path)
        if jsonl.is_record(record):
            return Source("graph", path)
        if "action" in record:
            break
    if note_files.is_log(path):
        return Source("files", path, (path,))
    raise BadInput(f"{path} is not a Markdown memory, a local-recall export or log, or a knowledge graph")
