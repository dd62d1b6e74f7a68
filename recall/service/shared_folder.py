"""Finds a project's shared folder, and words the notices about it. Messages call it the "memory folder"."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from indexer.exchange.formats.layout import LOG_SUFFIX, MARKDOWN_SUFFIX, SUBFOLDERS
from indexer.sharing import tables
from logs.db import shared_notes
from logs.errors import BadInput
from logs.memory import Memory
from logs.settings import load_settings
from logs.store import Store
from recall.service.caller import Caller


def locate_shared_folder(caller: Caller, checkout: str | None = None) -> Path:
    """Return the real path of the shared folder in the project's root, or in another checkout. It need not exist."""
    root = Path(checkout or caller.project)
    chosen = caller.settings().memory_dir
    # Only the user's own settings may name a place outside the project; a repository's link may not lead to one.
    is_users_choice = chosen == load_settings(caller.store).memory_dir
    named = Path(os.path.normpath(root / (os.path.expanduser(chosen) if is_users_choice else chosen)))
    folder = Path(os.path.realpath(named))
    if not folder.is_relative_to(root) and (named.is_relative_to(root) or not is_users_choice):
        raise BadInput(f"{named} is a link to a place outside the project, so it is not used as the memory folder")
    if folder.is_relative_to(os.path.realpath(caller.store.home)) or ".git" in map(str.lower, folder.parts):
        raise BadInput(f"the memory folder cannot be inside the store or a .git folder, and {folder} is")
    if os.path.lexists(folder) and not folder.is_dir():
        raise BadInput(f"{folder} is not a folder: name another with memoryDir in .local-recall.json")
    return folder


def folder_notice(caller: Caller, db: Connection) -> str | None:
    """Return a notice if the project has a shared folder that is not trusted. It quotes nothing from the repository."""
    try:
        folder = locate_shared_folder(caller)
        if caller.why_not_recorded():
            return None
    except BadInput:
        # There is nothing to offer, and `import` and `share` name the cause.
        return None
    is_trusted = any(known.path == str(folder) for known in tables.trusted_folders(db, caller.project))
    if is_trusted or not any(_has_memories(folder / name) for name in SUBFOLDERS):
        return None
    return (
        "This project has a memory folder that is not read until the user trusts it: "
        "`local-recall import` reads it and keeps it in step."
    )


def forgetting_notice(store: Store, db: Connection, memories: Sequence[Memory]) -> str | None:
    """Return a notice of what forgetting these memories does to their files in shared folders, if they have any."""
    sharing_projects = tables.sharing_projects(db)
    shared = Counter(memory.project for memory in memories if shared_notes.shared_name(db, memory.project, memory.id))
    for_everyone = postponed = only_here = 0
    for project, count in shared.items():
        if project not in sharing_projects:
            only_here += count
        elif os.path.isdir(project):
            for_everyone += count
        else:
            postponed += count
    counts = {
        "Shared, and so forgotten for everyone who pulls": for_everyone,
        "Shared from a project that is not there now, so the files stay until it is back": postponed,
        "Forgotten only here, and left in the memory folder of a project that does not share": only_here,
    }
    return " ".join(f"{effect}: {count:,}." for effect, count in counts.items() if count) or None


def _has_memories(subfolder: Path) -> bool:
    if subfolder.is_symlink() or not os.access(subfolder, os.R_OK) or not subfolder.is_dir():
        return False
    with os.scandir(subfolder) as entries:
        return any(entry.name.lower().endswith((MARKDOWN_SUFFIX, LOG_SUFFIX)) for entry in entries)
