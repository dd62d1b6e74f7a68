"""Reads one memory, with its history and related notes."""

from collections import Counter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from logs import limits, origins
from logs.db import mentions, topics
from logs.memory import Kind, Memory, State, subject_of
from logs.teammates import author_of
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.memory_pages import EarlierVersion, MemoryCursor, conflicting_versions, memory_page

_RELATED_NOTES = 5
_MENTIONS_COMPARED = 50
_CANDIDATES = 200
_TOPIC_PAGE_TOKENS = 10_000


class GetArguments(Struct, forbid_unknown_fields=True):
    id: str
    cursor: Annotated[str, Meta(description="next_cursor of an earlier page")] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None


class RelatedNote(Struct):
    id: str
    subject: str


class MemoryDetail(Struct, kw_only=True, omit_defaults=True):
    """One memory, or one page of it. The JSON leaves out each field that has its default value."""

    id: str
    kind: Kind
    subject: str
    content: str
    keywords: list[str]
    applies_to: str
    occurred_at: str
    project: str
    session_id: str | None
    topic: str | None = None
    version: int | None = None
    client: str | None
    origin: str | None = None
    """Where a note came from. Other kinds have none."""
    author: str | None = None
    """The teammate who wrote it."""
    conflicts: list[EarlierVersion] = []
    """For a topic, the versions that another machine wrote at the same time. Setting the topic's text settles them."""
    confidence: float | None = None
    failed: bool = False
    abandoned: bool = False
    """Whether it was rewound, undone or refused."""
    pinned: bool = False
    branch: str | None = None
    files: list[str] = []
    superseded_by: str | None = None
    parents: list[str] = []
    """The ids of the memories that this one supersedes."""
    sources: list[str] = []
    """The ids of the memories whose text this one was made from."""
    details: dict[str, Any] = {}
    state: State | Literal["queued"] = "current"
    history: list[EarlierVersion] | None = None
    """A topic's earlier versions, newest first. It is None for a memory that is no version of a topic."""
    next_cursor: str | None = None
    related: list[RelatedNote]
    """Notes that mention the same files and identifiers. Only the first page lists them."""


def get_memory(caller: Caller, arguments: GetArguments, *, text_cursor_only: bool = False) -> MemoryDetail:
    """Return a memory with its history and related notes.

    A topic comes in pages, and so does any memory if `max_tokens` is given. The pages' `content` concatenates to
    the text, and their `history` to the earlier versions. With `text_cursor_only`, there is a `next_cursor` only
    if it leads to more text, for a reader that takes the history from `list_history`.
    """
    with caller.view() as view:
        memory = view.find(arguments.id)
        if arguments.cursor:
            start = MemoryCursor.parse(arguments.cursor)
        else:
            start = MemoryCursor(is_topic_text=memory.state == "current")
        shown = view.with_topic_text(memory) if start.is_topic_text else memory
        max_tokens = arguments.max_tokens or (_TOPIC_PAGE_TOKENS if memory.topic else None)
        versions = view.earlier_versions(memory, start.below_version)
        page = memory_page(display_text(view, shown), versions, start, max_tokens)
        project, is_pinned = view.project_path(memory.project), view.is_pinned(memory)
        conflicts = [] if arguments.cursor else conflicting_versions(view, memory)
        related = [] if arguments.cursor else _related_notes(view, memory)
    return MemoryDetail(
        id=memory.id,
        kind=memory.kind,
        subject=memory.subject,
        content=page.content,
        keywords=shown.keywords[: limits.KEYWORDS] if memory.version else memory.keywords,
        applies_to=memory.applies_to,
        occurred_at=memory.occurred_at,
        project=project,
        pinned=is_pinned,
        session_id=memory.session_id,
        topic=memory.topic or None,
        version=memory.version or None,
        client=memory.client,
        origin=memory.origin if memory.kind == "note" else None,
        author=author_of(memory),
        conflicts=conflicts,
        confidence=memory.confidence,
        failed=memory.failed,
        abandoned=memory.abandoned,
        branch=memory.branch or None,
        files=memory.files,
        superseded_by=memory.superseded_by or None,
        parents=memory.parents,
        sources=memory.sources,
        details=memory.details,
        state=_shown_state(memory),
        history=page.history if memory.version else None,
        next_cursor=None if text_cursor_only and not page.has_more_text else page.next_cursor,
        related=[RelatedNote(note.id, note.subject) for note in related],
    )


def has_own_subject(note: Memory) -> bool:
    """Tell whether a note's subject was chosen for it, and not taken from its first line."""
    # The subject of a memory file's entry is its first line without the list marker.
    # Imported here, because every search imports this module.
    from indexer.claude_memory.parser import identity

    entry_line = identity(note.content.partition("\n")[0])
    return note.subject not in (subject_of(note.content), subject_of(entry_line))


def display_text(view: ReadView, memory: Memory) -> str:
    """Return a memory's content as readers get it: a thought comes with the reply that followed it."""
    if memory.kind != "thinking" or memory.origin not in (origins.TRANSCRIPT, origins.TEAMMATE):
        return memory.content
    text = f"## Thought\n\n{memory.content}"
    following = view.adjacent_turn(memory, ("reply", "prompt"), after=True)
    if following and following.kind == "reply":
        text += f"\n\n## Output\n\n{following.content}"
    return text


def _shown_state(memory: Memory) -> State | Literal["queued"]:
    if not memory.seq:
        return "queued"
    # msgspec recognises a default by identity, so the database's own copy of "current" would appear in the JSON.
    return "current" if memory.state == "current" else memory.state


def _related_notes(view: ReadView, memory: Memory) -> list[Memory]:
    """Return the current notes of the same project that share the most mentions with a memory. Rare ones count more."""
    scores: Counter[int] = Counter()
    for name in mentions.of_memory(memory)[:_MENTIONS_COMPARED]:
        seqs = mentions.notes_naming(view.db, name, most=_CANDIDATES)
        scores.update(dict.fromkeys(seqs, 1000 // max(len(seqs), 1)))
    ranked = [seq for seq, _ in scores.most_common(_CANDIDATES)]
    notes = view.by_seq(ranked)
    related: dict[str, Memory] = {}
    folders = view.folders(memory.project) or []
    for note in (notes[seq] for seq in ranked if seq in notes and notes[seq].project in folders):
        # A topic's current version stands for its earlier additions.
        current = topics.current_version(view.db, note.project, note.topic) if note.topic else note
        if current and current.state == "current" and current.base == note.base and current.id not in view.hidden:
            related[current.id] = current
    related.pop(memory.id, None)
    return list(related.values())[:_RELATED_NOTES]
