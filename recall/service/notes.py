"""Saves a note. Every front end saves through `submit_note` or `save_note`."""

import uuid
from contextlib import ExitStack, suppress
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from indexer.hub.requests import CreateCheckedAtHub
from leader.stamp import holder
from logs import clock, limits, origins
from logs.db import buffers
from logs.db.connection import snapshot
from logs.db.hub import link
from logs.db.migrations import FORMAT, format_of
from logs.errors import BadInput, Conflict, NotAllowed, RecallError, StoreDamaged, StoreUnavailable
from logs.inbox import queue
from logs.inbox.requests import Create, Result
from logs.memory import USER_FOLDER, USER_SCOPE, Memory, check_scope, subject_of
from logs.privacy.redaction import is_private_to_the_end, redacted_memory
from logs.project_identity import on_disk
from logs.settings import load_settings
from logs.teammates import author_of
from recall.service.caller import Caller
from recall.service.leader_client import await_result, leader_present
from recall.service.note_links import folders_with_common_topics, link_corrections

_CONFLICT_BYTES = 30_000
# A working leader answers in milliseconds. This is how long a write waits that did not ask to.
_BRIEF_WAIT_SECONDS = 1
_SHARE_OF_WAIT_FOR_HUB = 0.7


class NoteArguments(Struct, forbid_unknown_fields=True):
    subject: Annotated[str, Meta(description="One line that says what this is about")]
    content: Annotated[str, Meta(description="The fact, decision or lesson, with its reason")]
    keywords: list[str] = []
    applies_to: Annotated[str, Meta(description="global, file:<path>, area:<name>, or user for all projects")] = (
        "global"
    )
    topic: Annotated[str, Meta(description="A key with one current memory. A plain write adds to it.")] | None = None
    expected_version: (
        Annotated[
            int,
            Meta(ge=0, le=2**53, description="Replace the topic's text only if it has this version; 0 if new"),
        ]
        | None
    ) = None
    supersedes: Annotated[str | list[str], Meta(description="The id of a note that this one corrects")] = []
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    buffer: Annotated[str, Meta(description="Writes that share this name appear together, as one memory")] | None = None
    parts: Annotated[int, Meta(ge=1, le=1000, description="How many writes complete the buffer")] | None = None
    wait: Annotated[bool, Meta(description="Return only once committed, saying what was done")] = False
    pinned: Annotated[bool, Meta(description="Show it at every session start. Only if the user asks")] = False


class Author(NamedTuple):
    client: str
    session_id: str | None = None
    call_id: str | None = None


class Saved(Struct, omit_defaults=True):
    id: str
    message: str
    version: int | None = None
    """The topic's new version, once the write is committed."""
    queued: bool = False
    """Set if the write is safe in the inbox, but needed a leader and none has committed it yet."""
    warnings: list[str] = []
    """How the note was stored otherwise than was asked."""


class SubmittedNote:
    """A note that is durably in the inbox."""

    def __init__(self, caller: Caller, request: Create, request_id: str, warnings: list[str], *, wait: bool) -> None:
        self._store, self._request, self._request_id, self._warnings = caller.store, request, request_id, warnings
        self._caller = caller
        self._wait = wait or request.expected_version is not None
        self.needs_leader = self._wait or bool(request.note.topic or request.supersedes or request.buffer)
        """Whether `result` waits, because only the leader can say what becomes of the note."""

    def result(self, *, wait: bool = False) -> Saved:
        """Return what became of the note. It waits `wait_seconds` if that was asked for, else only briefly."""
        note_id = self._request.note.id
        if not self.needs_leader:
            return Saved(note_id, "Saved.")
        if (result := await_result(self._store, self._request_id, self._seconds(wait or self._wait))) is None:
            if self._request.expected_version is not None:
                raise RecallError(
                    f"no leader answered in time, so the outcome is not yet known. The write is queued as "
                    f"{note_id}: call episodic_get on that id before trying again"
                )
            message = "The write is safe and queued; no leader has committed it yet."
            return Saved(note_id, _with_warnings(message, self._warnings), queued=True, warnings=self._warnings)
        if result.get("error") == "conflict":
            raise Conflict(self._conflict(result))
        if "error" in result:
            raise BadInput(result["error"])
        warnings = result.get("warnings", [])
        return Saved(note_id, _with_warnings(_what_was_done(result), warnings), result.get("version"), False, warnings)

    def _seconds(self, wait: bool) -> float:
        if wait:
            return load_settings(self._store).wait_seconds
        leader = holder(self._store.home)
        return _BRIEF_WAIT_SECONDS if leader and leader.state != "stalled" and not leader.failures.get("inbox") else 0

    def _conflict(self, result: Result) -> str:
        text = "It has no current text."
        with self._caller.view() as view:
            if current := view.get(result["current"]):
                content = view.with_topic_text(current, max_bytes=_CONFLICT_BYTES + 1).content.encode()
                text = f"Current text:\n{content[:_CONFLICT_BYTES].decode(errors='ignore')}"
                if len(content) > _CONFLICT_BYTES:
                    text += f"\n[cut here: episodic_get on {current.id} reads all of it]"
                if author := author_of(current):
                    text = f"Its last writer was the teammate {author}. {text}"
                if view.conflicts_with(current):
                    text = (
                        f"Another machine wrote to it at the same time: episodic_get on {current.id} has both. {text}"
                    )
        return (
            f"conflict: topic {self._request.note.topic!r} is at version {result['version']}, so nothing was saved. "
            f"Write again with expected_version {result['version']}. {text}"
        )


def save_note(caller: Caller, arguments: NoteArguments, author: Author) -> Saved:
    """Save a note for a caller that is not a window. If the note needs a leader and nobody leads, one is started."""
    if arguments.pinned:
        _migrate_first(caller)
    submitted = submit_note(caller, arguments, author)
    if not submitted.needs_leader:
        return submitted.result()
    with ExitStack() as stack:
        try:
            stack.enter_context(leader_present(caller.store))
        except StoreUnavailable:
            # The note is safe in the inbox, and the reply must not suggest otherwise.
            return submitted.result()
        return submitted.result(wait=True)


def _migrate_first(caller: Caller) -> None:
    """Have a leader migrate an older store, which an earlier release could lead. That one would drop a note's pin."""
    with suppress(StoreUnavailable, StoreDamaged):
        with snapshot(caller.store) as db:
            is_older = format_of(db) < FORMAT
        if is_older:
            with leader_present(caller.store) as leader:
                leader.wait_for_inbox()


def submit_note(caller: Caller, arguments: NoteArguments, author: Author) -> SubmittedNote:
    """Check a note, and put it durably in the inbox. Whatever can be refused without the leader is refused here."""
    _check(arguments)
    caller.check_recorded("nothing was saved")
    buffer = caller.redactor().deep(arguments.buffer)
    request = Create(_note(caller, arguments, author), arguments.expected_version, [], buffer, arguments.parts)
    request.pinned = arguments.pinned
    named = [arguments.supersedes] if isinstance(arguments.supersedes, str) else arguments.supersedes
    warnings = link_corrections(caller, request, [key for key in named if key]) if any(named) else []
    if request.note.applies_to == USER_SCOPE and caller.is_confined():
        raise NotAllowed("the `confine` setting keeps agents from saving a note that applies to other projects")
    if request.note.project == caller.project:
        # The identity is a digest. The remote's name stays out of the inbox, where it would need redacting.
        request.folder = on_disk(caller.project)._replace(remote=None)
        request.other_folders = folders_with_common_topics(caller) if request.note.topic else []
    if buffer:
        _check_buffer(caller, request)
    request_id = queue.submit(caller.store, _checked_at_hub(caller, request) or request)
    return SubmittedNote(caller, request, request_id, warnings, wait=arguments.wait)


def _checked_at_hub(caller: Caller, request: Create) -> CreateCheckedAtHub | None:
    """Return the request that has a hub check `expected_version`, if there is a hub and a version to check."""
    if request.expected_version is not None:
        with suppress(StoreUnavailable, StoreDamaged), snapshot(caller.store) as db:
            if link.current(db):
                return CreateCheckedAtHub(request, load_settings(caller.store).wait_seconds * _SHARE_OF_WAIT_FOR_HUB)
    return None


def _note(caller: Caller, arguments: NoteArguments, author: Author) -> Memory:
    redactor = caller.redactor()
    note = Memory(
        id=str(uuid.uuid4()),
        kind="note",
        subject=arguments.subject.strip(),
        content=arguments.content,
        keywords=list(dict.fromkeys(word.strip() for word in arguments.keywords if word.strip())),
        applies_to=arguments.applies_to,
        occurred_at=clock.now(),
        project=USER_FOLDER if arguments.applies_to == USER_SCOPE else caller.project,
        origin=origins.SAVED,
        client=author.client,
        session_id=redactor.deep(author.session_id),
        call_id=redactor.deep(author.call_id),
        topic=(arguments.topic or "").strip() or None,
        confidence=arguments.confidence,
    )
    note = redacted_memory(note, redactor)
    if not note.content.strip():
        cause = " once its <private> parts are left out" if arguments.content.strip() else ""
        raise BadInput(f"content is empty{cause}")
    note.subject = note.subject or subject_of(note.content)
    return note


def _check_buffer(caller: Caller, request: Create) -> None:
    """Refuse a part that does not fit the parts that wait. A database that cannot be read is no reason to refuse."""
    note = request.note
    try:
        with caller.view() as view:
            queued = [
                c
                for c in view.pending.uncommitted(view.db)
                if (c.note.project, c.buffer) == (note.project, request.buffer)
            ]
            stored = buffers.waiting_parts(view.db, note.project, request.buffer)
    except (StoreUnavailable, StoreDamaged):
        return
    # Once the queued parts may complete the buffer, this part may begin a new one.
    wanted = [*(create.parts for create in queued), *(part.details.get("parts") for part in stored)]
    if len(stored) + len(queued) >= max((count for count in wanted if isinstance(count, int)), default=float("inf")):
        return
    waiting = [*stored, *(create.note for create in queued)]
    if sum(len(part.content) for part in (*waiting, note)) > limits.CONTENT_CHARS:
        raise BadInput(f"this part would take the buffer past a note's limit of {limits.CONTENT_CHARS:,} characters")
    other_topics = {part.topic or part.details.get("topic") for part in waiting} - {None, note.topic}
    if note.topic and other_topics:
        raise BadInput(f"the buffer's earlier parts have the topic {other_topics.pop()!r}, and a note has only one")


def _check(arguments: NoteArguments) -> None:
    limits.check_length("content", arguments.content, limits.CONTENT_CHARS)
    for name in ("subject", "applies_to", "topic", "buffer"):
        limits.check_length(name, getattr(arguments, name), limits.LABEL_CHARS)
    for name in ("keywords", "supersedes"):
        if isinstance(listed := getattr(arguments, name), list) and len(listed) > limits.KEYWORDS:
            raise BadInput(f"{name} has {len(listed)} entries, and the limit is {limits.KEYWORDS}")
    for keyword in arguments.keywords:
        limits.check_length("a keyword", keyword, limits.LABEL_CHARS)
    if is_private_to_the_end(arguments.content):
        raise BadInput("content has a <private> that is never closed, which would drop the rest: add </private>")
    check_scope("applies_to", arguments.applies_to)
    if arguments.expected_version is not None and not (arguments.topic or "").strip():
        raise BadInput("expected_version needs a topic")
    if arguments.expected_version is not None and arguments.buffer:
        raise BadInput("expected_version cannot be used with buffer")
    if arguments.confidence is not None and not 0 <= arguments.confidence <= 1:
        raise BadInput("confidence must be between 0 and 1")
    if arguments.parts and not arguments.buffer:
        raise BadInput("parts needs a buffer")


def _what_was_done(result: Result) -> str:
    if "completed" in result:
        return f"The buffer is complete, and now appears as {result['completed']}."
    if "buffered" in result:
        return f"Held in the buffer as part {result['buffered']} of {result['parts'] or 'an open number'}."
    if "version" in result:
        done = "Added to" if result["added"] else "Set the text of"
        return f"{done} the topic, as version {result['version']}."
    retired = result.get("superseded")
    return f"Committed, superseding {', '.join(retired)}." if retired else "Committed."


def _with_warnings(message: str, warnings: list[str]) -> str:
    return " ".join([message, *(f"Warning: {warning}." for warning in warnings)])
