"""The read view: the store as one reader may see it at one moment.

Every reader of memories and sessions goes through it, because it applies four things that are easy to miss:

- **The inbox.** A note that no leader has committed yet is there, and the note that it corrects is superseded.
- **Hiding.** A memory that was forgotten, but is not erased yet, is not there. Nor is a title that may repeat it.
- **Projects.** A project can have several folders, and the notes that apply to the user are in every project.
- **`confine`.** A confined agent sees only its own folder.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from sqlite3 import Connection

import msgspec

from logs.db import abandoned, memory_log, pins, session_log, shared_notes, topic_conflicts, topics
from logs.db.session_log import Session
from logs.errors import BadInput, NotAllowed, NotFound
from logs.inbox.pending import Pending, QueuedSaves
from logs.memory import USER_FOLDER, Kind, Memory, subject_of
from logs.project_map import ProjectMap

_ID_PREFIX = re.compile(r"[0-9a-f][0-9a-f-]{5,35}")
SHORTEST_ID = 6
_MOST_CHOICES = 8


class ReadView:
    def __init__(
        self, db: Connection, pending: Pending, confined_to: str | None = None, project_map: ProjectMap | None = None
    ) -> None:
        """`pending` must have been read before the snapshot `db` began: a request then shows in one of the two."""
        self.db = db
        """The snapshot, for what is neither a memory nor a session. Pass any memory read from it through `visible`."""
        self.pending = pending
        self.confined_to = confined_to
        self.project_map = project_map or ProjectMap(db)

    @cached_property
    def hidden(self) -> set[str]:
        """The ids of the memories that are forgotten, but not yet erased."""
        return self.pending.hidden(self.db)

    @cached_property
    def hidden_seqs(self) -> set[int]:
        return memory_log.seqs_of(self.db, self.hidden)

    @cached_property
    def queued(self) -> QueuedSaves:
        return self.pending.saves(self.db)

    # Projects

    @cached_property
    def confined_folders(self) -> list[str] | None:
        """The folders that a confined reader is kept to, or None for any other reader."""
        return None if self.confined_to is None else self.project_map.confined_folders(self.confined_to)

    def folders(self, project: str | None) -> list[str] | None:
        """Return the folders of a project that the reader may see. None, for all projects, gives None."""
        return None if project is None else list(filter(self.may_see, self.project_map.folders(project)))

    def note_folders(self, project: str | None) -> list[str] | None:
        """Return `folders` with the one that holds the notes that apply to the user."""
        return None if (folders := self.folders(project)) is None else [*folders, USER_FOLDER]

    def project_path(self, folder: str) -> str:
        """Return the path that replies give as the project of a memory or a session that was recorded in a folder."""
        return self.project_map.path_of(folder)

    def may_see(self, folder: str | None) -> bool:
        """Tell whether the reader may see a folder's memories or, for None, those of all folders."""
        return self.confined_folders is None or folder == USER_FOLDER or folder in self.confined_folders

    def check_project(self, project: str | None) -> None:
        if not self.may_see(project):
            raise NotAllowed(f"the `confine` setting keeps agents to their own project, {self.confined_to}")

    # Memories

    def visible(self, memories: Iterable[Memory]) -> Iterator[Memory]:
        """Yield those of these memories that the reader may see, each in the state that the inbox gives it."""
        for memory in memories:
            if memory.id not in self.hidden and self.may_see(memory.project):
                yield self.queued.applied_to(memory)

    def get(self, memory_id: str | None) -> Memory | None:
        return next(self.visible(filter(None, [self.queued.lookup(memory_id)])), None)

    def by_ids(self, ids: Iterable[str]) -> list[Memory]:
        """Return the stored memories with these ids, in arrival order."""
        return list(self.visible(memory_log.by_ids(self.db, ids)))

    def by_seq(self, seqs: Iterable[int]) -> dict[int, Memory]:
        return {memory.seq: memory for memory in self.visible(memory_log.by_seq(self.db, seqs).values())}

    def find(self, key: str) -> Memory:
        """Return the memory that a user names by its id, or by the first six or more characters of it."""
        key = key.strip().encode(errors="replace").decode()
        found = [memory] if (memory := self.queued.lookup(key)) else []
        if not found and _ID_PREFIX.fullmatch(key.lower()):
            key = key.lower()
            queued_ids = (create.note.id for create in self.pending.uncommitted(self.db))
            queued = filter(None, (self.queued.lookup(note_id) for note_id in queued_ids if note_id.startswith(key)))
            found = [*memory_log.with_id_prefix(self.db, key, limit=_MOST_CHOICES), *queued]
            found = list(self.visible(found)) or found[:1]
        if len(found) > 1:
            choices = "; ".join(f"{m.id} ({m.kind}, {subject_of(m.subject, 40)!r})" for m in found[:_MOST_CHOICES])
            raise BadInput(f"several memories have an id that starts with {key}: {choices}")
        if not found or found[0].id in self.hidden:
            was_forgotten = bool(found) or key in self.pending.forgotten or memory_log.is_forgotten(self.db, key)
            raise NotFound(f"memory {key} was forgotten" if was_forgotten else self._no_such_memory(key))
        self.check_project(found[0].project)
        return self.queued.applied_to(found[0])

    def unlisted_seqs(self, project: str | None) -> set[int]:
        """Return the stored memories that lists and searches leave out, though they may be current.

        They are hidden, or corrected in the inbox, or another clone's copy of a shared note.
        """
        copies = shared_notes.redundant_copies(self.db, self.folders(project) or [])
        return self.hidden_seqs | memory_log.seqs_of(self.db, self.queued.retired | copies)

    def current_notes(self, project: str | None, without_origins: Sequence[str] = ()) -> Iterator[Memory]:
        """Yield the current notes of a project, or of all, newest first. A topic has only its last addition's text."""
        yield from (note for note in self._queued_notes(project) if note.origin not in without_origins)
        # A topic whose next version is queued stays listed, since that version cannot be shown yet.
        stored = memory_log.current_notes(self.db, self.note_folders(project), without_origins)
        unlisted = self.unlisted_seqs(project)
        yield from self.visible(note for note in stored if note.seq not in unlisted)

    def page_of_notes(self, project: str | None, limit: int, offset: int = 0) -> list[Memory]:
        """Return `limit` of the `current_notes` from `offset` on, without reading the text of those before."""
        self.check_project(project)
        queued = self._queued_notes(project)
        page = queued[offset : offset + limit]
        left_out = self.unlisted_seqs(project)
        seqs = memory_log.current_note_seqs(
            self.db, self.note_folders(project), left_out, limit - len(page), max(offset - len(queued), 0)
        )
        stored = self.by_seq(seqs)
        return page + [stored[seq] for seq in seqs]

    def with_topic_text(self, memory: Memory, max_bytes: int | None = None, including: int | None = None) -> Memory:
        """Return a topic's version with the additions up to it, and any other memory as it is."""
        if not memory.version:
            return memory
        return topics.with_additions(self.db, memory, self.hidden, max_bytes=max_bytes, including=including)

    def conflicts_with(self, memory: Memory) -> list[Memory]:
        """Return the versions that other machines wrote without sight of a topic's current one, newest first."""
        if not (memory.topic and memory.state == "current"):
            return []
        return list(self.visible(topic_conflicts.of_topic(self.db, memory.project, memory.topic)))

    def earlier_versions(self, memory: Memory, below: int | None = None) -> Iterator[Memory]:
        """Yield the versions of a topic before this one, or before version number `below`, newest first."""
        return self.visible(topics.earlier_versions(self.db, memory, below) if memory.version else ())

    def projects(self) -> set[str]:
        """Return the projects that have memories."""
        found = memory_log.projects_with_notes(self.db) | session_log.projects(self.db)
        found = found.union(note.project for note in self.queued.notes) - {USER_FOLDER}
        return set(map(self.project_path, filter(self.may_see, found)))

    def pinned_notes(self, project: str | None, max_topic_bytes: int | None = None) -> list[Memory]:
        """Return the rules of a project, or of all, oldest first: its pinned notes and the user's, with their text.

        A rule that someone else has corrected keeps the text that was pinned. It is the only kind that is superseded.
        """
        self.check_project(project)
        folders = self.note_folders(project)
        rules: dict[str, Memory] = {}
        queued_pins = {create.note.id for create in self.pending.uncommitted(self.db) if create.pinned}
        queued_pins -= {create.note.id for create in self.queued.needing_leader}
        queued = (pins.PinnedLine(key, key, set()) for key in queued_pins)
        for line in (*pins.pinned_lines(self.db, folders), *queued):
            note = self.queued.lookup(line.in_force)
            while note and note.id in self.queued.retired:
                note = self.queued.lookup(note.superseded_by)
            if note and note.version:
                note = topics.with_additions(self.db, note, self.hidden | line.foreign, max_bytes=max_topic_bytes)
            rules |= {note.id: note} if note else {}
        within = (note for note in self.visible(rules.values()) if folders is None or note.project in folders)
        return sorted(within, key=lambda note: (note.occurred_at, note.id))

    def is_pinned(self, memory: Memory) -> bool:
        return memory.kind == "note" and any(memory.id == rule.id for rule in self.pinned_notes(memory.project, 1))

    # Sessions

    def session(self, session_id: str | None) -> Session | None:
        session = session_log.get(self.db, session_id) if session_id else None
        return self._without_hidden_title(session) if session and self.may_see(session.project) else None

    def full_session_id(self, key: str) -> str:
        """Return the id of the session that starts with these six or more characters, or else `key` itself.

        Raises `BadInput`, which names the choices, if several do.
        """
        key = key.strip().encode(errors="replace").decode()
        ids = session_log.ids_with_prefix(self.db, key, _MOST_CHOICES) if len(key) >= SHORTEST_ID else []
        if not ids or key in ids:
            return key
        sessions = list(filter(None, map(self.session, ids)))
        if len(sessions) > 1:
            choices = "; ".join(f"{s.id} ({s.client}, begun {s.started_at[:16]} UTC)" for s in sessions)
            raise BadInput(f"several sessions have an id that starts with {key}: {choices}")
        return sessions[0].id if sessions else ids[0]

    def find_session(self, key: str) -> Session:
        """Return the session that a user names by its id, or by the first six or more characters of it."""
        if (session := session_log.get(self.db, self.full_session_id(key))) is None:
            raise NotFound(_no_such("session", key))
        self.check_project(session.project)
        return self._without_hidden_title(session)

    def turn_order(self, session_id: str) -> list[int]:
        """Return the `seq` of every turn: the main conversation, then each subagent's."""
        order = session_log.turn_order(self.db, session_id, self.confined_folders)
        return [seq for seq in order if seq not in self.hidden_seqs]

    def turn_count(self, session_id: str) -> int:
        if self.confined_to or self.hidden_seqs:
            return len(self.turn_order(session_id))
        return session_log.turn_count(self.db, session_id)

    def sees_every_turn(self, session_id: str) -> bool:
        return self.turn_count(session_id) == session_log.turn_count(self.db, session_id)

    def message_starts(self, session_id: str, kind: Kind) -> list[int]:
        """Return the `seq` of the main conversation's turns of one kind. A long prompt gives its first chunk."""
        return [seq for seq in session_log.message_starts(self.db, session_id, kind) if seq not in self.hidden_seqs]

    def first_or_last_turn(self, session_id: str, kind: Kind, *, last: bool = False) -> Memory | None:
        """Return the main conversation's first or last turn of one kind that was not abandoned, unless it is hidden."""
        return self._if_visible(session_log.first_or_last_turn(self.db, session_id, kind, last=last))

    def adjacent_turn(self, memory: Memory, kinds: tuple[Kind, ...], *, after: bool) -> Memory | None:
        """Return the nearest turn of these kinds in a memory's thread, unless it is hidden or of another project.

        An abandoned turn is returned only beside a memory that is abandoned too.
        """
        turn = self._if_visible(session_log.adjacent_turn(self.db, memory, kinds, after=after))
        if turn and turn.abandoned and not memory.abandoned:
            return None
        return turn if turn and turn.project == memory.project else None

    def changed_files(self, session_id: str) -> list[str]:
        """Return the files that a session changed, unless by edits that are abandoned or out of the reader's reach."""
        if self.is_being_forgotten(session_id):
            return []
        if self.confined_to or abandoned.turn_seqs(self.db, session_id):
            return session_log.files_of_kept_edits(self.db, session_id, self.confined_folders)
        return session_log.files(self.db, session_id, changed=True)

    def is_being_forgotten(self, session_id: str) -> bool:
        """Tell whether a session has a hidden turn. Its title and file names may repeat that turn."""
        return bool(self.hidden_seqs) and not self.hidden_seqs.isdisjoint(session_log.turn_order(self.db, session_id))

    def _no_such_memory(self, key: str) -> str:
        """Return the message for an id that no memory has. A session's id looks the same, so it may be one."""
        ids = session_log.ids_with_prefix(self.db, key, _MOST_CHOICES) if len(key) >= SHORTEST_ID else []
        advice = " (a session has it, which `session_read` and `show` open, and `forget --session` erases)"
        return _no_such("memory", key) + (advice if any(map(self.session, ids)) else "")

    def _queued_notes(self, project: str | None) -> list[Memory]:
        """Return the notes in the inbox that belong to a project, or to any, newest first."""
        folders = self.note_folders(project)
        return list(
            self.visible(note for note in reversed(self.queued.notes) if folders is None or note.project in folders)
        )

    def _if_visible(self, memory: Memory | None) -> Memory | None:
        return next(self.visible([memory]), None) if memory else None

    def _without_hidden_title(self, session: Session) -> Session:
        if self.is_being_forgotten(session.id):
            return msgspec.structs.replace(session, title=None)
        return session


def _no_such(what: str, key: str) -> str:
    advice = f": give at least {SHORTEST_ID} characters of it" if len(key) < SHORTEST_ID else ""
    return f"no {what} has the id {key[:60]!r}{advice}"
