"""Lists the cards of sessions: the newest, the best for a query, or those that changed a file."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Annotated

from msgspec import Meta, Struct

from indexer.cards import tables
from indexer.cards.conversation import Conversation
from indexer.cards.tables import EditRow, SessionFilter
from logs.checkouts import checkout_root, relative_path
from logs.errors import BadInput
from logs.memory import KINDS
from logs.paths import expanded
from logs.view import ReadView
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.cards.card import SessionCard, card_of
from recall.service.cards.file_history import changes_of, edits_of, stored_paths
from recall.service.client_names import checked_client
from recall.service.filter_arguments import checked_label, checked_period
from recall.service.search_arguments import SearchArguments

_CHANGES_PER_SESSION = 10
_MAX_COUNT = 2**31


class ListArguments(Struct, forbid_unknown_fields=True):
    query: str | None = None
    project: Annotated[str, Meta(description="A path, or all")] | None = None
    since: Annotated[str, Meta(description="A date, 3d or last week")] | None = None
    until: str | None = None
    file: str | None = None
    branch: str | None = None
    client: str | None = None
    limit: int = 10
    offset: int = 0


class SessionList(Struct, omit_defaults=True):
    sessions: list[SessionCard]
    next_offset: int | None = None
    """The `offset` of the next page, if there is one."""
    warnings: list[str] = []
    """For a query, why the results may be stale or incomplete."""


class ChangedFile(Struct):
    project: str
    path: str
    ended_at: str
    """When the last session that changed it ended."""


def list_sessions(caller: Caller, arguments: ListArguments) -> SessionList:
    """Return the cards of the sessions that pass the filters: best first for a query, and otherwise newest first."""
    for name, least in (("limit", 1), ("offset", 0)):
        if not least <= getattr(arguments, name) <= _MAX_COUNT:
            raise BadInput(f"{name} must be from {least} to {_MAX_COUNT:,}")
    project = caller.resolve_project_to_read(arguments.project)
    if arguments.query and arguments.query.strip():
        return _best_sessions(caller, project, arguments.query, arguments)
    with caller.view() as view:
        wanted = _filter(caller, view, project, arguments)
        return _page(view, tables.session_ids(view.db, wanted), wanted, arguments)


def list_changed_files(caller: Caller, project: str | None, limit: int) -> list[ChangedFile]:
    """Return the files that the latest sessions changed, each once."""
    scope = caller.resolve_project_to_read(project)
    files: dict[tuple[str, str], ChangedFile] = {}
    with caller.view() as view:
        view.check_project(scope)
        for session in filter(None, map(view.session, tables.session_ids(view.db, SessionFilter(view.folders(scope))))):
            for path in view.changed_files(session.id):
                key = view.project_path(session.project), relative_path(path, session.project, session.cwd)
                files.setdefault(key, ChangedFile(*key, session.ended_at))
            if len(files) >= limit:
                break
    return list(files.values())[:limit]


def _filter(caller: Caller, view: ReadView, project: str | None, arguments: ListArguments) -> SessionFilter:
    view.check_project(project)
    since, until = checked_period(arguments.since or None, arguments.until or None)
    file, branch = checked_label("file", arguments.file), checked_label("branch", arguments.branch)
    paths = stored_paths(view, project, _as_meant(caller, file)) if file else None
    return SessionFilter(view.folders(project), since, until, paths, branch or None, checked_client(arguments.client))


def _as_meant(caller: Caller, file: str) -> str:
    """Return a file's path from the root of its repository, or as it was given if that tells no more."""
    given = os.path.normpath(expanded("file", file))
    from_here = os.path.abspath(os.path.join(caller.directory, given))
    if not (os.path.exists(from_here) or os.path.isabs(given) or given.startswith(os.pardir)):
        return given
    # The file may be in a worktree, whose root is not the project's.
    return os.path.relpath(from_here, root) if (root := checkout_root(from_here)) else from_here


def _best_sessions(caller: Caller, project: str | None, query: str, arguments: ListArguments) -> SessionList:
    # NumPy and Whoosh cost a window nothing until it searches.
    from recall.search.sessions import best_turn_of_each_session
    from recall.service import retrieval

    kinds = [kind for kind in KINDS if kind not in ("note", "thinking")]
    request = retrieval.request_for(caller, SearchArguments(query, project=project or ALL_PROJECTS), kinds)
    with retrieval.searchable_view(caller) as view:
        wanted = _filter(caller, view, project, arguments)
        passing = tables.session_ids(view.db, wanted)
        scores, warnings = retrieval.first_stage(caller, view, request)
        titled = tables.sessions_titled(view.db, query.replace('"', " ").lower().split())
        # A title that is about to be erased must not be found either.
        first = (key for key in passing if key in titled and not view.is_being_forgotten(key))
        matching = tables.sessions_of_turns(view.db, best_turn_of_each_session(scores) if scores else [])
        page = _page(view, _once_each(chain(first, matching), among=set(passing)), wanted, arguments)
    page.warnings = warnings
    return page


def _once_each(session_ids: Iterable[str], among: set[str]) -> Iterator[str]:
    for session_id in session_ids:
        if session_id in among:
            among.remove(session_id)
            yield session_id


def _page(view: ReadView, session_ids: Iterable[str], wanted: SessionFilter, arguments: ListArguments) -> SessionList:
    listed = islice(_listed(view, session_ids, wanted), arguments.offset, None)
    page = SessionList([_card(*each) for each in islice(listed, arguments.limit)])
    if next(listed, None):
        page.next_offset = arguments.offset + len(page.sessions)
    return page


def _listed(
    view: ReadView, session_ids: Iterable[str], wanted: SessionFilter
) -> Iterator[tuple[Conversation, list[EditRow]]]:
    """Yield the sessions that have a turn which the reader may see. In a file's history, they need such an edit."""
    for session in filter(None, map(view.session, session_ids)):
        conversation = Conversation(view, session)
        if wanted.paths:
            if edits := edits_of(conversation, wanted.paths):
                yield conversation, edits
        elif not view.hidden_seqs or view.turn_count(session.id):
            yield conversation, []


def _card(conversation: Conversation, edits: list[EditRow]) -> SessionCard:
    card = card_of(conversation.view, conversation.session)
    if edits:
        changes = changes_of(conversation, edits, _CHANGES_PER_SESSION + 1)
        card.changes, card.earlier_changes = changes[-_CHANGES_PER_SESSION:], len(changes) > _CHANGES_PER_SESSION
    return card
