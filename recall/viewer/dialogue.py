"""From a page of turns to what a reader expects: whole messages, and runs of actions folded together."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

_FENCE = re.compile(r"^ *(```|~~~)", re.MULTILINE)


@dataclass
class Message:
    ids: list[str]
    kind: str
    occurred_at: str
    subagent: str
    failed: bool
    content: str
    hit_line: int | None = None


def runs(turns: list[dict[str, Any]], hit: str | None) -> list[list[Message]]:
    """Consecutive messages of one kind and one thread."""
    return [list(run) for _, run in groupby(_messages(turns, hit), lambda message: (message.kind, message.subagent))]


def continues(earlier: dict[str, Any], turn: dict[str, Any]) -> bool:
    """Whether two turns are chunks of one long message."""
    is_alike = all(earlier.get(name) == turn.get(name) for name in ("kind", "occurred_at", "subagent"))
    return is_alike and turn["kind"] != "action"


def _messages(turns: list[dict[str, Any]], hit: str | None) -> list[Message]:
    messages: list[Message] = []
    for at, turn in enumerate(turns):
        # A chunk can end inside a code block or a table, so chunks are joined before they are rendered.
        if at and continues(turns[at - 1], turn):
            messages[-1].content += "" if "chunk" in turn else _border(messages[-1].content, turn["content"])
        else:
            messages.append(
                Message([], turn["kind"], turn["occurred_at"], turn.get("subagent", ""), "failed" in turn, "")
            )
        message = messages[-1]
        if turn["id"] == hit:
            message.hit_line = message.content.count("\n")
        message.ids.append(turn["id"])
        message.content += turn["content"]
    return messages


def _border(before: str, after: str) -> str:
    in_code = len(_FENCE.findall(before)) % 2
    return "\n" if in_code or (before.endswith("|") and after.startswith("|")) else "\n\n"
