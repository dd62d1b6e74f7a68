"""Reports the state of the store and its leader. Asking never starts a leader, and creates nothing."""

from contextlib import suppress
from sqlite3 import Connection
from typing import Literal

from msgspec import Struct, field

from indexer.index.runtime import missing_runtime
from indexer.index.tables import count_unembedded, last_indexed_seq, live_parts
from indexer.transcripts import roots
from leader import members
from leader.stamp import Holder, Mode, holder
from logs.db import counts, memory_log, problems
from logs.errors import BadInput, NewerFormat, StoreDamaged, StoreUnavailable
from logs.inbox import queue
from logs.problem import Problem
from logs.settings import Settings, load_settings
from logs.store import Store
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.confinement import without_other_projects
from recall.service.found_clients import ClientStatus, SourceStatus, client_statuses, source_statuses, upgrade_notice
from recall.service.hub_status import HubStatus, conflict_reports, hub_status, set_aside_problems
from recall.service.problems import leader_problems, store_problems, transcript_problems
from recall.service.shared_folder import folder_notice

_REPAIRS = {
    StoreDamaged: "local-recall doctor",
    StoreUnavailable: "try again; if it lasts, run `local-recall doctor`",
    NewerFormat: "upgrade local-recall, then restart",
}
_UPGRADE_NOTICE_DAYS = 14
_EMBEDDER_OFF = 'search is by keyword only: LOCAL_RECALL_EMBEDDER or `embedder` in config.toml is "off"'


class LeaderStatus(Struct):
    pid: int
    host_pid: int | None
    """The window or command that started it."""
    mode: Mode
    epoch: int
    since: str
    version: str
    state: Literal["idle", "indexing", "stalled"]


class WindowStatus(Struct):
    pid: int
    project: str


class MemoryCounts(Struct):
    """The current memories of every project."""

    total: int = 0
    by_kind: dict[str, int] = {}


class Backlog(Struct):
    transcripts: int = 0
    inbox: int = 0
    unindexed: int = 0
    unembedded: int = 0

    @property
    def total(self) -> int:
        return self.transcripts + self.inbox + self.unindexed + self.unembedded


class EmbeddingStatus(Struct, omit_defaults=True):
    state: Literal["on", "off", "unavailable"]
    model: str
    reason: str | None = None
    """Why the state is not "on"."""


class Status(Struct, kw_only=True):
    """The reply of `status --json`, which only ever gains fields."""

    leader: LeaderStatus | None
    windows: list[WindowStatus]
    memories: MemoryCounts = field(default_factory=MemoryCounts)
    backlog: Backlog
    store: str
    project: str
    clients: list[ClientStatus] = []
    sources: list[SourceStatus] = []
    notices: list[str] = []
    embedding: EmbeddingStatus
    hub: HubStatus | None = None
    problems: list[Problem]


def get_status(caller: Caller) -> Status:
    """Return the status. A store or a setting that cannot be read is listed among its problems, and is not raised."""
    store, leader = caller.store, holder(caller.store.home)
    found = leader_problems(store, leader)
    settings = Settings()
    try:
        settings = load_settings(store)
        caller.settings()  # the project's own settings can be wrong too
    except BadInput as error:
        found.append(Problem(str(error), "correct that setting"))
    status = Status(
        leader=_leader_status(leader) if leader else None,
        windows=[WindowStatus(m.pid, m.project) for m in members.alive(store.home) if m.mode == "window"],
        backlog=Backlog(inbox=len(queue.waiting(store))),
        store=str(store.home),
        project=caller.project,
        embedding=EmbeddingStatus("on", settings.model),
        problems=found,
    )
    try:
        with caller.view() as view:
            _fill_from_database(status, caller, view, settings)
    except (StoreDamaged, StoreUnavailable, NewerFormat) as error:
        status.problems.append(Problem(str(error), _REPAIRS[type(error)]))
    status.problems = list({problem.problem: problem for problem in status.problems}.values())
    if caller.is_confined():
        _withhold_other_projects(status, caller)
    return status


def _fill_from_database(status: Status, caller: Caller, view: ReadView, settings: Settings) -> None:
    db = view.db
    by_kind = counts.current_by_kind(db, excluding=view.hidden_seqs)
    status.memories = MemoryCounts(sum(by_kind.values()), by_kind)
    status.sources = source_statuses(caller.store, db, settings)
    status.clients = client_statuses(caller.store, settings, status.sources)
    found = [client.client for client in status.clients if client.transcripts]
    if upgraded := upgrade_notice(db, settings, for_days=_UPGRADE_NOTICE_DAYS, found=found):
        status.notices.append(upgraded)
    status.backlog.transcripts = sum(source.unread for source in status.sources)
    status.backlog.unindexed = _count_unindexed(caller.store, db)
    if settings.embedder == "off":
        status.embedding = EmbeddingStatus("off", settings.model, _EMBEDDER_OFF)
    elif cause := missing_runtime():
        status.embedding = EmbeddingStatus("unavailable", settings.model, f"search is by keyword only: {cause}")
    else:
        status.backlog.unembedded = count_unembedded(db, settings.model)
        if failure := problems.reported(db).get("embedding"):
            status.embedding = EmbeddingStatus("unavailable", settings.model, failure.problem)
    status.hub = hub_status(db)
    conflicts, notices = conflict_reports(view)
    status.problems += [
        *store_problems(caller.store, db),
        *transcript_problems(db),
        *set_aside_problems(db),
        *conflicts,
    ]
    status.notices += notices
    with suppress(BadInput):  # a bad setting is among the problems already
        if notice := folder_notice(caller, db):
            status.notices.append(notice)


def _withhold_other_projects(status: Status, caller: Caller) -> None:
    for window in status.windows:
        if window.project != caller.project:
            window.project = ""
    if status.hub:
        status.hub.shared = [shared for shared in status.hub.shared if shared.project == caller.project]
        status.hub.projects = status.hub.projects and [path for path in status.hub.projects if path == caller.project]
    # Another window may keep its transcripts inside its project.
    own_folders = {root.folder for root in roots.own_roots()}
    for source in status.sources:
        if source.folder not in own_folders:
            source.folder = ""
    status.problems = [
        Problem(without_other_projects(caller, found.problem), without_other_projects(caller, found.repair))
        for found in status.problems
    ]


def _leader_status(leader: Holder) -> LeaderStatus:
    stamp = leader.stamp
    return LeaderStatus(stamp.pid, stamp.host_pid, stamp.mode, stamp.epoch, stamp.since, stamp.version, leader.state)


def _count_unindexed(store: Store, db: Connection) -> int:
    """Count the memories that come after the index's last part, or whose part is missing."""
    gaps = [(part.first, part.last) for part in live_parts(db) if not (store.index / part.name).is_dir()]
    gaps.append((last_indexed_seq(db) + 1, memory_log.last_seq(db)))
    return sum(counts.between(db, first, last) for first, last in gaps)
