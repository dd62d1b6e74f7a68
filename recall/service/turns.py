"""Chooses the turns of a session that make up one page, and the cursors that lead on from it."""

import re
from sqlite3 import Connection
from typing import NamedTuple

from logs.db import memory_log
from logs.errors import BadInput
from logs.memory import Memory
from recall.service.messages import Turn, continues

_TURN_OVERHEAD_BYTES = 120
_CURSOR = re.compile(r"(.+):(before|after):(\d{1,18})(?:\+(\d{1,9}))?", re.DOTALL)


class Cursor(NamedTuple):
    session_id: str
    direction: str
    """`after` for a page that begins with the turn, and `before` for one that ends with it."""
    seq: int
    offset: int = 0
    """How many characters of the turn were on earlier pages."""

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not (parts := _CURSOR.fullmatch(text)):
            raise BadInput("cursor must be the next_cursor or previous_cursor of an earlier page")
        return cls(parts[1], parts[2], int(parts[3]), int(parts[4] or 0))

    def __str__(self) -> str:
        return f"{self.session_id}:{self.direction}:{self.seq}" + (f"+{self.offset}" if self.offset else "")


class Turns:
    """A session's turns in order, each read from the database when it is first needed. A place is an index here."""

    def __init__(self, db: Connection, session_id: str, order: list[int]) -> None:
        self.order = order
        self._db, self._session_id = db, session_id
        self._read: dict[int, Memory] = {}

    def memory(self, place: int) -> Memory:
        if place not in self._read:
            seq = self.order[place]
            self._read[place] = memory_log.by_seq(self._db, [seq])[seq]
        return self._read[place]

    def turn(self, place: int) -> Turn:
        memory = self.memory(place)
        turn = {name: getattr(memory, name) for name in ("id", "kind", "occurred_at", "content")}
        if all(isinstance(memory.details.get(name), int) for name in ("chunk", "chunks")):
            turn |= {"chunk": memory.details["chunk"], "chunks": memory.details["chunks"]}
        if memory.thread:
            turn["subagent"] = memory.thread
        if memory.failed:
            turn["failed"] = True
        return turn

    def cursor(self, direction: str, place: int, offset: int = 0) -> str | None:
        """Returns the cursor for a place, or None if it lies outside the session."""
        if not 0 <= place < len(self.order):
            return None
        return str(Cursor(self._session_id, direction, self.order[place], offset))

    def place_of(self, anchor: Memory) -> int:
        if anchor.seq in self.order:
            return self.order.index(anchor.seq)
        # A note is no turn, so the page opens where it was saved.
        every = memory_log.by_seq(self._db, self.order).values()
        earlier = (turn for turn in every if turn.occurred_at <= anchor.occurred_at)
        nearest = max(earlier, key=lambda turn: turn.occurred_at, default=None)
        return self.order.index(nearest.seq) if nearest else 0

    def fitting(self, place: int, direction: str, budget: int) -> range:
        """Returns `place` with as many neighbours in this direction as fit in `budget` bytes."""
        reach = budget // _TURN_OVERHEAD_BYTES + 1
        start = place if direction == "after" else max(place - reach, 0)
        end = place + 1 if direction == "before" else place + reach + 1
        taken: list[int] = []
        for at in sorted(range(start, min(end, len(self.order))), key=lambda at: (abs(at - place), -at)):
            budget -= len(self.memory(at).content.encode()) + _TURN_OVERHEAD_BYTES
            if taken and budget < 0:
                break
            taken.append(at)
        return range(min(taken), max(taken) + 1) if taken else range(0)

    def joins_previous(self, place: int) -> bool:
        """Returns whether the turn at this place continues the message of the turn before it."""
        return 0 < place < len(self.order) and continues(self.turn(place - 1), self.turn(place))

    def widened(self, places: range, most_chunks: int) -> range:
        """Returns the places, widened so that no message of up to `most_chunks` chunks is divided."""

        def must_join(place: int) -> bool:
            return self.joins_previous(place) and self.turn(place).get("chunks", 0) <= most_chunks

        start, stop = places.start, places.stop
        while places.start - start < most_chunks and must_join(start):
            start -= 1
        while stop - places.stop < most_chunks and must_join(stop):
            stop += 1
        return range(start, stop)


def cut(turn: Turn, offset: int, budget: int) -> Turn:
    """Returns the turn from the character `offset` on, within `budget` bytes, with fields that state each cut."""
    rest = turn["content"][offset:]
    # Decoding drops a character that the budget would divide.
    content = rest.encode()[:budget].decode(errors="ignore")
    turn = turn | {"content": content}
    if offset:
        turn["offset"] = offset
    if content != rest:
        turn["truncated"] = True
    return turn
