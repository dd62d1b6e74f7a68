"""Joins the turns of a page of a session into whole messages."""

import re
from dataclasses import dataclass

from msgspec import Struct

from logs.memory import Kind

_CODE_DELIMITER = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)
# A chunk that is followed by another has 750 characters or more, less the white space that was stripped from it.
_SHORTEST_UNNUMBERED_CHUNK = 500


class Turn(Struct, omit_defaults=True):
    """A memory in its place in a session. The JSON leaves out each field that has its default value."""

    id: str
    kind: Kind
    occurred_at: str
    content: str
    chunk: int | None = None
    """Which chunk of a long message this is, from 0."""
    chunks: int | None = None
    """How many chunks that message has."""
    subagent: str = ""
    failed: bool = False
    abandoned: bool = False
    """Whether it was rewound, undone or refused in this session."""
    offset: int = 0
    """How many characters of the content were on earlier pages."""
    truncated: bool = False
    """Whether the content goes on in the next page."""
    shortened: bool = False
    """In an outline, whether the content is only the start of the message."""
    actions: int = 0
    """For a prompt in an outline, how many commands and edits followed it."""
    failures: int = 0
    """How many of those failed."""
    files: list[str] = []
    """The first few files that they changed."""
    interim: bool = False
    """For a reply in an outline, whether the work went on or broke off without a conclusion."""


@dataclass
class ChunkRun:
    """Consecutive chunks of one message, with nothing missing between them."""

    text: str
    spans: dict[str, slice]
    """Where each chunk lies in the text, by its id."""
    missing_before: int
    """How many chunks directly before it were forgotten."""


@dataclass
class Message:
    """What a speaker said at one time, put together from its chunks."""

    id: str
    kind: Kind
    occurred_at: str
    subagent: str
    failed: bool
    abandoned: bool
    passages: list[ChunkRun]
    missing_after: int
    """How many chunks at its end were forgotten."""
    begins_earlier: bool
    ends_later: bool

    @property
    def ids(self) -> list[str]:
        return [chunk_id for passage in self.passages for chunk_id in passage.spans]

    @property
    def is_whole(self) -> bool:
        has_gap = self.missing_after or any(passage.missing_before for passage in self.passages)
        return not (has_gap or self.begins_earlier or self.ends_later)


def join_turns(turns: list[Turn], *, earlier: Turn | None = None, ends_later: bool = False) -> list[Message]:
    """Return the messages that a page of turns makes up.

    `earlier` is the turn before the page, if the first message begins there. `ends_later` says that the last one
    goes on after the page.
    """
    groups: list[list[Turn]] = []
    for turn in turns:
        if groups and continues_message(groups[-1][-1], turn):
            groups[-1].append(turn)
        else:
            groups.append([turn])
    return [
        _message(group, earlier if group is groups[0] else None, ends_later and group is groups[-1]) for group in groups
    ]


def continues_message(earlier: Turn, turn: Turn) -> bool:
    """Return whether a turn is a later chunk of the same message as the turn before it."""
    if any(getattr(earlier, name) != getattr(turn, name) for name in ("kind", "occurred_at", "subagent", "chunks")):
        return False
    if earlier.chunk is not None and turn.chunk is not None:
        return earlier.chunk < turn.chunk
    # Format 1 stored chunks stripped and without numbers. They stay so if their transcript is gone.
    text = earlier.content
    return turn.kind != "action" and len(text) >= _SHORTEST_UNNUMBERED_CHUNK and text == text.strip()


def _message(turns: list[Turn], earlier: Turn | None, ends_later: bool) -> Message:
    first, last = turns[0], turns[-1]
    runs: list[tuple[int, list[Turn]]] = []
    expected = (earlier.chunk or 0) + 1 if earlier else 0
    for turn in turns:
        missing = 0 if turn.chunk is None else turn.chunk - expected
        if missing or not runs:
            runs.append((missing, []))
        runs[-1][1].append(turn)
        expected += missing + 1
    return Message(
        id=first.id,
        kind=first.kind,
        occurred_at=first.occurred_at,
        subagent=first.subagent,
        failed=first.failed,
        abandoned=first.abandoned,
        passages=[_chunk_run(run, missing) for missing, run in runs],
        missing_after=0 if ends_later or last.chunks is None else last.chunks - expected,
        begins_earlier=earlier is not None,
        ends_later=ends_later,
    )


def _chunk_run(turns: list[Turn], missing_before: int) -> ChunkRun:
    pieces: list[str] = []
    spans: dict[str, slice] = {}
    length = code_delimiters = 0
    for turn in turns:
        text = turn.content
        separator = ""
        if pieces and turn.chunk is None:
            separator = _guess_separator(pieces[-1], text, in_code=code_delimiters % 2 == 1)
        pieces += [separator, text]
        length += len(separator) + len(text)
        spans[turn.id] = slice(length - len(text), length)
        code_delimiters += len(_CODE_DELIMITER.findall(text))
    return ChunkRun("".join(pieces), spans, missing_before)


def _guess_separator(before: str, after: str, *, in_code: bool) -> str:
    """Return the white space that was probably stripped from between two unnumbered chunks."""
    in_table = before.endswith("|") and after.startswith("|")
    return "\n" if in_code or in_table else "\n\n"
