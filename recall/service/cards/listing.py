"""Lists the cards of sessions: the newest, the best for a query, or those that changed a file."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from indexer.cards import tables
from indexer.cards.tables import SessionFilter
from logs.db.session_log import Session
from logs.errors import BadInput
from logs.memory import KINDS
from logs.view import ReadView
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.cards.card import SessionCard, card_of
from recall.service.cards.changes import changes_of
from recall.service.cards.conversation import Conversation
from recall.service.client_names import checked_client
from recall.service.filter_arguments import checked_label, checked_period, project_file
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


def list_sessions(caller: Caller, arguments: ListArguments) -> SessionList:
    """Return the cards of the sessions that pass the filters: best first for a query, and otherwise newest first."""
    for name, least in (("limit", 1), ("offset", 0)):
        if not least <= getattr(arguments, name) <= _MAX_COUNT:
            raise BadInput(f"{name} must be from {least} to {_MAX_COUNT:,}")
    project = caller.resolve_project(arguments.project)
    if arguments.query and arguments.query.strip():
        return _best_sessions(caller, project, arguments.query, arguments)
    with caller.view() as view:
        wanted = _filter(caller, view, project, arguments)
        return _page(view, tables.session_ids(view.db, wanted), wanted, arguments)


def _filter(caller: Caller, view: ReadView, project: str | None, arguments: ListArguments) -> SessionFilter:
    view.check_project(project)
    since, until = checked_period(arguments.since or None, arguments.until or None)
    file, branch = checked_label("file", arguments.file), checked_label("branch", arguments.branch)
    path = project_file(file, project or caller.project) if file else None
    return SessionFilter(view.folders(project), since, until, path, branch or None, checked_client(arguments.client))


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
        matching = tables.sessions_of_turns(view.db, best_turn_of_each_session(scores) if scores else [])
        titled = tables.sessions_titled(view.db, query.replace('"', " ").lower().split())
        # A title that is about to be erased must not be found either.
        titled = {session_id for session_id in titled if not view.is_being_forgotten(session_id)}
        candidates = dict.fromkeys([*matching, *filter(titled.__contains__, passing)])
        ranked = sorted(candidates, key=titled.__contains__, reverse=True)
        page = _page(view, filter(set(passing).__contains__, ranked), wanted, arguments)
    page.warnings = warnings
    return page


def _page(view: ReadView, session_ids: Iterable[str], wanted: SessionFilter, arguments: ListArguments) -> SessionList:
    visible = filter(None, map(view.session, session_ids))
    sessions = islice((each for each in visible if _is_listed(view, each, wanted.file)), arguments.offset, None)
    page = SessionList([_card(view, session, wanted) for session in islice(sessions, arguments.limit)])
    if next(sessions, None):
        page.next_offset = arguments.offset + len(page.sessions)
    return page


def _is_listed(view: ReadView, session: Session, file: str | None) -> bool:
    """Tell whether a session still has a turn, or an edit of the file, once its forgotten turns are left out."""
    if not view.is_being_forgotten(session.id):
        return True
    return bool(changes_of(Conversation(view, session), file, 1) if file else view.turn_count(session.id))


def _card(view: ReadView, session: Session, wanted: SessionFilter) -> SessionCard:
    conversation = Conversation(view, session)
    card = card_of(conversation)
    if wanted.file:
        card.changes = changes_of(conversation, wanted.file, _CHANGES_PER_SESSION)
    return card
