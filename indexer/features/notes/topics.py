"""Commits one note: its topic's next version, compare-and-swap, and what it supersedes."""

from collections.abc import Sequence
from sqlite3 import Connection

from logs import clock, memory_log
from logs.errors import BadInput
from logs.memory import Memory
from logs.requests import Verdict

_CURRENT = "WHERE project = ? AND topic = ? AND +state = 'current' ORDER BY version DESC LIMIT 1"


def commit_note(
    db: Connection, note: Memory, expected_version: int | None = None, supersedes: Sequence[str] = ()
) -> Verdict:
    retired = [named for key in supersedes if (named := _standing_for(db, key))]
    # A correction of a topic's text continues that topic.
    if not note.topic and (in_topic := next((m for m in retired if m.topic and m.project == note.project), None)):
        note.topic = in_topic.topic
    if earlier := [memory for memory in retired if memory.state != "current"]:
        if elsewhere := next((m for m in earlier if (m.project, m.topic) != (note.project, note.topic)), None):
            raise BadInput(f"supersedes: {elsewhere.id} is an earlier version of another topic; correct it there")
        note.details = note.details | {memory_log.CORRECTS: " ".join(memory.id for memory in earlier)}
        retired = [memory for memory in retired if memory.state == "current"]
    if note.topic:
        head, latest = _head(db, note.project, note.topic)
        if expected_version is not None and expected_version != (head.version if head else 0):
            return {"error": "conflict", "version": head.version if head else 0, "current": head and head.id}
        note.version = memory_log.next_version(db, note.project, note.topic)
        # Replacing needs sight of the current text: a stale id must not hide what others have added since.
        replaces = head is None or expected_version is not None or head.id in supersedes
        note.base = (note.id if latest else "") if replaces or head is None else head.base
        if latest and note.occurred_at <= latest.occurred_at:
            note.occurred_at = clock.shifted(latest.occurred_at, 0.001)
        retired += [head] if head else []
    note.parents = list(dict.fromkeys([*note.parents, *(memory.id for memory in retired)]))
    if memory_log.append(db, note):
        memory_log.supersede(db, note.parents, note.id)
    verdict: Verdict = {"id": note.id, "superseded": note.parents}
    if note.topic:
        verdict |= {"version": note.version, "added": bool(head) and note.base != note.id}
    return verdict


def _standing_for(db: Connection, key: str) -> Memory | None:
    """The note to retire: this one, also if it is a topic's earlier version, or the merge that absorbed it."""
    if (memory := next(memory_log.stored(db, "WHERE id = ?", key), None)) is None:
        return None
    if memory.kind != "note":
        raise BadInput(f"supersedes: {key} is a {memory.kind}, and only notes can be superseded")
    if memory.state == "current" or memory.topic:
        return memory
    successor = next(memory_log.stored(db, "WHERE id = ?", memory.superseded_by), None)
    return _standing_for(db, successor.id) if successor and key in successor.sources else None


def _head(db: Connection, project: str, topic: str) -> tuple[Memory | None, Memory | None]:
    """The topic's current version, and its last one whether current or not."""
    last = "WHERE project = ? AND topic = ? AND version IS NOT NULL ORDER BY version DESC LIMIT 1"
    head = next(memory_log.stored(db, _CURRENT, project, topic), None)
    return head, head or next(memory_log.stored(db, last, project, topic), None)
