"""The Python API: a facade over the service layer for scripts and agent frameworks. docs/python.md is its manual."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from logs.errors import BadInput, Closed, StoreUnavailable, bad_argument
from logs.memory import Kind
from logs.projects import current_directory, project_of
from logs.store import Store
from recall.service.answers.ask import ask
from recall.service.answers.results import Answer, AskArguments
from recall.service.caller import Caller
from recall.service.cards.card import SessionCard
from recall.service.cards.listing import ListArguments, list_sessions
from recall.service.forget import Forgotten, Selection, forget_and_erase, plan_forget
from recall.service.indexing import IndexResult, update_index
from recall.service.memories import GetArguments, MemoryDetail, get_memory
from recall.service.notes import Author, NoteArguments, Saved, save_note
from recall.service.search import SearchResult, search
from recall.service.search_arguments import SearchArguments
from recall.service.sessions import PageArguments, SessionPage, read_session
from recall.service.status import Status, get_status
from recall.service.turns import View

A = TypeVar("A")
StrPath = str | os.PathLike[str]

# Without any handler, Python prints a library's warnings to standard error.
for _package in ("recall", "indexer", "leader", "logs"):
    logging.getLogger(_package).addHandler(logging.NullHandler())


class _OpenArguments(Struct):
    project: Annotated[str, Meta(min_length=1)] | None
    home: Annotated[str, Meta(min_length=1)] | None


class _IndexArguments(Struct):
    rebuild: bool
    embed: bool


class Recall:
    """One project's memories. Its methods may be called from any number of threads, and raise `RecallError`."""

    def __init__(self, project: StrPath | None = None, *, home: StrPath | None = None) -> None:
        """`project` defaults to the working directory's, and `home` to the store that the command line uses."""
        given = _checked(_OpenArguments, project=project, home=home)
        with _typed_errors():
            store = Store.locate() if given.home is None else Store.at("home", given.home)
            store.is_embedded = True
            if given.project is None:
                chosen: str | None = project_of(current_directory())
            else:
                chosen = Caller(store, "", directory=os.curdir).resolve_project(given.project, may_be_new=True)
        if chosen is None:
            raise BadInput("project must be a folder. To search every project, pass project='all' to search()")
        self._caller = Caller(store, chosen, directory=os.curdir)
        self._state = threading.Condition()
        self._calls_running = 0
        self._is_closed = False

    def __enter__(self) -> Self:
        with self._call():
            return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait for the calls that are running, then release every file and thread. Closing again does nothing."""
        with self._state:
            self._is_closed = True
            self._state.wait_for(lambda: self._calls_running == 0)
            self._caller.close()

    def save(
        self,
        content: str,
        *,
        subject: str = "",
        keywords: Sequence[str] = (),
        applies_to: str = "global",
        topic: str | None = None,
        expected_version: int | None = None,
        supersedes: str | Sequence[str] = (),
        confidence: float | None = None,
        buffer: str | None = None,
        parts: int | None = None,
        wait: bool = False,
        pinned: bool = False,
    ) -> Saved:
        """Save a note, as `episodic_create` does. It is durable when this returns."""
        with self._call() as caller:
            arguments = _checked(
                NoteArguments,
                content=content,
                subject=subject,
                keywords=keywords,
                applies_to=applies_to,
                topic=topic,
                expected_version=expected_version,
                supersedes=supersedes,
                confidence=confidence,
                buffer=buffer,
                parts=parts,
                wait=wait,
                pinned=pinned,
            )
            return save_note(caller, arguments, Author("python"))

    def ask(
        self,
        query: str,
        *,
        scope: str | None = None,
        max_tokens: int = 2000,
        project: StrPath | None = None,
        kind: Kind | Sequence[Kind] | None = None,
        since: str | None = None,
        until: str | None = None,
        file: StrPath | None = None,
        branch: str | None = None,
        session_id: str | None = None,
        topic: str | None = None,
        client: str | None = None,
        author: str | None = None,
    ) -> Answer:
        """Return the passages that answer a question, as `recall_ask` does."""
        with self._call() as caller:
            arguments = _checked(
                AskArguments,
                query=query,
                scope=scope,
                max_tokens=max_tokens,
                project=project,
                kind=kind,
                since=since,
                until=until,
                file=file,
                branch=branch,
                session_id=session_id,
                topic=topic,
                client=client,
                author=author,
            )
            return ask(caller, arguments)

    def search(
        self,
        query: str,
        *,
        scope: str | None = None,
        limit: int = 10,
        max_tokens: int = 2000,
        project: StrPath | None = None,
        kind: Kind | Sequence[Kind] | None = None,
        since: str | None = None,
        until: str | None = None,
        file: StrPath | None = None,
        branch: str | None = None,
        session_id: str | None = None,
        topic: str | None = None,
        client: str | None = None,
        author: str | None = None,
    ) -> SearchResult:
        """Search sessions and notes, as `episodic_search` does."""
        with self._call() as caller:
            arguments = _checked(
                SearchArguments,
                query=query,
                scope=scope,
                limit=limit,
                max_tokens=max_tokens,
                project=project,
                kind=kind,
                since=since,
                until=until,
                file=file,
                branch=branch,
                session_id=session_id,
                topic=topic,
                client=client,
                author=author,
            )
            return search(caller, arguments)

    def get(self, id: str, *, cursor: str | None = None, max_tokens: int | None = None) -> MemoryDetail:
        """Return one memory with its history and related notes, as `episodic_get` does."""
        with self._call() as caller:
            return get_memory(caller, _checked(GetArguments, id=id, cursor=cursor, max_tokens=max_tokens))

    def forget(self, id: str) -> Forgotten:
        """Erase a memory, and return once no file of the store holds its text."""
        with self._call() as caller:
            return forget_and_erase(caller, plan_forget(caller, Selection([_checked(GetArguments, id=id).id])))

    def sessions(
        self,
        query: str | None = None,
        *,
        project: StrPath | None = None,
        since: str | None = None,
        until: str | None = None,
        file: StrPath | None = None,
        branch: str | None = None,
        client: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> list[SessionCard]:
        """Return the cards of sessions, as `session_list` does."""
        with self._call() as caller:
            arguments = _checked(
                ListArguments,
                query=query,
                project=project,
                since=since,
                until=until,
                file=file,
                branch=branch,
                client=client,
                limit=limit,
                offset=offset,
            )
            return list_sessions(caller, arguments).sessions

    def read_session(
        self,
        session_id: str | None = None,
        *,
        around: str | None = None,
        cursor: str | None = None,
        max_tokens: int = 4000,
        view: View | None = None,
        from_end: bool = False,
    ) -> SessionPage:
        """Return a page of a conversation, as `session_read` does."""
        with self._call() as caller:
            given = _checked(
                PageArguments,
                session_id=session_id,
                around=around,
                cursor=cursor,
                max_tokens=max_tokens,
                view=view,
                from_end=from_end,
            )
            return read_session(caller, given)

    def status(self) -> Status:
        """Return the leader, the backlog and any problem, as `recall_status` does."""
        with self._call() as caller:
            return get_status(caller)

    def index(self, *, rebuild: bool = False, embed: bool = False) -> IndexResult:
        """Store and index everything new, as `local-recall index` does."""
        with self._call() as caller:
            given = _checked(_IndexArguments, rebuild=rebuild, embed=embed)
            return update_index(caller, rebuild=given.rebuild, embed=given.embed)

    @contextmanager
    def _call(self) -> Iterator[Caller]:
        """Count a call as running, so that `close` waits for it."""
        with self._state:
            if self._is_closed:
                raise Closed("this Recall is closed: make a new one")
            self._calls_running += 1
        try:
            with _typed_errors():
                yield self._caller
        finally:
            with self._state:
                self._calls_running -= 1
                self._state.notify_all()


def _checked(struct: type[A], /, **arguments: object) -> A:
    """Return the arguments as a struct. Raise `BadInput` if one has the wrong type or is out of range."""
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in arguments.items()}
    try:
        return msgspec.convert(given, struct)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise bad_argument(error) from error


@contextmanager
def _typed_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailable(str(error)) from error
