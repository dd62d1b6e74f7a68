"""Builds the text that is stored for a command or an edit."""

import os
import re

from indexer.transcripts.events import Edited, Ran
from indexer.transcripts.own_output import command_without_arguments
from logs.privacy.redaction import Redactor, without_blocks

_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
READING_COMMAND = re.compile(
    r"\s*(?:cd \S+ && )?(?:cat|sed -n|nl|head|tail|less|ls|tree|find|fd|rg|grep|wc|pwd|env|printenv|awk|jq"
    r"|git (?:--no-pager )?(?:diff|show|log|status|grep|blame|ls-files|branch))\b"
)


def trimmed(text: str) -> str:
    """Return text without the blank lines around it, but with the indentation of its first line."""
    first_word = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first_word) + 1 :].rstrip()


def of_command(ran: Ran, redactor: Redactor) -> str:
    if own := command_without_arguments(ran.command):
        return f"$ {own}"
    lines = [f"$ {_excerpt(ran.command, redactor, 600, 0)}"]
    if ran.purpose:
        lines.append(f"# {_excerpt(ran.purpose, redactor, 200, 0)}")
    if ran.refused:
        lines.append("Refused by the user.")
    elif ran.failed:
        lines.append(f"Failed: {_excerpt(ran.output, redactor, 500, 500)}")
    elif not READING_COMMAND.match(ran.command):
        lines.append(_excerpt(ran.output, redactor, 100, 200))
    return "\n".join(lines).strip()


def of_edit(edited: Edited, redactor: Redactor) -> str:
    inside = edited.where.cwd.rstrip(os.sep) + os.sep
    path = redactor.text(edited.path.removeprefix(inside) if edited.where.cwd else edited.path)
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
