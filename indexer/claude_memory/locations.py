"""Which folders hold Claude Code's memory files, and whose they are."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from indexer.transcripts import roots
from indexer.transcripts.events import FileCall
from logs.projects import project_of
from logs.store import Store

_NAME_UNITS = 200
_UNSPELLED = re.compile(r"[^A-Za-z0-9]")


def claude_roots(store: Store) -> list[str]:
    return [root.folder for root in roots.registered(store) if root.client == "claude-code"]


def default_folders(store: Store) -> list[str]:
    found = []
    for root in claude_roots(store):
        with suppress(FileNotFoundError, NotADirectoryError):
            found += [os.path.join(root, name, "memory") for name in os.listdir(root)]
    return list(filter(os.path.isdir, found))


def known_folders(db: Connection) -> dict[str, str]:
    return {os.fsdecode(path): project for path, project in db.execute("SELECT path, project FROM claude_folders")}


def register(db: Connection, folder: str, project: str) -> None:
    # Projects can share a folder. Which of them then stands for it must not depend on who came first.
    db.execute(
        "INSERT INTO claude_folders VALUES (?, ?) ON CONFLICT DO UPDATE SET project = min(project, excluded.project)",
        (os.fsencode(folder), project),
    )


def owners(store: Store, db: Connection, call: FileCall, folder: str, project: str) -> list[str]:
    """The projects whose memory a call touched; none if the folder is not one of Claude Code's."""
    named = Path(folder)
    if named.name == "memory" and named.parent.parent.name == "projects":
        root = named.parent.parent
        if root.parent.name == ".claude" or os.path.realpath(root) in claude_roots(store):
            return [project] if named.parent.name == spelled(project) else projects_of(db, folder) or [project]
    result = call.result if isinstance(call.result, dict) else {}
    if result.get("type") == "AutoMem" or result.get("memdirStamped"):
        return [project]
    real = os.path.realpath(folder)
    is_known = db.execute("SELECT 1 FROM claude_folders WHERE path = ?", (os.fsencode(real),)).fetchone()
    return [project] if is_known or real in chosen_folders(store, project) else []


def chosen_folders(store: Store, project: str) -> list[str]:
    """Where `autoMemoryDirectory` points. A repository can set it, so a folder counts only once a session uses it."""
    files = [Path(root).with_name("settings.json") for root in claude_roots(store)]
    files += [Path(project, ".claude", name) for name in ("settings.json", "settings.local.json")]
    chosen = []
    for path in filter(os.path.isfile, files):
        # The client too passes over a settings file that it cannot use.
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            folder = os.path.expanduser(json.loads(path.read_bytes())["autoMemoryDirectory"])
            chosen += [os.path.realpath(folder)] if os.path.isabs(folder) else []
    return chosen


def projects_of(db: Connection, folder: str) -> list[str]:
    """The projects that a default folder may belong to. Its name is lossy, so there can be several."""
    beside = Path(folder).parent
    recorded = [project for (project,) in db.execute("SELECT DISTINCT project FROM sessions WHERE project != ''")]
    found = [project for project in sorted(recorded) if spelled(project) == beside.name[:_NAME_UNITS]]
    drive = re.match(r"([A-Za-z])--", beside.name) if os.name == "nt" else None
    found += map(project_of, _directories_spelled(beside.name, f"{drive[1]}:\\" if drive else os.sep))
    if not found:
        sessions = json.dumps([path.stem for path in beside.glob(f"*{roots.SUFFIX}")])
        query = "SELECT project FROM sessions WHERE id IN (SELECT value FROM json_each(?)) AND project != '' ORDER BY 1"
        found = [project for (project,) in db.execute(query, (sessions,))]
    return list(dict.fromkeys(found))


def spelled(path: str) -> str:
    """As Claude Code names a directory's folder, short of the hash that ends a long name."""
    return _UNSPELLED.sub(lambda found: "--" if ord(found[0]) > 0xFFFF else "-", path)[:_NAME_UNITS]


def _directories_spelled(name: str, start: str) -> list[str]:
    found = []
    with suppress(OSError):
        for path in (os.path.join(start, child) for child in sorted(os.listdir(start))):
            if spelled(path) == name and os.path.isdir(path):
                found.append(path)
            elif name.startswith(f"{spelled(path)}-"):
                found += _directories_spelled(name, path)
    return found
