"""The events that a client's transcript is read into, and what is carried from one line to the next."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from logs.memory import KINDS, Kind

JsonObject = dict[str, Any]

Role = Literal["interim", "report", "plan", "handoff", "recap"]
"""What sets a message apart from others of its kind. It is stored as a flag in the memory's `details`.

These are narration between tool calls, a subagent's report, a proposed plan, a plan that opens a new session, and a
summary that was written for the user and not for the model.
"""


class Where(NamedTuple):
    """The session, folder and time of an event.

    `thread` is empty for the main conversation, and names a subagent otherwise.
    """

    session_id: str
    thread: str
    cwd: str
    branch: str | None
    timestamp: str
    """In ISO 8601. If it is anything else, the time at which the file was last changed is used."""
    parent: str = ""
    """If a subagent has a session of its own, the session that started it. Its turns are also a thread of that one."""


class Said(NamedTuple):
    """A message.

    `key` must be the same in every copy of it, and differ for every other message of this client, in any session.
    """

    where: Where
    key: str
    kind: Kind
    text: str
    role: Role | None = None
    shared_key: str = ""
    """The key of another record of the same message. It takes the place of `key`, unless that is already stored."""
    offset: int | None = None
    """The offset of its own line, if only a later line showed that it counts."""
    supplement: str = ""
    """More of its text, which an earlier version of the source left out. A message stored without it gains a turn."""


class Ran(NamedTuple):
    """A shell command and its output. `key` is as for `Said`."""

    where: Where
    key: str
    command: str
    output: str
    failed: bool
    purpose: str = ""
    refused: bool = False
    """Whether the user refused to let it run. It is then stored as abandoned."""
    shared_key: str = ""


class Edited(NamedTuple):
    """A change to a file. `key` is as for `Said`."""

    where: Where
    key: str
    path: str
    new_text: str
    verb: str = "Edited"
    refused: bool = False
    """Whether the user refused the change. It is then stored as abandoned, and the file does not count as changed."""
    shared_key: str = ""


class Acted(NamedTuple):
    """Any other action, such as fetching a page. `actions.py` words these. The keys are as for `Said`."""

    where: Where
    key: str
    text: str
    failed: bool = False
    refused: bool = False
    shared_key: str = ""


class Abandoned(NamedTuple):
    """Turns of `where`'s session were rewound, undone or refused. It acts on the turns that were yielded before it.

    Name the turns in any of the three ways.
    """

    where: Where
    keys: Sequence[str] = ()
    """The keys of their events."""
    positions: range = range(0)
    """Their offsets, as the reader counts them. Only `where`'s thread is affected."""
    between: tuple[str, str] | None = None
    """Two times in ISO 8601, strictly between which they were said. Only `where`'s thread is affected."""
    abandoned: bool = True
    """False takes the mark back, as when an undo is undone."""
    said_before: str = ""
    """A time in ISO 8601. If it is given, `positions` names only the turns that were said before it."""
    kinds: tuple[Kind, ...] = KINDS
    """The kinds of memory that `keys` stand for. A refused call can share its key with the user's reason."""
    in_every_thread: bool = False
    """Whether `between` affects the other threads too."""


class Looked(NamedTuple):
    """A file was read. Only its path is kept, in the session's list of files."""

    where: Where
    path: str


class Titled(NamedTuple):
    """The session was given a title."""

    where: Where
    title: str
    chosen_by_user: bool


class SavedNote(NamedTuple):
    """The session called `episodic_create`, as `own_output.is_save` tells. `key` is the call's id or the note's."""

    where: Where
    key: str


class FileCall(NamedTuple):
    """A successful Read, Write or Edit, whole and not yet redacted, for features that follow a file.

    Only Claude Code's source yields it, for `indexer/claude_memory`.

    What the client showed of its own accord counts as a Read. `tool` can also be `POSSIBLE_READ` or `UNRECORDED_LOAD`.
    """

    where: Where
    key: str
    tool: str
    path: str
    arguments: JsonObject
    result: Any
    """The client's own record of the call. A subagent's transcript has none."""
    shown: str = ""
    """The file's text as far as it reached the model, without line numbers."""
    is_copy: bool = False
    """Whether this is known to be history that a fork took over."""


POSSIBLE_READ = "glance"
"""A command or search that may have shown any part of some Markdown file. `path` is its whole text."""
UNRECORDED_LOAD = "unrecorded load"
"""A context began in a client that does not record which instruction files it loaded."""


class Skipped(NamedTuple):
    """A line that gives no memory. `status` counts these by reason."""

    reason: str
    kind: str = ""
    """The kind of record, if the source does not understand it. See `unknown`."""
    version: str = ""


def unknown(kind: object, version: object = None) -> Skipped:
    """Return the event for a kind of record that a source does not understand. `doctor` counts these.

    `kind` is the record's type, never its text, and `version` is that of the client that wrote it.
    """
    return Skipped("of an unknown kind", str(kind) or "(none)", str(version or ""))


Action = Ran | Edited | Acted
Located = Said | Action | Abandoned | Looked | Titled | SavedNote | FileCall
Event = Located | Skipped

BOOKKEEPING = Skipped("bookkeeping")
INJECTED = Skipped("injected by the client")
TOOL_OUTPUT = Skipped("tool output")
EMPTY = Skipped("empty")
AUTOMATED = Skipped("of a session that a program held with the model")
DELEGATED = Skipped("a subagent's instructions")
UNFINISHED_CALL = Skipped("a call that did not finish")


class ReadingContext:
    """What a source carries from one line to the next.

    `state` is stored in the processed-log, where forgetting does not reach it, so it must hold no text of the session.
    """

    _OPEN_CALLS = 200

    def __init__(
        self,
        path: Path,
        state: dict[str, Any],
        records_at: Callable[[int], list[JsonObject]],
        records_before: Callable[[int], Iterator[tuple[int, JsonObject]]],
    ) -> None:
        self.path = path
        self.state = state
        self.offset = 0
        self.labels: dict[str, str] = {}
        """Text that holds for later lines too: `cwd`, `launched_in` and `branch`. Set it with `set_label`."""
        self.records_at = records_at
        """Returns the records of the line at an offset."""
        self._records_before = records_before
        self._in_memory: dict[str, JsonObject] = {}

    @property
    def label_offsets(self) -> dict[str, int]:
        """Return, for each label, the offset of the line that set it."""
        offsets: dict[str, int] = self.state.setdefault("labels", {})
        return offsets

    def set_label(self, name: str, value: str) -> None:
        """Set a label from the current line. That line alone must give the same value when it is read again."""
        if self.labels.get(name) != value:
            self.labels[name], self.label_offsets[name] = value, self.offset
            if name == "cwd" and "launched_in" not in self.labels:
                self.set_label("launched_in", value)

    def earlier_records(self) -> Iterator[tuple[int, JsonObject]]:
        """Yield the offset and record of every line before this one. It reads the file again, so use it rarely."""
        return self._records_before(self.offset)

    def await_result(self, call_id: str, record: JsonObject, offset: int | None = None) -> None:
        """Remember the line that made a tool call, until `take_call` is asked for it."""
        calls = self.state.setdefault("calls", {})
        calls[call_id] = self.offset if offset is None else offset
        self._in_memory[call_id] = record
        if len(calls) > self._OPEN_CALLS:
            del calls[next(iter(calls))]

    def take_call(self, call_id: str) -> tuple[int, list[JsonObject]]:
        """Return the offset and records of the line that made a call, reading it again if an earlier slice had it."""
        if (offset := self.state.get("calls", {}).pop(call_id, None)) is None:
            return 0, []
        record = self._in_memory.pop(call_id, None)
        return offset, [record] if record else self.records_at(offset)


def text_of(content: Any) -> str:
    """Return the text of a string, or of a list of content blocks."""
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in content or () if isinstance(block.get("text"), str))


def between(text: str, tag: str) -> str:
    """Return the text between `<tag>` and `</tag>`."""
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
