"""Finds the folders that hold Claude Code's memory files, and the projects that they belong to."""

import json
import os
import re
import string
from contextlib import suppress
from functools import reduce
from pathlib import Path
from sqlite3 import Connection

from indexer.claude_memory import tables
from indexer.transcripts import roots
from indexer.transcripts.events import FileCall
from logs.projects import project_of
from logs.store import Store

_MAX_NAME_LENGTH = 200
_NOT_ALPHANUMERIC = re.compile(r"[^A-Za-z0-9]")


def claude_roots(store: Store) -> list[str]:
    """Return the registered `projects` folders of Claude Code."""
    return [root.folder for root in roots.registered(store) if root.client == "claude-code"]


def default_folders(store: Store) -> list[str]:
    """Return every `projects/<name>/memory` folder that exists."""
    found = []
    for root in claude_roots(store):
        with suppress(FileNotFoundError, NotADirectoryError):
            found += [os.path.join(root, name, "memory") for name in os.listdir(root)]
    return list(filter(os.path.isdir, found))


def owners_of_folder(store: Store, db: Connection, call: FileCall, folder: str, project: str) -> list[str]:
    """Return the projects that own the folder that a call touched, or none if Claude Code keeps no memory there."""
    path = Path(folder)
    if path.name == "memory" and path.parent.parent.name == "projects":
        root = path.parent.parent
        if root.parent.name == ".claude" or os.path.realpath(root) in claude_roots(store):
            if path.parent.name == encoded_name(project):
                return [project]
            return projects_of_default_folder(db, folder) or [project]
    result = call.result if isinstance(call.result, dict) else {}
    if result.get("type") == "AutoMem" or result.get("memdirStamped"):
        return [project]
    real = os.path.realpath(folder)
    return [project] if tables.has_folder(db, real) or real in configured_folders(store, project) else []


def configured_folders(store: Store, project: str) -> list[str]:
    """Return the folders that `autoMemoryDirectory` names.

    A repository can set it, so such a folder is read only once a session has used it.
    """
    files = [Path(root).with_name("settings.json") for root in claude_roots(store)]
    files += [Path(project, ".claude", name) for name in ("settings.json", "settings.local.json")]
    folders = []
    for path in filter(os.path.isfile, files):
        # The client too passes over a settings file that it cannot use.
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            folder = os.path.expanduser(json.loads(path.read_bytes())["autoMemoryDirectory"])
            if os.path.isabs(folder):
                folders.append(os.path.realpath(folder))
    return folders


def projects_of_default_folder(db: Connection, folder: str) -> list[str]:
    """Return the projects that a default folder may belong to. Its name is lossy, so there can be several."""
    project_folder = Path(folder).parent
    recorded = tables.projects_of_sessions(db)
    found = [project for project in recorded if encoded_name(project) == project_folder.name[:_MAX_NAME_LENGTH]]
    found += map(project_of, _directories_of(project_folder.name))
    if not found:
        found = tables.projects_of_sessions(db, [path.stem for path in project_folder.glob("*.jsonl")])
    return list(dict.fromkeys(found))


def encoded_name(path: str) -> str:
    """Return the name of Claude Code's folder for a directory, without the hash that ends a long name."""
    # The client replaces UTF-16 code units, of which a character past U+FFFF has two.
    return _NOT_ALPHANUMERIC.sub(lambda found: "--" if ord(found[0]) > 0xFFFF else "-", path)[:_MAX_NAME_LENGTH]


def default_folder(root: str, project: str) -> str:
    """Return the folder in which Claude Code keeps a project's memory files, unless its settings name another."""
    name = encoded_name(project)
    units = memoryview(project.encode("utf-16", "surrogatepass")[2:]).cast("H")
    if len(units) > _MAX_NAME_LENGTH:
        # A long name ends with the absolute value of Java's hash of the path, in base 36.
        code = reduce(lambda code, unit: (31 * code + unit) % 2**32, units, 0)
        code, digits = min(code, 2**32 - code), ""
        while code or not digits:
            code, digit = divmod(code, 36)
            digits = (string.digits + string.ascii_lowercase)[digit] + digits
        name += f"-{digits}"
    return os.path.join(root, name, "memory")


def is_in_use(folder: str) -> bool:
    """Tell whether a default folder belongs to a directory that exists. A link to one does not count."""
    return any(os.path.realpath(path) == path for path in _directories_of(Path(folder).parent.name))


def _directories_of(name: str) -> list[str]:
    drive = re.match(r"([A-Za-z])--", name) if os.name == "nt" else None
    return _directories_encoded_as(name, f"{drive[1]}:\\" if drive else os.sep)


def _directories_encoded_as(name: str, start: str) -> list[str]:
    """Return the directories below `start` whose encoded name is `name`."""
    found = []
    with suppress(OSError):
        for path in (os.path.join(start, child) for child in sorted(os.listdir(start))):
            if encoded_name(path) == name and os.path.isdir(path):
                found.append(path)
            elif name.startswith(f"{encoded_name(path)}-"):
                found += _directories_encoded_as(name, path)
    return found
