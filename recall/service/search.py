"""Searches memories, and cuts the hits to a budget of tokens."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from logs.limits import BYTES_PER_TOKEN
from logs.memory import KINDS, Kind, Memory, subject_of
from logs.teammates import author_of
from logs.view import ReadView
from recall.search.strength import MatchStrength
from recall.service.caller import Caller
from recall.service.memories import display_text
from recall.service.search_arguments import SearchArguments

EPISODIC: tuple[Kind, ...] = tuple(kind for kind in KINDS if kind != "thinking")
THINKING: tuple[Kind, ...] = ("thinking",)

_SUBJECT_CHARS = 200
_PREVIEW_CHARS = 120
_MAX_KEYWORDS, _KEYWORD_CHARS = 20, 60


class SearchHit(Struct, kw_only=True, omit_defaults=True):
    id: str
    kind: Kind
    subject: str
    content: str
    """The memory's text or, if that exceeds its share of the budget, the passage that matches."""
    keywords: list[str]
    applies_to: str
    occurred_at: str
    project: str
    session_id: str | None
    topic: str | None = None
    version: int | None = None
    client: str | None = None
    """For a note, the client that saved it."""
    origin: str | None = None
    """For a note, how it came into the store."""
    author: str | None = None
    """The teammate who wrote it."""
    conflicts: list[str] = []
    """For a topic, the ids of the versions that another machine wrote at the same time."""
    confidence: float | None = None
    failed: bool = False
    abandoned: bool = False
    """Whether it was rewound, undone or refused."""
    similarity: float
    """From 0 to 1."""
    asked: str | None = None
    """For a reply, the start of the prompt that it answers."""
    then: str | None = None
    """For a failed action, the start of what was done next."""
    explain: dict[str, float] | None = None
    """The score, part by part, if that was asked for."""


class _NoteHit(SearchHit, kw_only=True):
    """A note's JSON has `client` even if it is null, so here the field has no default."""

    client: str | None


class SearchResult(Struct):
    match: MatchStrength
    """How likely the results are to hold an answer."""
    results: list[SearchHit]
    total: int
    """The length of `results`."""
    tokens_used: int
    warnings: list[str]
    """Why the results may be stale or incomplete."""


def search(
    caller: Caller, arguments: SearchArguments, default_kinds: Sequence[Kind] = EPISODIC, *, explain: bool = False
) -> SearchResult:
    """Return the best memories for a query. `default_kinds` are searched unless the arguments name a kind."""
    # NumPy and Whoosh cost a window nothing until it searches.
    from recall.search.rerank.snippets import snippet
    from recall.search.snippets import divide_budget
    from recall.service import retrieval

    request = retrieval.request_for(caller, arguments, default_kinds)
    results = []
    with retrieval.searchable_view(caller) as view:
        ranked = retrieval.rank(caller, view, request)
        texts = [display_text(view, memory) for _, memory in ranked.hits]
        shares = divide_budget([len(text.encode()) for text in texts], arguments.max_tokens * BYTES_PER_TOKEN)
        for (hit, memory), text, share in zip(ranked.hits, texts, shares, strict=False):
            content = snippet(text, memory, ranked.passages, ranked.term_weights, share)
            results.append(_search_hit(view, memory, content, hit.similarity, hit.parts if explain else None))
    tokens_used = math.ceil(sum(len(result.content.encode()) for result in results) / BYTES_PER_TOKEN)
    return SearchResult(ranked.match, results, len(results), tokens_used, ranked.warnings)


def _search_hit(
    view: ReadView, memory: Memory, content: str, similarity: float, parts: Mapping[str, float] | None
) -> SearchHit:
    is_note = memory.kind == "note"
    return (_NoteHit if is_note else SearchHit)(
        id=memory.id,
        kind=memory.kind,
        subject=subject_of(memory.subject, _SUBJECT_CHARS) if len(memory.subject) > _SUBJECT_CHARS else memory.subject,
        content=content,
        keywords=[keyword[:_KEYWORD_CHARS] for keyword in memory.keywords[:_MAX_KEYWORDS]],
        applies_to=memory.applies_to,
        occurred_at=memory.occurred_at,
        project=view.project_path(memory.project),
        session_id=memory.session_id,
        topic=memory.topic or None,
        version=memory.version or None,
        client=memory.client if is_note else None,
        origin=memory.origin if is_note else None,
        author=author_of(memory),
        conflicts=[rival.id for rival in view.conflicts_with(memory)],
        confidence=memory.confidence,
        failed=memory.failed,
        abandoned=memory.abandoned,
        similarity=similarity,
        asked=_preview(view.adjacent_turn(memory, ("prompt",), after=False)) if memory.kind == "reply" else None,
        then=_preview(view.adjacent_turn(memory, ("action", "reply"), after=True)) if memory.failed else None,
        explain=None if parts is None else {name: round(value, 4) for name, value in parts.items()},
    )


def _preview(turn: Memory | None) -> str | None:
    if turn is None:
        return None
    return subject_of(" ".join(turn.content[:400].split()), _PREVIEW_CHARS) or None
