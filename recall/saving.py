"""Saving a note."""

import uuid
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from logs import clock, inbox, limits, memory_log, origins
from logs.database import snapshot
from logs.errors import BadInput, RecallError
from logs.memory import Memory, check_scope, subject_of
from logs.redaction import is_private_to_the_end, redacted_memory
from logs.requests import Create, Verdict
from logs.settings import load_settings
from recall.caller import Caller
from recall.leading import await_verdict
from recall.reading import find

_CONFLICT_CHARS = 30_000


class NoteArguments(Struct, forbid_unknown_fields=True):
    subject: Annotated[str, Meta(description="One line that says what this is about")]
    content: Annotated[str, Meta(description="The fact, decision or lesson, with its reason")]
    keywords: list[str] = []
    applies_to: Annotated[str, Meta(description="global, file:<path> or area:<name>")] = "global"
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


class Author(NamedTuple):
    client: str
    session_id: str | None = None
    call_id: str | None = None


class Saving:
    """Constructing one makes the note durable. `outcome` then waits for the leader, if that was asked for."""

    def __init__(self, caller: Caller, arguments: NoteArguments, author: Author) -> None:
        self._store = caller.store
        self._settings = load_settings(caller.store)
        self._request = _request(caller, arguments, author)
        caller.check_recorded("nothing was saved")
        self.waits = arguments.wait or arguments.expected_version is not None
        self._receipt_id = inbox.submit(caller.store, self._request)

    def outcome(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"success": True, "id": self._request.note.id, "message": "Saved."}
        if not self.waits:
            return reply
        if (verdict := await_verdict(self._store, self._receipt_id, self._settings.wait_seconds)) is None:
            if self._request.expected_version is not None:
                raise RecallError(
                    f"no leader answered in time, so the outcome is not yet known. The write is queued as "
                    f"{reply['id']}: call episodic_get on that id before trying again"
                )
            return reply | {
                "queued": True,
                "message": "The write is safe and queued; no leader has committed it yet.",
            }
        if verdict.get("error") == "conflict":
            raise RecallError(self._conflict(verdict))
        if "error" in verdict:
            raise BadInput(verdict["error"])
        versioned = {"version": verdict["version"]} if "version" in verdict else {}
        return reply | versioned | {"message": self._what_was_done(verdict)}

    def _conflict(self, verdict: Verdict) -> str:
        with snapshot(self._store) as db:
            current = memory_log.get(db, verdict["current"] or "")
        return (
            f"conflict: topic {self._request.note.topic!r} is at version {verdict['version']}, so nothing was saved. "
            f"Write again with expected_version {verdict['version']}. "
            + (f"Current text:\n{current.content[:_CONFLICT_CHARS]}" if current else "It has no current text.")
        )

    def _what_was_done(self, verdict: Verdict) -> str:
        if "completed" in verdict:
            return f"The buffer is complete, and now appears as {verdict['completed']}."
        if "buffered" in verdict:
            return f"Held in the buffer as part {verdict['buffered']} of {verdict['parts'] or 'an open number'}."
        if "version" in verdict:
            done = "Added to" if verdict["added"] else "Set the text of"
            return f"{done} the topic, as version {verdict['version']}."
        retired = verdict.get("superseded")
        return f"Committed, superseding {', '.join(retired)}." if retired else "Committed."


def _request(caller: Caller, arguments: NoteArguments, author: Author) -> Create:
    _check(arguments)
    redactor = caller.redactor()
    note = Memory(
        id=str(uuid.uuid4()),
        kind="note",
        subject=arguments.subject.strip(),
        content=arguments.content,
        keywords=list(dict.fromkeys(word.strip() for word in arguments.keywords if word.strip())),
        applies_to=arguments.applies_to,
        occurred_at=clock.now(),
        project=caller.project,
        origin=origins.SAVED,
        client=redactor.text(author.client),
        session_id=redactor.deep(author.session_id),
        call_id=redactor.deep(author.call_id),
        topic=(arguments.topic or "").strip() or None,
        confidence=arguments.confidence,
    )
    note = redacted_memory(note, redactor)
    if not note.content.strip():
        raise BadInput("content is empty" + " once its <private> parts are left out" * bool(arguments.content.strip()))
    note.subject = note.subject or subject_of(note.content)
    named = [arguments.supersedes] if isinstance(arguments.supersedes, str) else arguments.supersedes
    supersedes = [_note_id(caller, key) for key in named if key]
    return Create(note, arguments.expected_version, supersedes, redactor.deep(arguments.buffer), arguments.parts)


def _note_id(caller: Caller, key: str) -> str:
    try:
        memory = find(caller, key)
    except BadInput as error:
        raise BadInput(f"supersedes: {error}") from error
    if memory.kind != "note":
        raise BadInput(f"supersedes: {key} is a {memory.kind}, and only notes can be superseded")
    if memory.origin == origins.GRAPH:
        raise BadInput(f"supersedes: {key} is part of a knowledge graph, and changes through the graph tools")
    return memory.id


def _check(arguments: NoteArguments) -> None:
    limits.check_length("content", arguments.content, limits.CONTENT_CHARS)
    for name in ("subject", "applies_to", "topic", "buffer"):
        limits.check_length(name, getattr(arguments, name), limits.LABEL_CHARS)
    if len(arguments.keywords) > limits.KEYWORDS:
        raise BadInput(f"keywords has {len(arguments.keywords)} entries, and the limit is {limits.KEYWORDS}")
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
