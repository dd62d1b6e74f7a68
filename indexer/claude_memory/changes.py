"""What a Write or Edit did to a file's text, as far as the transcript tells."""

from typing import Literal, NamedTuple

from indexer.claude_memory.parser import with_plain_newlines
from indexer.transcripts.events import FileCall, Record

Extent = Literal["whole", "lines", "fragments"]


class Change(NamedTuple):
    before: str | None
    after: str
    extent: Extent
    typed: str
    """The text in the call itself, which the session therefore knew."""


def change_of(call: FileCall) -> Change:
    # The client leaves out `originalFile` for a large file, and the whole result for a subagent.
    result = call.result if isinstance(call.result, dict) else {}
    original = result.get("originalFile", result.get("originalFileContents"))
    before = None if original is None else with_plain_newlines(original)
    hunks = result.get("structuredPatch") or []
    if call.tool == "Write":
        # The result has what the client added to the front matter, and what the user changed when asked.
        after = with_plain_newlines(result.get("content") or call.arguments["content"])
        if before is None and (hunks or result.get("type") == "create"):
            before = _undone(after, hunks) if hunks else ""
        return Change(before, after, "whole", f"{after}\n{call.arguments['content']}")
    edits = [_Edit.of(edit, result) for edit in call.arguments.get("edits") or [call.arguments]]
    old, new = "\n\n".join(edit.old for edit in edits), "\n\n".join(edit.new for edit in edits)
    typed = f"{old}\n{new}"
    if before is not None and (edited := _edited(before, edits)) is not None:
        return Change(before, edited, "whole", typed)
    if hunks:
        old, new = ("\n\n".join("\n".join(_side(hunk, sign)) for hunk in hunks) for sign in "-+")
    return Change(old, new, "lines" if hunks else "fragments", typed)


class _Edit(NamedTuple):
    old: str
    new: str
    everywhere: bool

    @classmethod
    def of(cls, arguments: Record, result: Record) -> "_Edit":
        old, new = (
            result.get("oldString") or arguments["old_string"],
            result.get("newString") or arguments["new_string"],
        )
        return cls(with_plain_newlines(old), with_plain_newlines(new), bool(arguments.get("replace_all")))


def _edited(text: str, edits: list[_Edit]) -> str | None:
    for old, new, everywhere in edits:
        if old not in text:
            return None
        # The client deletes a line together with its newline.
        taken = f"{old}\n" if not new and not old.endswith("\n") and f"{old}\n" in text else old
        text = text.replace(taken, new, -1 if everywhere else 1) if old else new
    return text


def _undone(after: str, hunks: list[Record]) -> str:
    lines = after.split("\n")
    for hunk in reversed(hunks):
        start = max(hunk["newStart"] - 1, 0)
        lines[start : start + hunk["newLines"]] = _side(hunk, "-")
    return "\n".join(lines)


def _side(hunk: Record, sign: str) -> list[str]:
    return [line[1:] for line in hunk["lines"] if line[:1] in (sign, " ")]
