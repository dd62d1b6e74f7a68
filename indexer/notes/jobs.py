"""The leader's handlers for saving a note and for counting how often notes are read."""

from functools import partial
from sqlite3 import Connection

from indexer.notes import buffers
from indexer.notes.commit import commit_alone, commit_note
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.db import memory_log, pins, project_folders, session_log, topics
from logs.errors import BadInput
from logs.inbox.requests import Create, Opened, Result
from logs.memory import USER_FOLDER
from logs.privacy.redaction import redacted_memory
from logs.project_identity import on_disk


def create(leader: LeaderContext, db: Connection, request: Create) -> Result:
    """Store a note that was saved, unless it is stored already."""
    if memory_log.is_known(db, request.note.id):
        return {"id": request.note.id}
    # A rule may have been added while the request waited.
    request.note = note = redacted_memory(request.note, leader.redactor())
    note.session_id, note.client = session_log.saver_of(db, note)
    if request.folder and project_folders.get(db, request.folder.path) is None:
        project_folders.observe(db, request.folder, leader.redactor().text)
    if note.project != USER_FOLDER:
        project_folders.observe(db, on_disk(note.project), leader.redactor().text)
    if request.buffer:
        return _pinned_if_asked(db, request, buffers.add_part(db, request, leader.redactor().text(request.buffer)))
    if note.topic:
        note.project = topics.folder_with(db, note.topic, note.project, request.other_folders)
    return _pinned_if_asked(db, request, commit_note(db, note, request.expected_version, request.supersedes))


def _pinned_if_asked(db: Connection, request: Create, result: Result) -> Result:
    if request.pinned:
        pins.put(db, request.note.id, pinned=True)
    return result


def _create_alone(leader: LeaderContext, db: Connection, request: Create, cause: str) -> Result:
    if request.expected_version is not None:
        # Its writer waits for the answer, and wants nothing stored unless the version matched.
        raise BadInput(f"nothing was saved: {cause}")
    return _pinned_if_asked(db, request, commit_alone(db, redacted_memory(request.note, leader.redactor()), cause))


def _count_opens(leader: LeaderContext, db: Connection, request: Opened) -> Result:
    memory_log.count_opens(db, request.counts)
    return {}


FEATURE = Feature(
    handlers={Create: create, Opened: _count_opens},
    fallbacks={Create: _create_alone},
    jobs=[PeriodicJob("buffers", 2, lambda leader: partial(buffers.close_overdue, leader), catches_up=True)],
)
