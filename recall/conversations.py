"""Listing sessions, and reading one in pages."""

import shlex
from sqlite3 import Connection
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from logs import memory_log, session_log
from logs.database import snapshot
from logs.errors import BadInput
from logs.memory import Memory
from logs.session_log import Session
from recall.caller import Caller
from recall.reading import find_in

CHARS_PER_TOKEN = 4
_TURN_OVERHEAD_CHARS = 120
_RESUME = {"claude-code": "claude --resume", "codex": "codex resume"}


class PageArguments(Struct, forbid_unknown_fields=True):
    session_id: str | None = None
    around: Annotated[str, Meta(description="A memory id: read the conversation around it")] | None = None
    cursor: Annotated[str, Meta(description="next_cursor or previous_cursor of an earlier page")] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] = 4000


def sessions(caller: Caller, project: str | None, limit: int, offset: int = 0) -> list[dict[str, Any]]:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden = memory_log.seqs_of(db, pending.hidden(db))
        listed = [_described(db, s, hidden) for s in session_log.recent(db, caller.scope(project), limit, offset)]
    return [session for session in listed if session["memories"]]


def read_page(caller: Caller, arguments: PageArguments) -> dict[str, Any]:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        anchor = find_in(caller, db, pending, arguments.around) if arguments.around else None
        cursor_session, direction, cursor_seq = _parse_cursor(arguments.cursor)
        session_id = arguments.session_id or (anchor and anchor.session_id) or cursor_session
        if not session_id:
            raise BadInput(f"memory {anchor.id} belongs to no session" if anchor else "give session_id or around")
        if (session := session_log.get(db, session_log.full_id(db, session_id))) is None:
            raise BadInput(f"no session has the id {session_id[:60]!r}")
        caller.check_reach(session.project)
        hidden = memory_log.seqs_of(db, pending.hidden(db))
        order = [seq for seq in session_log.turn_order(db, session.id) if seq not in hidden]
        if arguments.cursor and cursor_seq not in order:
            raise BadInput("cursor no longer points into this session: start again without it")
        if arguments.cursor:
            place = order.index(cursor_seq)
        elif anchor:
            place, direction = _place_of(db, anchor, order), "around"
        else:
            place = 0
        turns = _fill(db, order, place, direction, arguments.max_tokens * CHARS_PER_TOKEN)
        first, last = min(turns, default=0), max(turns, default=len(order))
        return _described(db, session, hidden) | {
            "messages": [_turn(turns[at]) for at in sorted(turns) if caller.may_reach(turns[at].project)],
            "previous_cursor": f"{session.id}:before:{order[first - 1]}" if first else None,
            "next_cursor": f"{session.id}:after:{order[last + 1]}" if last + 1 < len(order) else None,
        }


def _described(db: Connection, session: Session, hidden: set[int]) -> dict[str, Any]:
    order = session_log.turn_order(db, session.id)
    is_being_forgotten = not hidden.isdisjoint(order)
    fields = msgspec.structs.asdict(session)
    resume = _RESUME.get(session.client)
    return {"session_id": fields.pop("id"), **fields} | {
        "title": "(untitled)" if is_being_forgotten else session.title,
        "memories": len(set(order) - hidden),
        "files": [] if is_being_forgotten else session_log.files(db, session.id, changed=True)[:20],
        "resume": resume and f"cd {shlex.quote(session.cwd)} && {resume} {shlex.quote(session.id)}",
    }


def _parse_cursor(cursor: str | None) -> tuple[str | None, str, int]:
    if not cursor:
        return None, "after", 0
    try:
        session_id, direction, seq = cursor.rsplit(":", 2)
        return session_id, direction, int(seq)
    except ValueError as error:
        raise BadInput("cursor must be the next_cursor or previous_cursor of an earlier page") from error


def _place_of(db: Connection, anchor: Memory, order: list[int]) -> int:
    if anchor.seq in order:
        return order.index(anchor.seq)
    # A note is no turn, so the page opens where it was saved.
    earlier = (turn for turn in memory_log.by_seq(db, order).values() if turn.occurred_at <= anchor.occurred_at)
    nearest = max(earlier, key=lambda turn: turn.occurred_at, default=None)
    return order.index(nearest.seq) if nearest else 0


def _fill(db: Connection, order: list[int], place: int, direction: str, budget: int) -> dict[int, Memory]:
    """Grow a run of turns from `place` until the next one would not fit."""
    reach = budget // _TURN_OVERHEAD_CHARS + 1
    start = place if direction == "after" else max(place - reach, 0)
    end = place + 1 if direction == "before" else min(place + reach + 1, len(order))
    turns: dict[int, Memory] = {}
    for at in sorted(range(start, min(end, len(order))), key=lambda at: (abs(at - place), -at)):
        turn = memory_log.by_seq(db, [order[at]])[order[at]]
        if turns and len(turn.content) + _TURN_OVERHEAD_CHARS > budget:
            break
        if len(turn.content) > budget:
            turn.content = turn.content[: budget - 1] + "…"
        turns[at] = turn
        budget -= len(turn.content) + _TURN_OVERHEAD_CHARS
    return turns


def _turn(memory: Memory) -> dict[str, Any]:
    turn = {name: getattr(memory, name) for name in ("id", "kind", "occurred_at", "content")}
    turn |= {name: memory.details[name] for name in ("chunk", "chunks") if name in memory.details}
    return turn | ({"subagent": memory.thread} if memory.thread else {}) | ({"failed": True} if memory.failed else {})
