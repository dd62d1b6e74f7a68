"""Chooses the turns of a session that make up one page, and the cursors that lead on from it."""

import re
from bisect import bisect_left
from typing import Literal, NamedTuple, cast

import msgspec

from logs.db import abandoned, session_log
from logs.errors import BadInput
from logs.memory import Memory
from logs.view import ReadView
from recall.service.messages import Turn, continues_message

View = Literal["full", "outline", "prompts"]

# What the fields of a turn take in a reply, besides its text.
_TURN_OVERHEAD_BYTES = 120
_CURSOR = re.compile(r"(.+):(before|after):(\d{1,18})(?:\+(\d{1,9}))?(?::(outline|prompts))?", re.DOTALL)


class SessionCursor(NamedTuple):
    """Where a page of a session begins or ends."""

    session_id: str
    direction: str
    """`after` for a page that begins with the turn, and `before` for one that ends with it."""
    seq: int
    offset: int = 0
    """How many characters of the turn were on earlier pages."""
    view: View = "full"

    @classmethod
    def parse(cls, text: str) -> "SessionCursor":
        if not (parts := _CURSOR.fullmatch(text)):
            raise BadInput("cursor must be the next_cursor or previous_cursor of an earlier page")
        return cls(parts[1], parts[2], int(parts[3]), int(parts[4] or 0), cast(View, parts[5] or "full"))

    def __str__(self) -> str:
        place = f"{self.seq}+{self.offset}" if self.offset else self.seq
        return f"{self.session_id}:{self.direction}:{place}" + ("" if self.view == "full" else f":{self.view}")


class SessionTurns:
    """A session's turns in order, each read from the database when it is first needed."""

    name: View = "full"

    def __init__(self, view: ReadView, session_id: str, seqs: list[int]) -> None:
        self.seqs = seqs
        """The `seq` of each turn. The methods' indexes are positions in this list."""
        self._view = view
        self._session_id = session_id
        self._abandoned = abandoned.turn_seqs(view.db, session_id)
        self._cache: dict[int, Turn] = {}

    def turn(self, index: int) -> Turn:
        if index not in self._cache:
            self._cache[index] = self._read(self.seqs[index])
            self._cache[index].abandoned = self.seqs[index] in self._abandoned
        return self._cache[index]

    def cursor(self, direction: str, index: int, offset: int = 0) -> str | None:
        """Return the cursor for a turn, or None if the index lies outside the session."""
        if not 0 <= index < len(self.seqs):
            return None
        return str(SessionCursor(self._session_id, direction, self.seqs[index], offset, self.name))

    def index_near(self, anchor: Memory) -> int:
        """Return the index of a turn. For any other memory, return that of the last turn before it."""
        if anchor.seq in self.seqs:
            return self.seqs.index(anchor.seq)
        earlier = (turn for turn in self._view.by_seq(self.seqs).values() if turn.occurred_at <= anchor.occurred_at)
        nearest = max(earlier, key=lambda turn: turn.occurred_at, default=None)
        return self.seqs.index(nearest.seq) if nearest else 0

    def end_of_main_conversation(self) -> int:
        """Return the index of the last turn that is no subagent's or, if all are, of the very last."""
        of_subagents = session_log.subagent_turns(self._view.db, self._session_id)
        main_turns = bisect_left(self.seqs, True, key=of_subagents.__contains__)
        return (main_turns or len(self.seqs)) - 1

    def fill_page(self, index: int, direction: str, max_bytes: int) -> range:
        """Return `index` with as many neighbours as fit. `direction` is `before`, `after` or `around`."""
        max_turns = max_bytes // _TURN_OVERHEAD_BYTES + 1
        start = index if direction == "after" else max(index - max_turns, 0)
        stop = index + 1 if direction == "before" else index + max_turns + 1
        nearest_first = sorted(range(start, min(stop, len(self.seqs))), key=lambda other: (abs(other - index), -other))
        taken: list[int] = []
        size = 0
        for candidate in nearest_first:
            turn = self.turn(candidate)
            size += len("".join([turn.content, *turn.files]).encode()) + _TURN_OVERHEAD_BYTES
            if taken and size > max_bytes:
                break
            taken.append(candidate)
        return range(min(taken), max(taken) + 1) if taken else range(0)

    def continues_previous(self, index: int) -> bool:
        """Tell whether a turn continues the message of the turn before it."""
        return 0 < index < len(self.seqs) and continues_message(self.turn(index - 1), self.turn(index))

    def widen_to_messages(self, indexes: range, max_chunks: int) -> range:
        """Return the indexes, widened so that no message of up to `max_chunks` chunks is divided."""

        def must_join(index: int) -> bool:
            return self.continues_previous(index) and (self.turn(index).chunks or 0) <= max_chunks

        start, stop = indexes.start, indexes.stop
        while indexes.start - start < max_chunks and must_join(start):
            start -= 1
        while stop - indexes.stop < max_chunks and must_join(stop):
            stop += 1
        return range(start, stop)

    def _read(self, seq: int) -> Turn:
        return _as_turn(self._view.by_seq([seq])[seq])


def truncate(turn: Turn, offset: int, max_bytes: int) -> Turn:
    """Return the turn from the character `offset` on, within `max_bytes`, with fields that state each cut."""
    rest = turn.content[offset:]
    # Decoding drops a character that the limit would divide.
    content = rest.encode()[:max_bytes].decode(errors="ignore")
    return msgspec.structs.replace(turn, content=content, offset=offset, truncated=content != rest)


def _as_turn(memory: Memory) -> Turn:
    turn = Turn(
        memory.id, memory.kind, memory.occurred_at, memory.content, subagent=memory.thread, failed=memory.failed
    )
    chunk, chunks = memory.details.get("chunk"), memory.details.get("chunks")
    # An imported memory can have anything in its details.
    if isinstance(chunk, int) and isinstance(chunks, int):
        turn.chunk, turn.chunks = chunk, chunks
    return turn
