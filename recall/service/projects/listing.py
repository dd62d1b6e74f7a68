"""Lists the projects with their folders, and what the user may want to mend."""

from msgspec import Struct

from logs.db import project_stats
from logs.project_identity import is_gone
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.project_names import known_folders
from recall.service.projects.stranded import StrandedMemory, stranded_memory
from recall.service.projects.suggestions import ProjectFacts, SuggestedMerge, suggest_merges


class FolderSummary(Struct):
    path: str
    exists: bool
    remote: str | None
    sessions: int
    memories: int


class ProjectSummary(Struct):
    project: str
    remote: str | None
    folders: list[FolderSummary]
    """The one whose path stands for the project comes first."""
    sessions: int
    notes: int
    memories: int
    last_active: str | None
    left_out: str | None
    """Why nothing more is recorded for it, if that is so."""


class ProjectOverview(Struct):
    projects: list[ProjectSummary]
    """The one that was last worked on comes first."""
    suggested_merges: list[SuggestedMerge]
    stranded_memory: list[StrandedMemory]


def get_projects(caller: Caller) -> ProjectOverview:
    """Return every project that has memories, the merges that seem due, and the memory files that a rename stranded."""
    with caller.view() as view:
        paths = {view.project_path(folder) for folder in known_folders(view)}
        # The caller's own folder may be the new name of one that is gone, and have no history yet.
        summaries = [_summary(caller, view, path) for path in sorted(paths.union(filter(None, [caller.project])))]
        recorded = [summary for summary in summaries if not summary.left_out]
        suggested = suggest_merges(view, [ProjectFacts(s.project, s.remote, s.memories) for s in recorded])
        stranded = [found for summary in recorded for found in stranded_memory(caller, view, summary.project)]
    listed = sorted((s for s in summaries if s.project in paths), key=lambda s: s.last_active or "", reverse=True)
    return ProjectOverview(listed, suggested, stranded)


def get_project(caller: Caller, project: str) -> ProjectSummary:
    with caller.view() as view:
        return _summary(caller, view, project)


def _summary(caller: Caller, view: ReadView, project: str) -> ProjectSummary:
    counts = {path: project_stats.counts(view.db, path, view.hidden_seqs) for path in view.folders(project) or ()}
    queued = [note for note in view.queued.notes if note.project in counts]
    folders = [
        FolderSummary(
            path,
            not is_gone(path),
            view.project_map.row(path).remote,
            found.sessions,
            found.memories + sum(note.project == path for note in queued),
        )
        for path, found in counts.items()
    ]
    times = (*(found.last_active for found in counts.values()), *(note.occurred_at for note in queued))
    return ProjectSummary(
        project=project,
        remote=next((folder.remote for folder in folders if folder.remote), None),
        folders=folders,
        sessions=sum(folder.sessions for folder in folders),
        notes=sum(found.notes for found in counts.values()) + len(queued),
        memories=sum(folder.memories for folder in folders),
        last_active=max(filter(None, times), default=None),
        left_out=caller.why_left_out(project),
    )
