"""A project's memory folder: where it is, and whether the user has trusted it."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from indexer.sharing import tables
from logs.errors import BadInput
from logs.memory import Memory
from logs.settings import load_settings
from logs.store import Store
from recall.service.caller import Caller

_FATES = {
    "for everyone": "Shared, and so forgotten for everyone who pulls: {:,}.",
    "owed": "Shared from a project that is not there now, so the files stay until it is back: {:,}.",
    "here only": "Forgotten only here, and left in the memory folder of a project that does not share: {:,}.",
}


def memory_folder(caller: Caller, checkout: str | None = None) -> Path:
    """The folder's real path, in the project's main root or in another checkout. It need not exist."""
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
    """One line if the project has a memory folder that is not yet trusted. It quotes nothing from the repository."""
    try:
        folder = memory_folder(caller)
        if caller.why_not_recorded():
            return None
    except BadInput:
        # There is nothing to offer, and `import` and `share` name the cause.
        return None
    is_trusted = any(known.path == str(folder) for known in tables.trusted(db, caller.project))
    if is_trusted or not any(_has_memories(folder / name) for name in tables.SUBFOLDERS):
        return None
    return (
        "This project has a memory folder that is not read until the user trusts it: "
        "`local-recall import` reads it and keeps it in step."
    )


def forgetting_notice(store: Store, db: Connection, memories: Sequence[Memory]) -> str | None:
    """One line on what forgetting these does to their files in memory folders, if they have any."""
    sharing = {folder.project for folder in tables.trusted(db) if folder.shares}
    fates: Counter[str] = Counter()
    for project, count in Counter(m.project for m in memories if tables.shared_name(db, m.project, m.id)).items():
        fates["here only" if project not in sharing else "for everyone" if os.path.isdir(project) else "owed"] += count
    return " ".join(wording.format(fates[fate]) for fate, wording in _FATES.items() if fates[fate]) or None


def _has_memories(subfolder: Path) -> bool:
    if subfolder.is_symlink() or not os.access(subfolder, os.R_OK) or not subfolder.is_dir():
        return False
    with os.scandir(subfolder) as entries:
        return any(entry.name.lower().endswith((".md", ".jsonl")) for entry in entries)
