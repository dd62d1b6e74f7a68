"""Finds the memory files that Claude Code keeps under a folder's old name."""

import os
from pathlib import Path

from msgspec import Struct

from indexer.claude_memory import locations
from logs.project_identity import is_gone
from logs.view import ReadView
from recall.service.caller import Caller


class StrandedMemory(Struct):
    project: str
    old_folder: str
    """Where Claude Code kept the memory files of a folder that is gone."""
    new_folder: str
    """Where it looks for them now."""
    files: list[str]


def stranded_memory(caller: Caller, view: ReadView, project: str) -> list[StrandedMemory]:
    """Return the memory folders of a project's folders that are gone, if the project still has a folder."""
    gone = [folder for folder in view.folders(project) or () if is_gone(folder)]
    if not gone or project in gone or locations.configured_folders(caller.store, project):
        return []
    found = []
    for root in locations.claude_roots(caller.store):
        new = locations.default_folder(root, project)
        for old in dict.fromkeys(locations.default_folder(root, folder) for folder in gone):
            files = sorted(path.name for path in Path(old).glob("[!.]*.md") if path.is_file())
            if files and os.path.realpath(old) != os.path.realpath(new) and not locations.is_in_use(old):
                found.append(StrandedMemory(project, old, new, files))
    return found
