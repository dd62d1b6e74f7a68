"""Finds the git checkout that a path lies in, its branch and the path within it, without starting git."""

import os
from pathlib import Path

_BRANCH = "ref: refs/heads/"
# A repository that keeps its references in a reftable has this in place of a branch.
_PLACEHOLDER = ".invalid"


def checkout_root(path: str) -> Path | None:
    """Return the top folder of the repository or worktree that an absolute path lies in, or None if there is none."""
    start = Path(path)
    return next((folder for folder in (start, *start.parents) if os.path.exists(folder / ".git")), None)


def current_branch(directory: str) -> str | None:
    """Return the branch, or None outside a repository, on a detached HEAD, and if HEAD cannot be read."""
    try:
        if (root := checkout_root(os.path.realpath(directory))) is None:
            return None
        git_dir = root / ".git"
        if git_dir.is_file():
            git_dir = root / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
        head = (git_dir / "HEAD").read_text(encoding="utf-8").strip()
    except (OSError, ValueError):
        return None
    branch = head.removeprefix(_BRANCH)
    return branch if head.startswith(_BRANCH) and branch != _PLACEHOLDER else None


def relative_path(path: str, project: str, cwd: str) -> str:
    """Return a path from the top of its session's project or worktree, if it lies in either."""
    is_subfolder = cwd.startswith(project + os.sep) and not cwd.startswith(project + os.sep + ".")
    # A worktree lies outside its project, or in a hidden folder of it.
    return path.removeprefix((project if is_subfolder else cwd) + os.sep).removeprefix(project + os.sep)
