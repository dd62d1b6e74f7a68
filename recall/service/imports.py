"""Imports files: reads and redacts them, and hands their records to the leader in batches."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec import Struct

from indexer.exchange.batches import batches
from indexer.exchange.formats import archive, note_files
from indexer.exchange.formats.note_files import FolderRecord
from indexer.exchange.formats.validation import redacted_record, redacted_session
from indexer.exchange.records import (
    CONFLICTING_TEXT_MESSAGE,
    Deletion,
    MemoryRecord,
    MergeOutcome,
    MergeRecords,
    Record,
    SessionRecord,
    Tombstone,
)
from indexer.projects.requests import AdoptFolders
from logs import origins
from logs.errors import BadInput
from logs.inbox.requests import AwaitErasure
from logs.memory import USER_FOLDER, USER_SCOPE, derived_id
from logs.privacy.policy import Policy
from logs.settings import load_settings
from recall.service import leader_client, sharing
from recall.service.caller import Caller
from recall.service.graph.files import import_graph
from recall.service.import_paths import ImportPath, classify_path
from recall.service.leader_client import LeaderClient
from recall.service.shared_folder import locate_shared_folder
from recall.service.sharing import ReadFailure


class ImportReport(Struct):
    imported: int
    known: int
    """How many memories were already stored."""
    elsewhere: int
    """How many were already stored, in another project."""
    forgotten: int
    """How many were forgotten in this store, and stay so."""
    erased: int
    """How many of this store's memories were erased, because the files say that they were forgotten."""
    left_out: int
    """How many the settings leave out."""
    claims_ignored: int
    """How many notes named a project or origin, or were rules, without being part of an export."""
    failed: int
    failures: list[ReadFailure]
    projects: list[str]
    kept_in_step: str | None
    """The project's shared folder, if it was imported and so is trusted from now on."""


def import_files(
    caller: Caller, paths: Sequence[str], *, project: str | None = None, moves: Sequence[tuple[str, str]] = ()
) -> ImportReport:
    """Import these files and folders or, if there are none, the project's shared folder. It is safe to repeat.

    With `project`, everything goes into that project, whichever one a record names. Each of `moves` is a folder on
    the exporting machine, and the folder that stands for it here. An unusable path raises if it is the only one,
    and is reported as a failure if there are others.
    """
    if project is not None:
        if (chosen := caller.resolve_project(project, may_be_new=True)) is None:
            raise BadInput("--project must be one project's path: leave it out to keep an export's own projects")
        caller = Caller(caller.store, chosen)
    importer = _Importer(caller, into_one_project=project is not None, moves=moves)
    import_paths = []
    for path in paths or [str(locate_shared_folder(caller))]:
        try:
            import_paths += classify_path(caller, path)
        except (BadInput, OSError) as error:
            if len(paths) < 2:
                raise
            importer.add_failure(path, str(error))
    if import_paths:
        with leader_client.leader_present(caller.store) as leader:
            importer.run(leader, import_paths)
    return importer.report()


class _Importer:
    def __init__(self, caller: Caller, *, into_one_project: bool, moves: Sequence[tuple[str, str]]) -> None:
        self._caller, self._into_one_project = caller, into_one_project
        # The longest folder that matches wins.
        self._moves = sorted(moves, key=lambda move: -len(move[0]))
        self._policy = Policy(caller.store, load_settings(caller.store))
        self._is_recorded = cache(self._policy.records)
        self._counts: Counter[str] = Counter()
        self._projects: set[str] = set()
        self._failures: list[ReadFailure] = []
        self._counted_to_seq = sharing.read_last_seq(caller)
        self._trusted_folder: str | None = None

    def add_failure(self, location: str, cause: str) -> None:
        self._failures.append(ReadFailure(location, cause))
        self._counts["failed"] += 1

    def run(self, leader: LeaderClient, import_paths: Iterable[ImportPath]) -> None:
        for import_path in import_paths:
            try:
                self._import(leader, import_path)
            except BadInput as error:
                self.add_failure(str(import_path.path), str(error))
            except OSError as error:
                self.add_failure(str(error.filename or import_path.path), error.strerror or "it cannot be read")
        leader.ask(AwaitErasure())

    def report(self) -> ImportReport:
        with self._caller.view() as view:
            projects = sorted(set(map(view.project_path, self._projects - {USER_FOLDER})))
        return ImportReport(
            imported=self._counts[MergeOutcome.ADDED],
            known=self._counts[MergeOutcome.ALREADY_STORED],
            elsewhere=self._counts[MergeOutcome.IN_ANOTHER_PROJECT],
            forgotten=self._counts[MergeOutcome.FORGOTTEN],
            erased=self._counts["erased"],
            left_out=self._counts["left_out"],
            claims_ignored=self._counts["claims_ignored"],
            failed=self._counts["failed"],
            failures=self._failures,
            projects=projects,
            kept_in_step=self._trusted_folder,
        )

    def _import(self, leader: LeaderClient, import_path: ImportPath) -> None:
        path = import_path.path
        if import_path.format == "graph":
            report = import_graph(self._caller, leader, path)
            self._counts.update({MergeOutcome.ADDED: report.imported, MergeOutcome.ALREADY_STORED: report.known})
            for problem in report.problems:
                self.add_failure(str(path), problem.removeprefix(str(path)).lstrip(",: "))
        elif import_path.format == "shared folder":
            synced = sharing.trust_folder(self._caller, leader, path, self._counted_to_seq)
            self._counted_to_seq = sharing.read_last_seq(self._caller)
            self._counts.update(synced.counts, failed=synced.failed)
            self._failures += synced.failures
            self._trusted_folder = str(path)
            self._projects.add(self._caller.project)
        elif import_path.format == "archive":
            self._merge(leader, archive.read(path, self.add_failure))
            if not self._into_one_project and (identities := archive.identities(path)):
                here = {self._local_path(folder): identity for folder, identity in identities.items()}
                leader.ask(AdoptFolders({folder: here[folder] for folder in here if self._is_recorded(folder)}))
        else:
            self._caller.check_recorded("nothing was imported")
            files = import_path.files or note_files.list_folder(path, self.add_failure)
            records = note_files.read_files(files, self.add_failure)
            self._merge(leader, self._restricted(records, is_export=import_path.is_export))

    def _restricted(
        self, records: Iterable[tuple[str, FolderRecord]], *, is_export: bool
    ) -> Iterator[tuple[str, Record]]:
        """Yield a folder's records without the claims that its files may not make, and each with an id."""
        for location, record in records:
            if isinstance(record, MemoryRecord):
                if not is_export:
                    is_rule = record.pinned or record.applies_to == USER_SCOPE
                    if record.project or record.origin != origins.IMPORT or is_rule:
                        self._counts["claims_ignored"] += 1
                    record.project, record.origin, record.details = "", origins.IMPORT, {}
                    record.client = record.session_id = record.branch = record.pin_changed_at = None
                    record.pinned = False
                    if record.applies_to == USER_SCOPE:
                        record.applies_to = "global"
                if record.origin in (origins.GRAPH, origins.TRANSCRIPT):
                    record.origin = origins.IMPORT
                record.id = record.id or derived_id("content", self._local_project(record.project), record.content)
                yield location, record
            else:
                yield location, Deletion(record.id, "", record.supersedes if isinstance(record, Tombstone) else [])

    def _merge(self, leader: LeaderClient, records: Iterable[tuple[str, Record]]) -> None:
        for batch in batches(self._prepared(records)):
            result = leader.ask(MergeRecords([record for _, record in batch]))
            self._counts.update(result["counts"])
            for index in result["edited"]:
                location, _ = batch[index]
                self.add_failure(location, CONFLICTING_TEXT_MESSAGE)

    def _prepared(self, records: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, Record]]:
        """Yield the records that the settings allow, redacted, and with the projects that they have here."""
        redactor = self._policy.redactor
        for location, record in records:
            if isinstance(record, MemoryRecord) and (record.kind, record.applies_to) == ("note", USER_SCOPE):
                record.project = USER_FOLDER
            elif record.project is not None:
                record.project = self._local_project(record.project)
            if isinstance(record, SessionRecord):
                record.cwd = record.project if self._into_one_project else self._local_path(record.cwd)
                if self._is_recorded(record.project):
                    yield location, redacted_session(record, redactor)
            elif not isinstance(record, MemoryRecord):
                yield location, record
            elif self._is_left_out(record):
                self._counts["left_out"] += 1
            else:
                try:
                    yield location, redacted_record(record, redactor)
                    self._projects.add(record.project)
                except BadInput as error:
                    self.add_failure(location, str(error))

    def _is_left_out(self, record: MemoryRecord) -> bool:
        is_expired = record.kind != "note" and record.occurred_at < self._policy.kept_since
        return is_expired or (record.project != USER_FOLDER and not self._is_recorded(record.project))

    def _local_project(self, project: str) -> str:
        return (
            self._caller.project
            if self._into_one_project or project in ("", USER_FOLDER)
            else self._local_path(project)
        )

    def _local_path(self, path: str) -> str:
        """Return a path of the exporting machine with `moves` applied."""
        # The export may come from a system with the other separator.
        with_slashes = path.replace("\\", "/")
        for old, new in self._moves:
            prefix = old.replace("\\", "/").rstrip("/") + "/"
            if f"{with_slashes}/".startswith(prefix):
                return os.path.normpath(os.path.join(new, with_slashes[len(prefix) :]))
        return path
