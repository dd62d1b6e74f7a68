"""Decides which project a folder belongs to: its git repository's main root, or else the folder itself."""

import os
from pathlib import Path

from logs.spelling import as_on_disk, local_form

_CLAUDE_WORKTREES = f"{os.sep}.claude{os.sep}worktrees{os.sep}"


def project_of(directory: str) -> str:
    # Claude Code deletes its worktrees, after which only the path tells whose they were.
    start = Path(as_on_disk(local_form(directory).partition(_CLAUDE_WORKTREES)[0].replace("\0", "")))
    for folder in (start, *start.parents):
        marker = folder / ".git"
        if os.path.isdir(marker):
            return _printable(folder)
        if os.path.isfile(marker):
            return _printable(_main_root(marker))
    return _printable(start)


def real_path(directory: str) -> str:
    """Return a directory without links, spelled as a project is."""
    return _printable(Path(as_on_disk(directory.replace("\0", ""))))


def current_directory() -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()


def _main_root(marker: Path) -> Path:
    """Follow a worktree's `.git` file. A submodule has one too, but is a project of its own."""
    try:
        git_dir = marker.parent / local_form(os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip())
        common = Path(as_on_disk(str(git_dir / os.fsdecode((git_dir / "commondir").read_bytes()).strip())))
    except (OSError, ValueError):
        return marker.parent
    return common.parent if common.name == ".git" else common


def _printable(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
