"""The ways in which a file's text reaches a Claude Code session, each as a `FileCall`."""

import re
from collections.abc import Iterator

from indexer.transcripts.events import POSSIBLE_READ, UNRECORDED_LOAD, FileCall, JsonObject, ReadingContext, Where

ATTACHMENTS = ("instructions", "file", "edited_text_file", "nested_memory", "relevant_memories")

# The first version known to write an `instructions` attachment. 2.1.199 does not.
_RECORDS_LOADS = (2, 1, 358)
_LINE_NUMBER = re.compile(r"^ {0,9}\d{1,9}[\t→]", re.MULTILINE)
_CUT_SHORT = "\n> WARNING: "


def answered(
    call: JsonObject, path: str, output: str, record: JsonObject, where: Where, key: str, context: ReadingContext
) -> FileCall:
    result = record.get("toolUseResult")
    if result is None and output.startswith("File created successfully"):
        result = {"type": "create"}
    is_copy = "forkedFrom" in record or where.timestamp < context.state.get("opened", "")
    shown = _LINE_NUMBER.sub("", output) if path.endswith(".md") else ""
    return FileCall(where, key, call["name"], path, call.get("input") or {}, result, shown, is_copy)


def attached(attachment: JsonObject, where: Where, key: str) -> Iterator[FileCall]:
    kind = attachment["type"]
    if kind == "edited_text_file":
        shown = _LINE_NUMBER.sub("", attachment.get("snippet") or "")
        yield FileCall(where, key, "Read", attachment["filename"], {"limit": True}, None, shown)
    elif kind == "file":
        yield FileCall(where, key, "Read", attachment["filename"], {"limit": True}, attachment["content"])
    else:
        files = [attachment["content"]] if kind == "nested_memory" else attachment.get("files")
        for file in files or attachment.get("memories") or ():
            shown = file.get("content") or ""
            arguments = {"limit": kind != "instructions" or _CUT_SHORT in shown}
            yield FileCall(where, key, "Read", file["path"], arguments, {"type": file.get("type")}, shown)


def possible_read(where: Where, key: str, text: object) -> Iterator[FileCall]:
    if isinstance(text, str) and (".md" in text or "memory" in text or where.cwd.endswith("memory")):
        yield FileCall(where, key, POSSIBLE_READ, text, {}, None)


def note_opening(record: JsonObject, context: ReadingContext) -> None:
    """Note when the session began, so that history that a fork copied can be told from its own.

    A fork queues its first prompt ahead of the history that it copied, but with a later time.
    """
    if record.get("type") == "queue-operation" and "timestamp" not in context.state:
        context.state.setdefault("opened", str(record.get("timestamp") or ""))


def unrecorded_load(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[FileCall]:
    if "begun" not in context.state or record.get("isCompactSummary"):
        context.state["begun"] = True
        version = tuple(map(int, re.findall(r"\d{1,9}", str(record.get("version")))))
        if version and version < _RECORDS_LOADS:
            yield FileCall(where, f"load {where.timestamp}", UNRECORDED_LOAD, "", {}, None)
