"""Turns the response to one request of a VS Code chat into events."""

import ntpath
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from indexer.transcripts import actions
from indexer.transcripts.clients.editors import path_of
from indexer.transcripts.clients.vscode import tools
from indexer.transcripts.events import INJECTED, Abandoned, Edited, Event, JsonObject, Said, Where, unknown
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.source import BAD_SHAPE, SHAPE_ERRORS

_PROSE = {None, "markdownContent", "markdownVuln", "inlineReference"}
_DISPLAY_ONLY = {
    *("codeblockUri", "undoStop", "prepareToolInvocation", "mcpServersStarting", "progressMessage", "progressTask"),
    *("progressTaskSerialized", "confirmation", "command", "warning", "info", "treeData", "extensions", "hook"),
    *("elicitation", "elicitationSerialized", "multiDiffData", "pullRequest", "clearToPreviousToolInvocation"),
    *("workspaceEdit", "disabledClaudeHooks"),
}


def events(request: JsonObject, where: Where, key: str) -> Iterator[Event]:
    """Yield the events of a finished response. `key` is the request's."""
    parts = [part for part in request.get("response") or () if _kind(part) not in _DISPLAY_ONLY]
    outputs = tools.outputs_by_command(_metadata(request))
    for number, (is_prose, run) in enumerate(groupby(parts, key=lambda part: _kind(part) in _PROSE)):
        pieces = list(run)
        for place, part in enumerate(pieces[:1] if is_prose else pieces):
            part_key = f"{key} {number} {place}"
            try:
                yield from _prose(pieces, where, part_key) if is_prose else _part(part, where, part_key, outputs)
            except SHAPE_ERRORS:
                yield BAD_SHAPE
    if summary := (_metadata(request).get("summary") or {}).get("text"):
        yield Said(where, key, "summary", summary)


def _kind(part: Any) -> Any:
    return part.get("kind") if isinstance(part, dict) else None


def _metadata(request: JsonObject) -> JsonObject:
    return (request.get("result") or {}).get("metadata") or {}


def _prose(parts: list[JsonObject], where: Where, key: str) -> Iterator[Event]:
    """Yield one reply for parts that follow each other. A link to a file is a part, even in mid-sentence."""
    pieces = [_link(part) if "inlineReference" in part else part.get("content", part)["value"] for part in parts]
    # An edit is shown inside a code block, whose fences are parts of their own.
    if text := trimmed("".join(piece for piece in pieces if not _is_bare_fence(piece))):
        yield Said(where, key, "reply", text)


def _is_bare_fence(text: str) -> bool:
    return text.startswith("\n```") and text.endswith("\n") and not text.strip("\n`")


def _link(part: JsonObject) -> str:
    target = part["inlineReference"]
    return f"`{part.get('name') or target.get('name') or ntpath.basename(path_of(target.get('uri', target)))}`"


def _part(part: JsonObject, where: Where, key: str, outputs: dict[str, list[str]]) -> Iterator[Event]:
    kind = part["kind"]
    if kind == "thinking":
        thought = part.get("value") or ""
        yield Said(where, key, "thinking", thought if isinstance(thought, str) else "".join(thought))
    elif kind in ("textEditGroup", "notebookEditGroup"):
        texts = [edit.get("text", "").strip("\n") for group in part["edits"] for edit in group]
        yield Edited(where, key, path_of(part["uri"]), "\n".join(filter(None, texts)))
    elif kind == "toolInvocationSerialized":
        yield from tools.events(part, where, key, outputs)
    elif kind == "questionCarousel":
        # When the agent runs unattended, the editor answers for the user.
        yield INJECTED if part.get("autoReply") else Said(where, key, "prompt", "\n".join(filter(None, _answers(part))))
    elif kind == "planReview":
        yield from _plan_review(part, where, key)
    else:
        yield unknown(f"response/{kind}")


def _answers(carousel: JsonObject) -> Iterator[str]:
    """Yield each question that the user answered, with the options that they chose and what they typed."""
    for question in carousel["questions"]:
        given = (carousel.get("data") or {}).get(question["id"]) or {}
        if isinstance(given, str):
            given = {"freeformValue": given}
        labels = {option["value"]: option["label"] for option in question.get("options") or ()}
        values = given.get("selectedValues") or [given.get("selectedValue")]
        chosen = filter(None, [*(labels.get(value, value) for value in values), given.get("freeformValue")])
        asked = question.get("message") or question["title"]
        yield actions.answer_to(asked if isinstance(asked, str) else asked["value"], list(chosen))


def _plan_review(review: JsonObject, where: Where, key: str) -> Iterator[Event]:
    """Yield a plan that was put to the user, and their comment on it."""
    verdict = review.get("data") or {}
    yield Said(where, key, "reply", review["content"], "plan")
    if verdict.get("rejected"):
        yield Abandoned(where, [key], kinds=("reply",))
    yield Said(where, key, "prompt", trimmed(verdict.get("feedback") or ""))
