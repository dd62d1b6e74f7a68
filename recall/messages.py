"""Joins the turns of a page of a session into whole messages."""

import re
from dataclasses import dataclass, field
from typing import Any

Turn = dict[str, Any]

_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)
# A chunk that is followed by another has 750 characters or more, less the white space that was stripped from it.
_SHORTEST_UNNUMBERED_CHUNK = 500


@dataclass
class Passage:
    """Consecutive chunks of one message, with nothing missing between them."""

    text: str = ""
    starts: dict[str, int] = field(default_factory=dict)
    """Where each chunk begins in the text, by its id."""
    missing_before: int = 0
    """How many chunks directly before it are not among the turns."""


@dataclass
class Message:
    id: str
    kind: str
    occurred_at: str
    subagent: str
    failed: bool
    passages: list[Passage]
    missing_after: int


def join(turns: list[Turn]) -> list[Message]:
    """Returns the messages that these consecutive turns make up."""
    groups: list[list[Turn]] = []
    for turn in turns:
        if groups and continues(groups[-1][-1], turn):
            groups[-1].append(turn)
        else:
            groups.append([turn])
    return [_message(group) for group in groups]


def continues(earlier: Turn, turn: Turn) -> bool:
    """Returns whether a turn is a later chunk of the same message as the turn before it."""
    if any(earlier.get(name) != turn.get(name) for name in ("kind", "occurred_at", "subagent", "chunks")):
        return False
    if "chunk" in turn:
        return bool(earlier["chunk"] < turn["chunk"])
    # Format 1 stored chunks stripped and without numbers. They stay so if their transcript is gone.
    text = earlier["content"]
    return turn["kind"] != "action" and len(text) >= _SHORTEST_UNNUMBERED_CHUNK and text == text.strip()


def _message(turns: list[Turn]) -> Message:
    first, last = turns[0], turns[-1]
    runs: list[tuple[int, list[Turn]]] = []
    expected = 0
    for turn in turns:
        missing = turn.get("chunk", expected) - expected
        if missing or not runs:
            runs.append((missing, []))
        runs[-1][1].append(turn)
        expected += missing + 1
    return Message(
        id=first["id"],
        kind=first["kind"],
        occurred_at=first["occurred_at"],
        subagent=first.get("subagent", ""),
        failed="failed" in first,
        passages=[_passage(run, missing) for missing, run in runs],
        missing_after=last.get("chunks", expected) - expected,
    )


def _passage(turns: list[Turn], missing_before: int) -> Passage:
    pieces: list[str] = []
    starts: dict[str, int] = {}
    length = fences = 0
    for turn in turns:
        text = turn["content"]
        border = _guessed_border(pieces[-1], text, in_code=fences % 2 == 1) if pieces and "chunk" not in turn else ""
        starts[turn["id"]] = length + len(border)
        pieces += [border, text]
        length += len(border) + len(text)
        fences += len(_FENCE.findall(text))
    return Passage("".join(pieces), starts, missing_before)


def _guessed_border(before: str, after: str, *, in_code: bool) -> str:
    in_table = before.endswith("|") and after.startswith("|")
    return "\n" if in_code or in_table else "\n\n"
