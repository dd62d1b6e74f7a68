"""Finds the git branch that is checked out in a folder, without starting git."""

import os
from pathlib import Path

_BRANCH = "ref: refs/heads/"
# A repository that keeps its references in a reftable has this in place of a branch.
_PLACEHOLDER = ".invalid"


def current_branch(directory: str) -> str | None:
    """Return the branch, or None outside a repository, on a detached HEAD, and if HEAD cannot be read."""
    try:
        start = Path(os.path.realpath(directory))
        git_dir = next(marker for folder in (start, *start.parents) if os.path.exists(marker := folder / ".git"))
        if git_dir.is_file():
            git_dir = git_dir.parent / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
        head = (git_dir / "HEAD").read_text(encoding="utf-8").strip()
    except (StopIteration, OSError, ValueError):
        return None
    branch = head.removeprefix(_BRANCH)
    return branch if head.startswith(_BRANCH) and branch != _PLACEHOLDER else None
