"""Which memories a search may return."""

import os
from collections.abc import Iterable
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.postings import KIND_CODES
from logs import clock, limits
from logs.db import session_log
from logs.errors import BadInput
from logs.memory import KINDS, Kind, Memory, check_scope
from recall.search.arguments import SearchArguments
from recall.search.corpus import Field
from recall.service.dates import parse_bound

_SAME_PATH = "({0} = :path OR substr({0}, -length(:ending)) = :ending OR substr(:path, -length({0}) - 1) = '/' || {0})"


class Filters:
    def __init__(self, arguments: SearchArguments, usual_kinds: Iterable[Kind], project: str | None) -> None:
        for name in ("scope", "file", "branch", "session_id", "topic"):
            limits.check_length(name, value := getattr(arguments, name), limits.LABEL_CHARS)
            setattr(arguments, name, value and value.encode(errors="replace").decode())
        if arguments.scope:
            check_scope("scope", arguments.scope)
        self._arguments = arguments
        asked = [arguments.kind] if isinstance(arguments.kind, str) else arguments.kind
        self._kinds = asked or list(usual_kinds)
        self._since = arguments.since and parse_bound("since", arguments.since)
        self._until = arguments.until and parse_bound("until", arguments.until, end_of_day=True)
        if self._since and self._until and self._since > self._until:
            raise BadInput(f"since ({arguments.since}) is later than until ({arguments.until})")
        path = os.path.normpath(arguments.file or ".")
        # An absolute path also means the same file in any worktree of the project.
        self._path = path.removeprefix(project + os.sep) if project else path
        named = (arguments.scope, arguments.file, arguments.branch, arguments.session_id, arguments.topic)
        self.narrows = bool(any(named) or asked or self._since or self._until)

    def allowed(self, db: Connection, field: Field, uncommitted: dict[int, Memory]) -> NDArray[np.bool_]:
        wanted_kinds = np.zeros(len(KINDS) + 1, bool)
        wanted_kinds[[KIND_CODES[kind] for kind in self._kinds]] = True
        mask: NDArray[np.bool_] = wanted_kinds[field.kind]
        if self._since:
            mask &= field.time >= clock.seconds_of(self._since)
        if self._until:
            mask &= field.time <= clock.seconds_of(self._until)
        session = self._arguments.session_id and session_log.full_id(db, self._arguments.session_id)
        values = {name: getattr(self._arguments, name) for name in ("scope", "branch", "topic")}
        values |= self._path_values() | {"session": session}
        for query in self._listings():
            listed = np.zeros(field.size, bool)
            listed[field.slot_of[[seq for (seq,) in db.execute(query, values)]]] = True
            listed[field.slot_of[[seq for seq, note in uncommitted.items() if self._admits(note, session)]]] = True
            mask &= listed
        return mask

    def edits_of_file(self, db: Connection) -> list[int]:
        if not self._arguments.file:
            return []
        query = "SELECT seq FROM memories WHERE files IS NOT NULL AND " + _SAME_PATH.format(
            "json_extract(files, '$[0]')"
        )
        return [seq for (seq,) in db.execute(query, self._path_values())]

    def _path_values(self) -> dict[str, str]:
        return {"path": self._path, "ending": os.sep + self._path.lstrip(os.sep)}

    def _listings(self) -> list[str]:
        """For each filter that the index has no column for, a query of the memories that pass it."""
        in_sessions = "SELECT seq FROM turns WHERE session_id IN ({})"
        notes = "SELECT seq FROM memories WHERE kind = 'note' AND {}"
        changing = f"SELECT session_id FROM session_files WHERE changed AND {_SAME_PATH.format('path')}"
        on_file = f"applies_to LIKE 'file:%' AND {_SAME_PATH.format('substr(applies_to, 6)')}"
        by_argument = {
            "scope": "SELECT seq FROM memories WHERE applies_to = :scope",
            "branch": "SELECT seq FROM memories WHERE branch = :branch",
            "topic": "SELECT seq FROM memories WHERE topic = :topic",
            "session_id": f"{in_sessions.format(':session')} UNION ALL {notes.format('session_id = :session')}",
            "file": f"{in_sessions.format(changing)} UNION ALL {notes.format(on_file)}",
        }
        return [query for name, query in by_argument.items() if getattr(self._arguments, name)]

    def _admits(self, note: Memory, session: str | None) -> bool:
        """For a note still in the inbox, which has neither branch nor topic."""
        asked, path = self._arguments, os.sep + note.applies_to.removeprefix("file:").lstrip(os.sep)
        ending = self._path_values()["ending"]
        return (
            not (asked.branch or asked.topic)
            and asked.scope in (None, "", note.applies_to)
            and session in (None, "", note.session_id)
            and (not asked.file or path.endswith(ending) or ending.endswith(path))
        )
