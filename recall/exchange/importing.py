"""Reads files, redacts them, and hands them to the leader in batches."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from indexer.formats import archive, reading
from indexer.formats.batches import EDITED, batches
from indexer.formats.fields import redacted, redacted_session
from indexer.sources.policy import Policy
from logs.errors import BadInput
from logs.exchange import Absorb, Conversation, Deletion, Entry, Merge, Record, Tombstone
from logs.memory import derived_id
from logs.origins import GRAPH, IMPORT, TRANSCRIPT
from logs.settings import load_settings
from recall.caller import Caller
from recall.exchange import sharing
from recall.exchange.sources import Source
from recall.graph.files import import_graph
from recall.leading import Errand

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

    def run(self, errand: Errand, sources: Iterable[Source]) -> None:
        for source in sources:
            try:
                self._import(errand, source)
            except BadInput as error:
                self.complain(str(source.path), str(error))
            except OSError as error:
                self.complain(str(error.filename or source.path), error.strerror or "it cannot be read")
        errand.ask(Absorb())

    def report(self) -> dict[str, Any]:
        return {
            "imported": self._counts["added"],
            **{name: self._counts[name] for name in (*_OUTCOMES, "failed")},
            "failures": self._failures,
            "projects": sorted(self._projects),
            "kept_in_step": self._trusted,
        }

    def _import(self, errand: Errand, source: Source) -> None:
        if source.form == "graph":
            outcome = import_graph(self._caller, errand, source.path)
            self._counts.update(added=outcome["imported"], known=outcome["known"])
            for problem in outcome["problems"]:
                self.complain(str(source.path), problem.removeprefix(str(source.path)).lstrip(",: "))
        elif source.form == "own folder":
            verdict = sharing.use_folder(self._caller, errand, source.path, self._since)
            self._since = sharing.last_stored(self._caller)
            self._counts.update(verdict["counts"], failed=verdict["failed"] - len(verdict["failures"]))
            for place, cause in verdict["failures"]:
                self.complain(place, cause)
            self._trusted = str(source.path)
            self._projects.add(self._caller.project)
        elif source.form == "archive":
            self._merge(errand, archive.read(source.path, self.complain))
        else:
            self._caller.check_recorded("nothing was imported")
            files = source.files or reading.listing(source.path, self.complain)
            self._merge(errand, self._from_folder(reading.read_files(files, self.complain), source))

    def _from_folder(self, found: Iterable[tuple[str, reading.Found]], source: Source) -> Iterator[tuple[str, Record]]:
        for place, record in found:
            if isinstance(record, Entry):
                if not source.is_export:
                    self._counts["claims_ignored"] += bool(record.project or record.origin != IMPORT)
                    record.project, record.origin, record.details = "", IMPORT, {}
                    record.client = record.session_id = record.branch = None
                record.id = record.id or derived_id("content", self._placed(record.project), record.content)
                record.origin = IMPORT if record.origin in (GRAPH, TRANSCRIPT) else record.origin
                yield place, record
            else:
                yield place, Deletion(record.id, "", record.supersedes if isinstance(record, Tombstone) else [])

    def _merge(self, errand: Errand, records: Iterable[tuple[str, Record]]) -> None:
        for batch in batches(self._admitted(records)):
            verdict = errand.ask(Merge([record for _, record in batch]))
            self._counts.update(verdict["counts"])
            for number in verdict["edited"]:
                self.complain(batch[number][0], EDITED)

    def _admitted(self, records: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, Record]]:
        """In their projects here, redacted, and without what the settings leave out."""
        redactor = self._policy.redactor
        for place, record in records:
            if record.project is not None:
                record.project = self._placed(record.project)
            if isinstance(record, Conversation):
                record.cwd = record.project if self._into_project else self._moved(record.cwd)
                if self._records(record.project):
                    yield place, redacted_session(record, redactor)
            elif not isinstance(record, Entry):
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
