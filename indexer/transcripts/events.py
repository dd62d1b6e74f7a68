"""The interface between a client's transcript format and everything else."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from logs.memory import Kind

Record = dict[str, Any]


class Where(NamedTuple):
    session_id: str
    thread: str
    cwd: str
    branch: str | None
    timestamp: str


class Said(NamedTuple):
    """A message. `key` must be the same in every copy of it, and differ for every other message."""

    where: Where
    key: str
    kind: Kind
    text: str


class Ran(NamedTuple):
    where: Where
    key: str
    command: str
    output: str
    failed: bool
    purpose: str = ""


class Edited(NamedTuple):
    where: Where
    key: str
    path: str
    new_text: str
    verb: str = "Edited"


class Looked(NamedTuple):
    where: Where
    path: str


class Titled(NamedTuple):
    where: Where
    title: str
    chosen_by_user: bool


class Saved(NamedTuple):
    """The session called `episodic_create`. `key` is the call's id or the note's."""

    where: Where
    key: str


class FileCall(NamedTuple):
    """A successful Read, Write or Edit, whole and not yet redacted, for features that follow a file.

    What the client showed of its own accord counts as a Read. `tool` can also be `GLANCE` or `UNRECORDED_LOAD`.
    """

    where: Where
    key: str
    tool: str
    path: str
    arguments: Record
    result: Any
    """The client's own record of the call. A subagent's transcript has none."""
    shown: str = ""
    """The file's text as far as it reached the model, without line numbers."""
    is_copy: bool = False
    """Whether this is known to be history that a fork took over."""


GLANCE = "glance"
"""A command or search that may have shown any part of some Markdown file. `path` is its whole text."""
UNRECORDED_LOAD = "unrecorded load"
"""A context began in a client that does not record which instruction files it loaded."""


class Skipped(NamedTuple):
    reason: str


Event = Said | Ran | Edited | Looked | Titled | Saved | FileCall | Skipped

BOOKKEEPING = Skipped("bookkeeping")
INJECTED = Skipped("injected by the client")
TOOL_OUTPUT = Skipped("tool output")
EMPTY = Skipped("empty")


class Context:
    """What an extractor carries from line to line. `state` is stored with the offset: keep text out of it."""

    _OPEN_CALLS = 200

    def __init__(self, path: Path, state: dict[str, Any], records_at: Callable[[int], list[Record]]) -> None:
        self.path = path
        self.state = state
        self.offset = 0
        self.labels: dict[str, str] = {}
        """Text that holds for later lines too: `cwd`, `launched_in` and `branch`. Set it with `set_label`."""
        self._records_at = records_at
        self._in_memory: dict[str, Record] = {}

    @property
    def label_offsets(self) -> dict[str, int]:
        """For each label, the line that set it."""
        offsets: dict[str, int] = self.state.setdefault("labels", {})
        return offsets

    def set_label(self, name: str, value: str) -> None:
        """Set a label from the current line. That line alone must give the same value when it is read again."""
        if self.labels.get(name) != value:
            self.labels[name], self.label_offsets[name] = value, self.offset
            if name == "cwd" and "launched_in" not in self.labels:
                self.set_label("launched_in", value)

    def await_result(self, call_id: str, record: Record, offset: int | None = None) -> None:
        calls = self.state.setdefault("calls", {})
        calls[call_id] = self.offset if offset is None else offset
        self._in_memory[call_id] = record
        if len(calls) > self._OPEN_CALLS:
            del calls[next(iter(calls))]

    def take_call(self, call_id: str) -> tuple[int, list[Record]]:
        """The offset and records of the line that made a call, read again if an earlier slice passed it."""
        if (offset := self.state.get("calls", {}).pop(call_id, None)) is None:
            return 0, []
        record = self._in_memory.pop(call_id, None)
        return offset, [record] if record else self._records_at(offset)


class Source(Protocol):
    client: str
    version: int
    """Raise it when `events` finds more than before: every transcript is then read again."""

    def root(self) -> Path:
        """The folder, by this process's environment, below which every `.jsonl` file is a transcript."""

    def is_secondary(self, path: Path, head: list[Record]) -> bool:
        """Whether this is a subagent or a fork. They are read last, so that originals own shared history."""

    def events(self, record: Record, context: Context) -> Iterator[Event]:
        """What one line holds. A line of the wrong shape may raise; it is counted and passed over."""


def text_of(content: Any) -> str:
    """The text of a string, or of a list of content blocks."""
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in content or () if isinstance(block.get("text"), str))


def between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def without_elements(text: str, tags: tuple[str, ...]) -> str:
    """Drop each closed `<tag>…</tag>`. A tag that is only mentioned stays."""
    for tag in tags if "</" in text else ():
        kept, start, closing = [], 0, f"</{tag}>"
        while (opened := text.find(f"<{tag}>", start)) >= 0 and (closed := text.find(closing, opened)) >= 0:
            kept.append(text[start:opened])
            start = closed + len(closing)
        text = "".join(kept) + text[start:]
    return text
