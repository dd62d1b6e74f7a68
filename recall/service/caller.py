"""Who is asking, and of which store. Every function of the service layer takes a `Caller`."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from logs.db.connection import close_idle_readers, snapshot
from logs.errors import BadInput, NotAllowed
from logs.inbox.pending import InboxView
from logs.paths import expanded
from logs.privacy import opt_outs
from logs.project_identity import without_suffix
from logs.project_map import ProjectMap
from logs.projects import project_of, real_path
from logs.settings import Settings, load_settings
from logs.spelling import local_form
from logs.store import Store
from logs.view import ReadView
from recall.service import project_names

if TYPE_CHECKING:
    from logs.privacy.redaction import Redactor
    from recall.search.searcher import Searcher

ALL_PROJECTS = "all"


class Caller:
    """A front end builds one, and may share it between threads."""

    def __init__(self, store: Store, project: str, *, is_agent: bool = False, directory: str | None = None) -> None:
        """`directory` is where the relative paths in arguments start. The default is the project."""
        self.store = store
        self.project = project
        self.is_agent = is_agent
        self.inbox = InboxView(store)
        self.directory = directory or project
        self._searcher: Searcher | None = None
        self._lock = threading.Lock()

    @contextmanager
    def view(self) -> Iterator[ReadView]:
        """Open the store for reading, as this caller may see it."""
        pending = self.inbox.read_pending()
        with snapshot(self.store) as db:
            project_map = ProjectMap(db, self.project, self._recorded_test(), pending.folders())
            yield ReadView(db, pending, self.project if self.is_confined() else None, project_map)

    def is_confined(self) -> bool:
        """Tell whether this caller is kept to its project. While the settings cannot be read, every agent is."""
        try:
            return self.is_agent and self.settings().confine
        except BadInput:
            return True

    def settings(self) -> Settings:
        return load_settings(self.store, self.project)

    def redactor(self) -> "Redactor":
        # Imported here, because reading needs none of its many rules.
        from logs.privacy.redaction import Redactor

        return Redactor(load_settings(self.store).redact)

    def searcher(self) -> "Searcher":
        """Return this caller's searcher. It is made on first use, since NumPy and Whoosh are slow to import."""
        from recall.search.searcher import Searcher

        with self._lock:
            if self._searcher is None:
                self._searcher = Searcher(self.store.index)
            return self._searcher

    def close(self) -> None:
        """Release the files and the thread that were kept between calls. No call may be under way."""
        with self._lock:
            searcher, self._searcher = self._searcher, None
        if searcher:
            searcher.close()
        close_idle_readers(self.store)

    def resolve_project(self, project: str | None, *, may_be_new: bool = False) -> str | None:
        """Return the project that a `project` argument names by its path or its name, or None if it asks for all.

        Raises `UnknownProject` if there is neither such a folder nor such a project, unless it `may_be_new`.
        """
        if not project:
            return self.project
        given = expanded("project", local_form(project))
        path = os.path.join(self.directory, given)
        if project == ALL_PROJECTS:
            named = None
        elif os.path.isdir(path):
            named = project_of(path)
        elif may_be_new:
            # A mistyped name must not come to mean the repository around it.
            named = project_of(path) if given.is_absolute() else os.path.abspath(path)
        else:
            named = self._absent_project(project, real_path(path), is_absolute=given.is_absolute())
        self.check_reach(named)
        return named

    def resolve_project_to_read(self, project: str | None) -> str | None:
        """Return what `resolve_project` does, except that an unknown absolute path is a project with no memories.

        Scripts and bookmarks pass the paths of folders that are gone. `why_unknown` has the warning to show them.
        """
        try:
            return self.resolve_project(project)
        except project_names.UnknownProject:
            if not expanded("project", local_form(project or "")).is_absolute():
                raise
            return self.resolve_project(project, may_be_new=True)

    def why_unknown(self, project: str | None) -> str | None:
        """Return a message that names the choices, if a `project` argument names no project."""
        try:
            self.resolve_project(project)
        except project_names.UnknownProject as error:
            return str(error)
        return None

    def why_left_out(self, folder: str) -> str | None:
        """Return the reason why a folder is not recorded. A file that cannot be read may be trying to opt out."""
        try:
            return opt_outs.why_not_recorded(self.store, load_settings(self.store), without_suffix(folder))
        except BadInput as error:
            return str(error)

    def why_not_recorded(self) -> str | None:
        """Return the reason why this project is left out of the store, or None if it is recorded."""
        return opt_outs.why_not_recorded(self.store, load_settings(self.store), self.project)

    def check_recorded(self, what: str) -> None:
        """Raise if this project is not recorded. `what` begins the message, as in "nothing was saved"."""
        if reason := self.why_not_recorded():
            raise BadInput(f"{what}: {self.project} is not recorded, because {reason}")

    def may_reach(self, project: str | None) -> bool:
        """Tell whether `confine` lets this caller use a project or, for None, all projects."""
        return not self.is_agent or project == self.project or not self.settings().confine

    def check_reach(self, project: str | None) -> None:
        if not self.may_reach(project):
            raise NotAllowed(f"the `confine` setting keeps agents to their own project, {self.project}")

    def _recorded_test(self) -> Callable[[str], bool]:
        """Return a test of whether a folder is recorded, which reads the store's settings once, and only if used."""
        read_once = cache(lambda: (load_settings(self.store), opt_outs.remembered(self.store)))

        def is_recorded(folder: str) -> bool:
            try:
                settings, known = read_once()
                return opt_outs.why_not_recorded(self.store, settings, folder, known) is None
            except BadInput:
                # A file that cannot be read may be trying to opt out.
                return False

        return is_recorded

    def _absent_project(self, given: str, path: str, *, is_absolute: bool) -> str:
        """Return the project for an argument that is no existing folder."""
        with self.view() as view:
            if path in project_names.known_folders(view):
                return view.project_path(path)
            if not is_absolute and (named := project_names.project_named(view, given)):
                return named
            around = project_of(path) if is_absolute else path
            self.check_reach(around)
            if os.path.isdir(around) or around in view.projects() or (is_absolute and self.why_left_out(around)):
                return around
            raise project_names.UnknownProject(project_names.unknown_project(view, given))
