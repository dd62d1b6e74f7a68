"""Builds the text that is stored for a command or an edit."""

import os
import re

from indexer.transcripts.events import Acted, Edited, Ran
from indexer.transcripts.own_output import own_command
from logs.privacy.redaction import Redactor, without_blocks
from logs.spelling import is_within, local_form

_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
READING_COMMAND = re.compile(
    r"\s*(?:cd \S+ && )?(?:cat|sed -n|nl|head|tail|less|ls|tree|find|fd|rg|grep|wc|pwd|env|printenv|awk|jq"
    r"|git (?:--no-pager )?(?:diff|show|log|status|grep|blame|ls-files|branch))\b"
)
_PUBLISHES = re.compile(r"commit|cherry-pick|revert|[pm]r create")
_PUBLISHED = re.compile(
    r"^(?:\[[^\[\]\n]{1,200} [0-9a-f]{7,40}\] .*|https?://\S{1,200}/(?:pull|merge_requests)/\d{1,9}\r?$)", re.MULTILINE
)
_MOST_PUBLISHED = 10


def trimmed(text: str) -> str:
    """Return text without the blank lines around it, but with the indentation of its first line."""
    first_word = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first_word) + 1 :].rstrip()


def of_command(ran: Ran, redactor: Redactor) -> str:
    if own := own_command(ran.command):
        output = ran.output if ran.failed and own.is_failure_safe else ""
        ran = ran._replace(command=own.text, output=output, failed=bool(output), purpose="")
    lines = [f"$ {_excerpt(ran.command, redactor, 600, 0)}"]
    if ran.purpose:
        lines.append(f"# {_excerpt(ran.purpose, redactor, 200, 0)}")
    if ran.refused:
        lines.append("Refused by the user.")
    elif ran.failed:
        lines.append(f"Failed: {_excerpt(ran.output, redactor, 500, 500)}")
    elif not READING_COMMAND.match(ran.command):
        lines.append(_excerpt(ran.output, redactor, 100, 200))
    text = "\n".join(lines).strip()
    if ran.output and _PUBLISHES.search(ran.command):
        # Hooks and pushes print so much that the new commit or pull request is rarely at either end of the output.
        found = _PUBLISHED.findall(_ESCAPES.sub("", without_blocks(ran.output)))[:_MOST_PUBLISHED]
        missing = [line for line in (redactor.text(line)[:200].strip() for line in found) if line not in text]
        return "\n".join([text, *missing])
    return text


def of_action(acted: Acted, redactor: Redactor) -> str:
    text = _excerpt(acted.text, redactor, 1500, 0)
    return f"{text}\nRefused by the user." if acted.refused else f"{text}\nFailed." if acted.failed else text


def of_edit(edited: Edited, redactor: Redactor) -> str:
    path, folder = local_form(edited.path), local_form(edited.where.cwd).rstrip(os.sep)
    is_inside = edited.where.cwd and is_within(os.path.dirname(path), folder)
    # With forward slashes on every system, so that one filter finds a file in everybody's history.
    path = redactor.text(path[len(folder) + 1 :].replace(os.sep, "/") if is_inside else path)
    verb = "Refused by the user: a change to" if edited.refused else edited.verb
    return f"{verb} {path}\n{_excerpt(edited.new_text, redactor, 500, 0)}".strip()


def _excerpt(text: str, redactor: Redactor, head: int, tail: int) -> str:
    """Return the start and end of a text, redacted.

    Whole lines are redacted before the cut, so that no secret is cut in two.
    """
    text = without_blocks(text).strip()
    head_end = text.find("\n", head + 200)
    tail_start = text.rfind("\n", 0, max(len(text) - tail - 200, 0)) if tail else len(text)
    if 0 <= head_end < tail_start:
        text = f"{text[:head_end]}{text[tail_start:]}"
    text = redactor.text(_ESCAPES.sub("", text))
    if len(text) <= head + tail:
        return text
    return f"{text[:head].rstrip()}\n…\n{text[len(text) - tail :].lstrip()}".rstrip()
