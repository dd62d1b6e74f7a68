"""Reads files, redacts them, and hands them to the leader in batches."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from indexer.exchange.batches import EDITED, batches
from indexer.exchange.formats import archive, note_files
from indexer.exchange.formats.validation import redacted, redacted_session
from indexer.exchange.records import Deletion, MemoryRecord, MergeRecords, Record, SessionRecord, Tombstone
from logs.errors import BadInput
from logs.inbox.requests import AwaitErasure
from logs.memory import derived_id
from logs.origins import GRAPH, IMPORT, TRANSCRIPT
from logs.privacy.policy import Policy
from logs.settings import load_settings
from recall.service import sharing
from recall.service.caller import Caller
from recall.service.graph.files import import_graph
from recall.service.import_paths import Source
from recall.service.leader_client import LeaderClient

_OUTCOMES = ("known", "elsewhere", "forgotten", "erased", "left_out", "claims_ignored")


class Import:
    def __init__(self, caller: Caller, *, into_project: bool = False, moves: Sequence[tuple[str, str]] = ()) -> None:
        """`into_project` puts everything in the caller's project, whichever a record names.

        Each of `moves` is a folder on the exporting machine, and the folder that stands for it here.
        """
        self._caller, self._into_project = caller, into_project
        self._moves = sorted(moves, key=lambda move: -len(move[0]))
        self._policy = Policy(caller.store, load_settings(caller.store))
        self._records = cache(self._policy.records)
        self._counts: Counter[str] = Counter()
        self._projects: set[str] = set()
        self._failures: list[dict[str, str]] = []
        self._since = sharing.last_stored(caller)
        self._trusted: str | None = None

    def complain(self, place: str, cause: str) -> None:
        self._failures.append({"file": place, "cause": cause})
        self._counts["failed"] += 1

    def run(self, leader: LeaderClient, sources: Iterable[Source]) -> None:
        for source in sources:
            try:
                self._import(leader, source)
            except BadInput as error:
                self.complain(str(source.path), str(error))
            except OSError as error:
                self.complain(str(error.filename or source.path), error.strerror or "it cannot be read")
        leader.ask(AwaitErasure())

    def report(self) -> dict[str, Any]:
        return {
            "imported": self._counts["added"],
            **{name: self._counts[name] for name in (*_OUTCOMES, "failed")},
            "failures": self._failures,
            "projects": sorted(self._projects),
            "kept_in_step": self._trusted,
        }

    def _import(self, leader: LeaderClient, source: Source) -> None:
        if source.form == "graph":
            outcome = import_graph(self._caller, leader, source.path)
            self._counts.update(added=outcome["imported"], known=outcome["known"])
            for problem in outcome["problems"]:
                self.complain(str(source.path), problem.removeprefix(str(source.path)).lstrip(",: "))
        elif source.form == "own folder":
            result = sharing.use_folder(self._caller, leader, source.path, self._since)
            self._since = sharing.last_stored(self._caller)
            self._counts.update(result["counts"], failed=result["failed"] - len(result["failures"]))
            for place, cause in result["failures"]:
                self.complain(place, cause)
            self._trusted = str(source.path)
            self._projects.add(self._caller.project)
        elif source.form == "archive":
            self._merge(leader, archive.read(source.path, self.complain))
        else:
            self._caller.check_recorded("nothing was imported")
            files = source.files or note_files.listing(source.path, self.complain)
            self._merge(leader, self._from_folder(note_files.read_files(files, self.complain), source))

    def _from_folder(
        self, found: Iterable[tuple[str, note_files.Found]], source: Source
    ) -> Iterator[tuple[str, Record]]:
        for place, record in found:
            if isinstance(record, MemoryRecord):
                if not source.is_export:
                    self._counts["claims_ignored"] += bool(record.project or record.origin != IMPORT)
                    record.project, record.origin, record.details = "", IMPORT, {}
                    record.client = record.session_id = record.branch = None
                record.id = record.id or derived_id("content", self._placed(record.project), record.content)
                record.origin = IMPORT if record.origin in (GRAPH, TRANSCRIPT) else record.origin
                yield place, record
            else:
                yield place, Deletion(record.id, "", record.supersedes if isinstance(record, Tombstone) else [])

    def _merge(self, leader: LeaderClient, records: Iterable[tuple[str, Record]]) -> None:
        for batch in batches(self._admitted(records)):
            result = leader.ask(MergeRecords([record for _, record in batch]))
            self._counts.update(result["counts"])
            for number in result["edited"]:
                self.complain(batch[number][0], EDITED)

    def _admitted(self, records: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, Record]]:
        """In their projects here, redacted, and without what the settings leave out."""
        redactor = self._policy.redactor
        for place, record in records:
            if record.project is not None:
                record.project = self._placed(record.project)
            if isinstance(record, SessionRecord):
                record.cwd = record.project if self._into_project else self._moved(record.cwd)
                if self._records(record.project):
                    yield place, redacted_session(record, redactor)
            elif not isinstance(record, MemoryRecord):
                yield place, record
            elif not self._records(record.project) or (
                record.kind != "note" and record.occurred_at < self._policy.kept_since
            ):
                self._counts["left_out"] += 1
            else:
                try:
                    yield place, redacted(record, redactor)
                    self._projects.add(record.project)
                except BadInput as error:
                    self.complain(place, str(error))

    def _placed(self, project: str) -> str:
        return self._caller.project if self._into_project or not project else self._moved(project)

    def _moved(self, path: str) -> str:
        # The export may come from a system with the other separator.
        slashed = path.replace("\\", "/")
        for old, new in self._moves:
            if f"{slashed}/".startswith(start := old.replace("\\", "/").rstrip("/") + "/"):
                return os.path.normpath(os.path.join(new, slashed[len(start) :]))
        return path
