"""Follows a Codex session through its reverts.

To revert, Codex leaves the rollout as it is and begins another, `rollout-TIME-SESSION_ROLLOUT.jsonl`, whose first line
says how much of which earlier rollout still counts. Both ids are UUIDs that start with the time of their making. So
each rollout's turns get positions by that time, after those of all earlier rollouts.
"""

import re

from indexer.transcripts.events import Abandoned, JsonObject, Where

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
NAME = re.compile(rf"(?P<session>{_ID})(?:_(?P<rollout>{_ID}))?\.jsonl")

# A position has 62 bits: 31 for the tenths of a second since the session began, and 31 for the byte.
_MS_PER_STEP, _BITS = 100, 31


def is_revert(path: str) -> bool:
    return bool((name := NAME.search(path)) and name["rollout"])


def first_position(path: str) -> int:
    name = NAME.search(path)
    return _first_position(name["session"], name["rollout"]) if name and name["rollout"] else 0


def reverted(path: str, meta: JsonObject, where: Where) -> Abandoned | None:
    """Return the turns that a rollout's first line gives up, or None if the rollout is its session's first."""
    if not (name := NAME.search(path)) or not name["rollout"]:
        return None
    base, kept_until = meta.get("history_base"), 0
    # A base that is older than the session is that of the session that it was forked from.
    if base and base["thread_id"] >= name["session"]:
        kept_until = _first_position(name["session"], base["thread_id"]) + base["end_byte_offset"]
    # An earlier release counted every rollout's positions from zero, so this one's own turns may be in the range.
    return Abandoned(where, positions=range(kept_until - first_position(path), 0), said_before=where.timestamp)


def _first_position(session_id: str, rollout_id: str) -> int:
    if rollout_id == session_id:
        return 0
    steps = (_milliseconds(rollout_id) - _milliseconds(session_id)) // _MS_PER_STEP
    return min(max(steps, 1), (1 << _BITS) - 1) << _BITS


def _milliseconds(uuid: str) -> int:
    return int(uuid.replace("-", "")[:12], 16)
