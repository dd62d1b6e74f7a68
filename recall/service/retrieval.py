"""Runs the searcher for a caller: checks the arguments, opens a view that the index agrees with, and adds warnings.

This imports NumPy and Whoosh, so other modules import it only when they search.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from leader.stamp import holder
from logs import limits
from logs.inbox import doorbell
from logs.memory import Kind, check_scope
from logs.view import ReadView
from recall.search.filters import Filters
from recall.search.query import Query
from recall.search.request import SearchRequest
from recall.search.rerank.retrieval import Retrieval
from recall.search.searcher import RankedHits
from recall.service.caller import Caller
from recall.service.client_names import checked_client
from recall.service.filter_arguments import checked_label, checked_period, project_file
from recall.service.project_names import UnknownProject
from recall.service.search_arguments import SearchArguments
from recall.service.search_warnings import project_warnings, store_warnings

_LEADER_WAIT_SECONDS = 0.5
_MISSING_PART_RETRIES = 2


def request_for(
    caller: Caller, arguments: SearchArguments, default_kinds: Sequence[Kind], *, unfinished: bool = False
) -> SearchRequest:
    """Check a search's arguments, and return the searcher's request. If `unfinished`, the user is still typing."""
    is_semantic = caller.settings().embedder != "off"
    query = Query(arguments.query, unfinished=unfinished)
    try:
        project = caller.resolve_project(arguments.project)
    except UnknownProject:
        # Its transcripts may not have been read yet, so the search goes ahead, and a warning names the choices.
        project = caller.resolve_project(arguments.project, may_be_new=True)
    filters = _filters(arguments, default_kinds, project or caller.project)
    topic_bytes = arguments.max_tokens * limits.BYTES_PER_TOKEN
    return SearchRequest(query, project, filters, arguments.limit, topic_bytes, is_semantic)


@contextmanager
def searchable_view(caller: Caller) -> Iterator[ReadView]:
    """Open a view, and bring the caller's searcher to the same state.

    It reads the inbox, then the database, then the index: the reverse of the order in which they are written.
    """
    searcher = caller.searcher()
    with searcher.lock:
        deadline = time.monotonic() + _LEADER_WAIT_SECONDS
        for attempt in count():
            with caller.view() as view:
                searcher.refresh(view)
                # The leader can merge a part away just after the snapshot began.
                lost_a_part = searcher.index.has_missing_parts and attempt < _MISSING_PART_RETRIES
                if not lost_a_part and not (time.monotonic() < deadline and _is_commit_imminent(caller, view)):
                    yield view
                    return
            doorbell.ring(caller.store)
            time.sleep(0.003)


def rank(caller: Caller, view: ReadView, request: SearchRequest) -> RankedHits:
    """Search a view from `searchable_view`, and warn of whatever the store lacks."""
    searcher = caller.searcher()
    ranked = searcher.search(view, request)
    ranked.warnings[:0] = store_warnings(caller, view, searcher.index.unsearched)
    if not ranked.hits:
        ranked.warnings += project_warnings(caller, view, request.project)
    return ranked


def first_stage(caller: Caller, view: ReadView, request: SearchRequest) -> tuple[Retrieval | None, list[str]]:
    """Score a view from `searchable_view` without choosing hits, and return the scores and the warnings."""
    searcher = caller.searcher()
    retrieval = searcher.retrieve(view, request)
    warnings = store_warnings(caller, view, searcher.index.unsearched)
    return retrieval, warnings + (retrieval.warnings if retrieval else project_warnings(caller, view, request.project))


def _is_commit_imminent(caller: Caller, view: ReadView) -> bool:
    """Tell whether a working leader is about to commit a write that no reader can show before then."""
    if not view.queued.needing_leader:
        return False
    leader = holder(caller.store.home)
    return leader is not None and leader.state != "stalled"


def _filters(arguments: SearchArguments, default_kinds: Sequence[Kind], project: str) -> Filters:
    scope, file, branch, session_id, topic = labels = [
        checked_label(name, getattr(arguments, name)) for name in ("scope", "file", "branch", "session_id", "topic")
    ]
    if scope:
        check_scope("scope", scope)
    kinds = [arguments.kind] if isinstance(arguments.kind, str) else arguments.kind
    since, until = checked_period(arguments.since, arguments.until)
    limits.check_length("author", arguments.author, limits.LABEL_CHARS)
    author = (arguments.author or "").strip().encode(errors="replace").decode() or None
    return Filters(
        kinds=kinds or default_kinds,
        since=since,
        until=until,
        scope=scope,
        file=file and project_file(file, project),
        branch=branch,
        session_id=session_id,
        topic=topic,
        client=checked_client(arguments.client),
        author=author,
        is_narrowed=bool(any(labels) or arguments.client or author or kinds or since or until),
    )
