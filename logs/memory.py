"""`Memory`, the one type for notes, messages and actions, and the ids and subjects derived for it."""

import hashlib
from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

from msgspec import Struct

from logs import origins
from logs.errors import BadInput

Kind = Literal["prompt", "reply", "action", "summary", "thinking", "note"]
KINDS: tuple[Kind, ...] = get_args(Kind)
State = Literal["current", "superseded", "buffered"]
TEXT_FIELDS = ("subject", "content", "applies_to", "topic", "branch", "client", "keywords", "files", "details")
"""The fields of a memory that can hold someone's words."""
RECALL_TAG = "local-recall-memory"
"""The element in which hooks give memories to a model. Text inside it is never recorded again."""
USER_SCOPE = "user"
"""The `applies_to` of a note that holds in all of the user's projects."""
USER_FOLDER = "(user)"
"""The `project` under which such notes are stored. They belong to no project, so sharing one never includes them."""

_ID_SPACE = bytes.fromhex("6c6f63616c2d426583616c6c2d696473")
_SUBJECT_CHARS = 80


class Memory(Struct, kw_only=True, omit_defaults=True):
    id: str
    kind: Kind
    subject: str
    content: str
    occurred_at: str
    project: str
    """The folder in which it was recorded. The read view says which folders are one project."""
    applies_to: str = "global"
    origin: str = origins.TRANSCRIPT
    client: str | None = None
    session_id: str | None = None
    thread: str = ""
    """The subagent that said it; empty in the main conversation."""
    branch: str | None = None
    failed: bool = False
    abandoned: bool = False
    """Whether it was rewound, undone or refused. This is read from the marks on its turns, and is not a column."""
    call_id: str | None = None
    """The tool call that saved a note, by which the transcript reveals its session."""
    topic: str | None = None
    version: int | None = None
    base: str | None = None
    """The last write that replaced the topic's text; empty if none has. Versions that share it add up."""
    confidence: float | None = None
    state: State = "current"
    superseded_by: str | None = None
    seq: int = 0
    """Arrival order in this store, and the memory's place in the index."""
    keywords: list[str] = []
    files: list[str] = []
    parents: list[str] = []
    """The memories that this one supersedes."""
    sources: list[str] = []
    """The memories whose text this one was made from. Forgetting one of them forgets this one."""
    details: dict[str, Any] = {}


M = TypeVar("M", bound=Memory)


def derived_id(*parts: object) -> str:
    """Return an id that is the same on every machine for the same parts, so that nothing is stored twice."""
    return _uuid5(_hash_of(parts).hexdigest())


def numbered_ids(*parts: object) -> Callable[[int], str]:
    """Return a function that gives `derived_id` of these parts with a space and a number added to the last.

    The parts are hashed only once, since they can hold the whole text of a message that has thousands of chunks.
    """
    start = _hash_of(parts)

    def id_of(number: int) -> str:
        whole = start.copy()
        whole.update(f" {number}".encode())
        return _uuid5(whole.hexdigest())

    return id_of


def _hash_of(parts: tuple[object, ...]) -> "hashlib._Hash":
    name = "\x1f".join(map(str, parts)).encode(errors="backslashreplace")
    return hashlib.sha1(_ID_SPACE + name, usedforsecurity=False)


def _uuid5(digits: str) -> str:
    # The `uuid` module takes four times as long, for each memory and for each start.
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-5{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"


def subject_of(content: str, chars: int = _SUBJECT_CHARS) -> str:
    line = content.lstrip()[: chars + 20].partition("\n")[0].strip("#*\r\t ")
    return line if len(line) <= chars else line[: chars - 1].rsplit(" ", 1)[0] + "…"


def check_scope(argument: str, scope: str) -> None:
    kind, _, name = scope.partition(":")
    if scope not in ("global", USER_SCOPE) and not (kind in ("file", "area") and name.strip()):
        raise BadInput(f"{argument} must be global, user, file:<path> or area:<name>, not {scope[:60]!r}")
