"""Reads commits, pull requests and to-do items from the stored text of one turn."""

import re
from typing import Literal, NamedTuple

Role = Literal["edit", "commit", "pull request", "to do"]

TO_DO_HEADING = "To do\n"

_HASH = r"[0-9a-f]{7,40}"
_GIT_COMMIT = re.compile(r"(?:^\$ |[;&|(] *|\n *)git(?: -[cC] \S+)* commit(?![\w-])([^\n]*)(?:\n *([^\n]*))?")
_MESSAGE = re.compile(r" (?:-[a-z]*m|--message)[ =]*(?:\"([^\"\n]+)|'([^'\n]+)|([^\s\"';&|]+))")
# Git prints `[main 1a2b3c4] Subject`, and translates the words that it may add to the branch.
_GIT_REPORT = re.compile(rf"^(?:Failed: )?\[[^\[\]\n]{{1,200}} ({_HASH})\] ?([^\n]*)", re.MULTILINE)
_MAKES_SCRATCH_REPOSITORY = re.compile(r"(?:mktemp|/tmp/)(?s:.*)\bgit (?:-C \S+ )?(?:init|clone)\b")
_MAKES_COMMITS = re.compile(r"\b(?:commit|cherry-pick|revert)\b")
# The rest of the line, and the list or line after it if the line ends with a colon.
_ANNOUNCEMENT = re.compile(
    r"(?:(?:^[-*# ]*|[.:—] \**)(?:Committed\b|Pushed (?:as|commit)\b|(?:New c|C)ommit(?:s?\**:| is ))"
    r"|\b(?:I|I['’]ve|and|fix|—) committed\b)[^\n]*"
    r"(?:(?<=:)\n+(?:(?:(?:[-*]|\d+\.) [^\n]*\n?)+|[^\n]*))?",
    re.MULTILINE,
)
# The commit that another was made on is not a new one.
_QUOTED_HASH = re.compile(rf"(?<!from )(?<! of )(?<! on )(?<!was )`({_HASH})(?:(?:` `| )([^`\n]+))?`")
_OPENS_PULL_REQUEST = re.compile(r"\b(?:gh pr|glab mr) create\b")
_PULL_REQUEST_URL = re.compile(r"https?://[\w.:/~-]{1,200}/(?:pull|pulls|merge_requests|pull-requests)/\d{1,9}\b")
_SAYS_OPENED = re.compile(
    r"^[^\n]{0,120}\b(?:(?:opened|created) (?:\w+ ){0,3}(?:PR|MR|pull request|merge request)"
    r"|(?:PR|MR|pull request|merge request)(?: #\d+)? (?:is )?(?:opened|created|up))\b\s*[^\n]*\s*[^\n]*",
    re.IGNORECASE | re.MULTILINE,
)
_TO_DO_ITEM = re.compile(r"^- \[([ x])\] (?:#(\S+) ?)?(.*)", re.MULTILINE)


class Commit(NamedTuple):
    """Either part is empty if the turn does not give it."""

    hash: str
    subject: str


class ToDoItem(NamedTuple):
    number: str
    """Empty for an item of a list that is given whole each time. A numbered item is changed by itself."""
    text: str
    is_done: bool


def roles_of(kind: str, content: str, *, has_files: bool, failed: bool) -> list[Role]:
    if has_files:
        return ["edit"]
    if to_do_items(kind, content):
        return ["to do"]
    roles: list[Role] = []
    if commits_in(kind, content, failed=failed):
        roles.append("commit")
    if pull_requests_in(kind, content):
        roles.append("pull request")
    return roles


def commits_in(kind: str, content: str, *, failed: bool) -> list[Commit]:
    """Return the commits that a command made, or that a reply says were made."""
    if kind == "reply" and "ommit" in content:
        announced = "\n".join(_ANNOUNCEMENT.findall(content))
        return [Commit(*found) for found in _QUOTED_HASH.findall(announced)]
    if kind != "action" or not content.startswith("$ ") or "git" not in content:
        return []
    if _MAKES_SCRATCH_REPOSITORY.search(content):
        return []
    # A command can commit and then fail, as when its push is refused.
    if reported := _GIT_REPORT.findall(content):
        return [Commit(*found) for found in reported] if _MAKES_COMMITS.search(content) else []
    if failed or " commit" not in content or "nothing to commit" in content:
        return []
    subjects = (_subject(*found) for found in _GIT_COMMIT.findall(content) if "--dry-run" not in found[0])
    return [Commit("", subject) for subject in subjects if subject]


def pull_requests_in(kind: str, content: str) -> list[str]:
    """Return the addresses of the pull requests that a command opened, or that a reply says were opened."""
    if "/pull" not in content and "/merge_requests/" not in content:
        return []
    if kind == "action" and _OPENS_PULL_REQUEST.search(content):
        # The description may cite other pull requests, but the output has the new one on a line of its own.
        return [line.strip() for line in content.splitlines() if _PULL_REQUEST_URL.fullmatch(line.strip())][-1:]
    if kind == "reply" and (said := _SAYS_OPENED.search(content)):
        return _PULL_REQUEST_URL.findall(said[0])[:1]
    return []


def to_do_items(kind: str, content: str) -> list[ToDoItem]:
    if kind != "action" or not content.startswith(TO_DO_HEADING):
        return []
    return [ToDoItem(number, text, mark == "x") for mark, number, text in _TO_DO_ITEM.findall(content)]


def _subject(arguments: str, next_line: str) -> str:
    """Return the first line of the message that a `git commit` was given, in its arguments or in a here-document."""
    if "<<" in arguments:
        return next_line
    return "".join(message.groups("")) if (message := _MESSAGE.search(arguments)) else ""
