"""Suggests which project a folder that is gone belonged to. Nothing is merged on such evidence without the user."""

import os
import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from msgspec import Struct

from logs.db import project_stats
from logs.db.mentions import canonical
from logs.project_identity import is_gone, without_suffix
from logs.shell import quote
from logs.view import ReadView
from recall.service.caller import Caller

_FILES_COMPARED = 30
_FEWEST_COMMON_FILES = 2
_MOST_ALTERNATIVES = 3
_WORKTREE_SUFFIX = re.compile(r"[-_.@ ].+")
_WORKTREES = re.compile(r"work-?trees?|workspaces", re.IGNORECASE)


class SuggestedMerge(Struct):
    old: str
    new: str
    reason: str

    @property
    def command(self) -> str:
        return f"local-recall projects merge {quote(self.old)} {quote(self.new)}"


class ProjectFacts(NamedTuple):
    path: str
    remote: str | None
    memories: int


class _Evidence(NamedTuple):
    weight: int
    reason: str


def suggest_merges(view: ReadView, projects: Sequence[ProjectFacts]) -> list[SuggestedMerge]:
    """Return the likeliest project for each one whose folders are all gone, or several if they are equally likely."""
    exists, files_of = cache(os.path.lexists), cache(lambda path: _relative_files(view, path))
    gone = {project.path for project in projects if is_gone(project.path)}

    def has_file(project: ProjectFacts, name: PurePath) -> bool:
        if project.path in gone:
            return name in files_of(project.path)
        return exists(os.path.join(project.path, name.parts[0])) and exists(os.path.join(project.path, name))

    suggestions = []
    for old in (project for project in projects if project.path in gone and project.memories):
        if view.project_map.row(old.path).is_split:
            continue
        files = list(files_of(old.path))[:_FILES_COMPARED]
        scored: list[tuple[tuple[object, ...], ProjectFacts, list[_Evidence]]] = []
        for new in (project for project in projects if project is not old):
            evidence = _evidence(old, new, sum(has_file(new, name) for name in files), len(files), new.path in gone)
            if weight := sum(item.weight for item in evidence):
                # A folder that exists is the better home. Of those that are gone, the busiest gathers the rest.
                scored.append(((0, *_standing(new)) if new.path in gone else (1, weight), new, evidence))
        best = max((score for score, _, _ in scored), default=None)
        suggestions += [
            SuggestedMerge(old.path, new.path, ", and ".join(item.reason for item in evidence))
            for score, new, evidence in scored
            if score == best
        ][:_MOST_ALTERNATIVES]
    return suggestions


def earlier_folders(caller: Caller, view: ReadView, project: str) -> list[SuggestedMerge]:
    """Return a few projects that are gone, and whose new folder may be this one, which has no history."""
    gone = [path for path in sorted(view.projects()) if is_gone(path) and not caller.why_left_out(path)]
    new = ProjectFacts(project, view.project_map.row(project).remote, 0)
    pairs = ([ProjectFacts(path, view.project_map.row(path).remote, 1), new] for path in gone)
    return list(islice((merge for pair in pairs for merge in suggest_merges(view, pair)), _MOST_ALTERNATIVES))


def _evidence(
    old: ProjectFacts, new: ProjectFacts, common_files: int, files: int, new_is_gone: bool
) -> list[_Evidence]:
    """Return the reasons to think that `old` belongs to `new`, which has so many of the files worked on in it."""
    old_path, new_path = PurePath(without_suffix(old.path)), PurePath(new.path)
    has_its_name = canonical(old_path.name) == canonical(new_path.name)
    has_its_files = common_files >= max(_FEWEST_COMMON_FILES, files / 2)
    if old.remote and new.remote:
        # Two remotes are two repositories, unless one repository has moved to a new owner.
        has_moved = has_its_files or old_path == new_path
        if not has_moved or canonical(PurePath(old.remote).name) != canonical(PurePath(new.remote).name):
            return []
    if not has_its_name and _is_like_a_worktree(old_path, new_path):
        found = [_Evidence(2, "the old path looks like that of one of its worktrees")]
    elif new_is_gone and _standing(new) < _standing(old):
        return []
    elif has_its_name:
        found = [_Evidence(3, "it has the same name")]
    elif not new.memories and old_path.parent == new_path.parent and not has_its_files:
        found = [_Evidence(1, "it is beside the old folder, and has no history of its own")]
    else:
        found = []
    if has_its_files:
        found.append(_Evidence(4, f"it has {common_files} of the {files} files that were last worked on there"))
    return found


def _standing(project: ProjectFacts) -> tuple[bool, int, int, str]:
    """Return a key that is greater for the one of two similar projects that should take in the other."""
    return bool(project.remote), project.memories, -len(project.path), project.path


def _is_like_a_worktree(old: PurePath, new: PurePath) -> bool:
    """Tell whether a path is like `shop-refunds` or `shop.worktrees/refunds` beside `shop`, or `worktrees/shop/x`."""
    if not new.name or new.name not in str(old):
        return False
    if old.is_relative_to(new.parent) and old != new.parent:
        first = old.relative_to(new.parent).parts[0]
        if first.startswith(new.name) and _WORKTREE_SUFFIX.fullmatch(first[len(new.name) :]):
            return True
    if old.is_relative_to(new):
        # A home folder has the worktrees of other projects below it, such as `.codex/worktrees/1a2b/shop`.
        may_be_repository = is_gone(str(new)) or os.path.exists(new / ".git")
        return may_be_repository and _WORKTREES.search(old.parent.name) is not None
    return new.name in old.parts and any(map(_WORKTREES.search, old.parts))


def _relative_files(view: ReadView, project: str) -> dict[PurePath, None]:
    """Return the files that a project's latest sessions worked on. Those at its top say little: all have a README."""
    found: dict[PurePath, None] = {}
    for folder in view.folders(project) or ():
        root = without_suffix(folder)
        paths = (PurePath(path) for path in project_stats.latest_files(view.db, folder))
        inside = (path.relative_to(root) for path in paths if path.is_relative_to(root))
        found.update(dict.fromkeys(path for path in inside if len(path.parts) > 1))
    return found
