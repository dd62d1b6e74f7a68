"""Merges projects, and takes a folder out of one."""

import os
from collections.abc import Sequence

from msgspec import Struct

from indexer.projects.requests import MergeProjects, SplitFolder
from logs.db import project_stats
from logs.errors import BadInput
from logs.paths import expanded
from logs.projects import project_of, real_path
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.leader_client import leader_present
from recall.service.project_names import UnknownProject, folders_named, known_folders, listed, unknown_project
from recall.service.projects.listing import ProjectSummary, get_project
from recall.service.projects.stranded import StrandedMemory, stranded_memory


class MergedProject(Struct):
    project: ProjectSummary
    merged: list[str]
    """The folders that were named, and were not in the project before."""
    topics_in_several: list[str]
    """The names that are a topic in more than one of its folders. Each of those topics is kept."""
    stranded_memory: list[StrandedMemory]


class SplitProject(Struct):
    folder: ProjectSummary
    rest: ProjectSummary


def merge_projects(caller: Caller, old: Sequence[str], new: str, *, for_confined: bool = False) -> MergedProject:
    """Join the projects of the folders `old` to that of `new`. No memory changes, so `split_folder` undoes it.

    With `for_confined`, an agent that is confined to `new` may read them too.
    """
    with caller.view() as view:
        target = _folder_named(caller, view, new)
        sources = list(dict.fromkeys(_folder_named(caller, view, name) for name in old))
        before = view.folders(target) or []
    if target in sources and not any(os.path.islink(name) for name in old):
        raise BadInput(f"{target} cannot be merged into itself")
    for folder in (*sources, target):
        if reason := caller.why_left_out(folder):
            raise BadInput(f"nothing was merged: {folder} is not recorded, because {reason}")
    with leader_present(caller.store) as leader:
        leader.ask(MergeProjects([folder for folder in sources if folder != target], target, for_confined))
    with caller.view() as view:
        topics = project_stats.topics_in_several(view.db, view.folders(target) or [])
        stranded = stranded_memory(caller, view, target)
    return MergedProject(get_project(caller, target), [f for f in sources if f not in before], topics, stranded)


def split_folder(caller: Caller, name: str) -> SplitProject:
    """Make a folder a project of its own, with what was recorded in it. Its remote does not bring it back."""
    with caller.view() as view:
        folder = _folder_named(caller, view, name)
        others = view.project_map.others_joined(folder)
    if not others:
        raise BadInput(f"{folder} is a project of its own already")
    with leader_present(caller.store) as leader:
        leader.ask(SplitFolder(folder, others[0]))
    with caller.view() as view:
        rest = view.project_path(others[0])
    return SplitProject(get_project(caller, folder), get_project(caller, rest))


def _folder_named(caller: Caller, view: ReadView, name: str) -> str:
    """Return the folder that exists at a path, or else the one known folder that has this path or name."""
    if not name.strip():
        raise BadInput("a project's path is empty")
    path, known = os.path.abspath(os.path.join(caller.directory, expanded("project", name))), known_folders(view)
    # A folder that is gone stands for itself, and neither for the repository around it nor for a link in its place.
    if folder := next((spelling for spelling in (path, real_path(path)) if spelling in known), None):
        return folder
    if os.path.isdir(path):
        return project_of(path)
    if len(named := folders_named(view, name)) > 1:
        raise BadInput(f"several folders are called {name[:200]!r}: {listed(named)}")
    if not named:
        raise UnknownProject(unknown_project(view, name, takes_all=False))
    return named[0]
