"""Commits one note: its topic's next version, compare-and-swap, and what it supersedes."""

from collections.abc import Sequence
from functools import partial
from sqlite3 import Connection

from logs import clock
from logs.db import corrections, memory_log, problems, topic_conflicts, topics
from logs.db.corrections import Target
from logs.errors import BadInput
from logs.inbox.requests import Result
from logs.memory import Memory


def commit_note(
    db: Connection, note: Memory, expected_version: int | None = None, supersedes: Sequence[str] = ()
) -> Result:
    """Store a note. Only a failed compare-and-swap refuses it, because its writer waits for that answer.

    A link that cannot be made as it was asked for is left out, or redirected, and reported.
    """
    targets, warnings = _targets(db, note, supersedes)
    note.topic = corrections.topic_continued(note, targets)
    note.details = note.details | corrections.details_for(targets)
    retired = [target.note.id for target in targets if not target.is_addition]
    result: Result = {"id": note.id}
    if note.topic:
        current = topics.current_version(db, note.project, note.topic)
        version = current.version if current else 0
        if expected_version not in (None, version):
            return {"error": "conflict", "version": version, "current": current and current.id}
        adds = current is not None and corrections.adds_to(current, targets, expected_version)
        _make_next_version(db, note, note.topic, adding_to=current if adds else None)
        retired += [current.id] if current else []
        # An addition settles a conflict only with other additions. A text that lost stays shown until one replaces it.
        rivals = topic_conflicts.of_topic(db, note.project, note.topic)
        settled = [rival.id for rival in rivals if not adds or rival.base == note.base]
        retired += settled
        topic_conflicts.remove(db, settled)
        result |= {"version": note.version, "added": adds}
    note.parents = list(dict.fromkeys([*note.parents, *retired]))
    if memory_log.append(db, note):
        memory_log.supersede(db, [*note.parents, *topics.taken_back_by(note)], note.id)
        if warnings:
            problems.report_note(db, note.id, "; ".join(warnings))
    return result | {"superseded": note.parents, "warnings": warnings}


def commit_alone(db: Connection, note: Memory, cause: str) -> Result:
    """Store a note without its topic or links, because committing it with them failed."""
    note.keywords = list(dict.fromkeys(filter(None, (*note.keywords, note.topic))))
    note.topic = note.version = note.base = None
    note.state, note.parents, note.details = "current", [], {}
    warning = f"it is stored as a plain note, without its topic, buffer or correction ({cause})"
    if memory_log.append(db, note):
        problems.report_note(db, note.id, warning)
    return {"id": note.id, "warnings": [warning]}


def _targets(db: Connection, note: Memory, supersedes: Sequence[str]) -> tuple[list[Target], list[str]]:
    """Return what the note corrects, and a warning for each id that could not be taken as it was given."""
    targets, warnings = [], []
    for named_id in dict.fromkeys(supersedes):
        try:
            target = corrections.target_of(partial(memory_log.get, db), named_id, note)
        except BadInput as error:
            warnings.append(f"it is stored without one of its links ({error})")
        else:
            targets.append(target)
            warnings += filter(None, [target.warning])
            if target.is_addition:
                # Further targets are judged against the topic that this one puts the note in.
                note.topic = target.note.topic
    return targets, warnings


def _make_next_version(db: Connection, note: Memory, topic: str, *, adding_to: Memory | None) -> None:
    last = topics.last_version(db, note.project, topic)
    note.version = topics.next_version(db, note.project, topic)
    if adding_to:
        note.base = adding_to.base
    else:
        note.base = note.id if last else ""
    if last and note.occurred_at <= last.occurred_at:
        note.occurred_at = clock.shifted(last.occurred_at, 0.001)
