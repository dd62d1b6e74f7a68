"""Works out what a Write or Edit did to a file's text, as far as the transcript tells."""

from typing import Literal, NamedTuple

from indexer.claude_memory.parser import with_plain_newlines
from indexer.transcripts.events import FileCall, JsonObject

Extent = Literal["whole", "lines", "fragments"]
"""How much of the file a change shows: all of it, whole lines around each edit, or only the replaced strings."""


class TextChange(NamedTuple):
    before: str | None
    """None if the transcript does not tell what a Write replaced."""
    after: str
    extent: Extent
    text_in_call: str
    """The text in the call itself, which the session therefore knew."""


def change_of(call: FileCall) -> TextChange:
    """Return the text before and after a Write, Edit or MultiEdit."""
    # The client leaves out `originalFile` for a large file, and the whole result for a subagent.
    result = call.result if isinstance(call.result, dict) else {}
    original = result.get("originalFile", result.get("originalFileContents"))
    before = None if original is None else with_plain_newlines(original)
    hunks = result.get("structuredPatch") or []
    if call.tool == "Write":
        # The result has what the client added to the front matter, and what the user changed when asked.
        after = with_plain_newlines(result.get("content") or call.arguments["content"])
        if before is None and (hunks or result.get("type") == "create"):
            before = _revert_patch(after, hunks) if hunks else ""
        return TextChange(before, after, "whole", f"{after}\n{call.arguments['content']}")
    edits = [_Replacement.of(edit, result) for edit in call.arguments.get("edits") or [call.arguments]]
    old, new = "\n\n".join(edit.old for edit in edits), "\n\n".join(edit.new for edit in edits)
    text_in_call = f"{old}\n{new}"
    if before is not None and (edited := _apply_edits(before, edits)) is not None:
        return TextChange(before, edited, "whole", text_in_call)
    if hunks:
        old, new = ("\n\n".join("\n".join(_hunk_lines(hunk, sign)) for hunk in hunks) for sign in "-+")
    return TextChange(old, new, "lines" if hunks else "fragments", text_in_call)


class _Replacement(NamedTuple):
    old: str
    new: str
    replace_all: bool

    @classmethod
    def of(cls, arguments: JsonObject, result: JsonObject) -> "_Replacement":
        old = result.get("oldString") or arguments["old_string"]
        new = result.get("newString") or arguments["new_string"]
        return cls(with_plain_newlines(old), with_plain_newlines(new), bool(arguments.get("replace_all")))


def _apply_edits(text: str, edits: list[_Replacement]) -> str | None:
    """Return the text after these edits, or None if one of them does not match it."""
    for old, new, replace_all in edits:
        if old not in text:
            return None
        # The client deletes a line together with its newline.
        removed = f"{old}\n" if not new and not old.endswith("\n") and f"{old}\n" in text else old
        text = text.replace(removed, new, -1 if replace_all else 1) if old else new
    return text


def _revert_patch(after: str, hunks: list[JsonObject]) -> str:
    lines = after.split("\n")
    for hunk in reversed(hunks):
        start = max(hunk["newStart"] - 1, 0)
        lines[start : start + hunk["newLines"]] = _hunk_lines(hunk, "-")
    return "\n".join(lines)


def _hunk_lines(hunk: JsonObject, sign: str) -> list[str]:
    """Return the lines of a diff hunk as they were before it (`-`) or are after it (`+`)."""
    return [line[1:] for line in hunk["lines"] if line[:1] in (sign, " ")]
