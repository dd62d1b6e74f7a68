"""Chooses what a session is told when it starts. It reads the database alone, and loads no index or model."""

import os
from itertools import islice

from msgspec import Struct

from indexer.claude_memory.tables import seqs_with_tracked_text
from indexer.transcripts.excerpts import READING_COMMAND
from leader.stamp import holder
from logs import clock, origins
from logs.db.session_log import Session
from logs.memory import Kind, Memory
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.lost import lost_notes
from recall.service.problems import leader_problems
from recall.service.shared_folder import folder_notice

NOTE_BYTES = 320
"""How much of a note the brief shows. No more than this is read of a long topic."""

_MAX_NOTES = 40
_MAX_SESSIONS = 5
_SESSIONS_CONSIDERED = 30
_MAX_TURNS = 150
_SHELL_PROMPT = "$ "


class SessionOutline(Struct):
    """How an earlier session began and ended."""

    session_id: str
    client: str
    branch: str | None
    ended_at: str
    title: str
    first_prompt: Memory | None
    last_reply: Memory | None
    changed_files: list[str]


class CompactedWork(Struct):
    """What a session did before it was compacted. The turns are in order: the first one, and then the latest."""

    prompts: list[Memory]
    commands: list[Memory]
    """The shell commands that failed, or that do more than read."""
    changed_files: list[str]


class BriefContent(Struct):
    folder_notice: str | None
    """A line that says that the project has a shared folder which is not trusted yet."""
    lost_entries: list[Memory]
    notes: list[Memory]
    sessions: list[SessionOutline] = []
    compacted_work: CompactedWork | None = None


def read_brief(caller: Caller, session_id: str, *, after_compaction: bool) -> BriefContent:
    """Return the project's latest notes, with its latest sessions or, after a compaction, this session's own work."""
    with caller.view() as view:
        content = BriefContent(
            folder_notice=folder_notice(caller, view.db),
            lost_entries=lost_notes(view, caller.project),
            notes=_latest_notes(view, caller.project),
        )
        if after_compaction:
            content.compacted_work = _compacted_work(view, session_id)
        else:
            content.sessions = _latest_sessions(view, caller.project, session_id)
    return content


def find_stall(caller: Caller) -> str | None:
    """Return why the leader is not recording, or None if nothing is known to be wrong."""
    problems = leader_problems(caller.store, holder(caller.store.home))
    return problems[0].problem if problems else None


def _latest_notes(view: ReadView, project: str) -> list[Memory]:
    """Return the newest notes that belong in a brief, each text once."""
    # The model has read its memory files already, and their lost entries are listed apart.
    in_memory_files = seqs_with_tracked_text(view.db, project)
    now = clock.now()
    wanted = (
        note
        for note in view.current_notes(project, without_origins=origins.NOT_IN_BRIEF)
        # A repository could date its notes in the future, to keep the user's own out of the brief.
        if note.seq not in in_memory_files and (note.origin != origins.REPOSITORY or note.occurred_at <= now)
    )
    by_content: dict[str, Memory] = {}
    for note in islice(wanted, _MAX_NOTES):
        shown = view.with_topic_text(note, NOTE_BYTES)
        by_content.setdefault(shown.content, shown)
    return list(by_content.values())


def _latest_sessions(view: ReadView, project: str, own_session_id: str) -> list[SessionOutline]:
    outlines = (
        _outline(view, session)
        for session in view.recent_sessions(project, _SESSIONS_CONSIDERED)
        if session.id != own_session_id and not view.is_being_forgotten(session.id)
    )
    return list(islice((outline for outline in outlines if outline.first_prompt or outline.last_reply), _MAX_SESSIONS))


def _outline(view: ReadView, session: Session) -> SessionOutline:
    return SessionOutline(
        session_id=session.id,
        client=session.client,
        branch=session.branch,
        ended_at=session.ended_at,
        title=session.title,
        first_prompt=view.first_or_last_turn(session.id, "prompt"),
        last_reply=view.first_or_last_turn(session.id, "reply", last=True),
        changed_files=_changed_files(view, session),
    )


def _compacted_work(view: ReadView, session_id: str) -> CompactedWork:
    session = view.session(session_id)
    return CompactedWork(
        prompts=_first_and_latest_turns(view, session_id, "prompt"),
        commands=list(filter(_is_notable_command, _first_and_latest_turns(view, session_id, "action"))),
        changed_files=_changed_files(view, session) if session else [],
    )


def _first_and_latest_turns(view: ReadView, session_id: str, kind: Kind) -> list[Memory]:
    seqs = view.message_starts(session_id, kind)
    del seqs[1:-_MAX_TURNS]
    turns = view.by_seq(seqs)
    return [turns[seq] for seq in seqs if seq in turns]


def _is_notable_command(action: Memory) -> bool:
    if not action.content.startswith(_SHELL_PROMPT):
        return False
    return action.failed or not READING_COMMAND.match(action.content, len(_SHELL_PROMPT))


def _changed_files(view: ReadView, session: Session) -> list[str]:
    """Return the files that a session changed: first those in its folder or project, as relative paths."""
    paths = view.changed_files(session.id)
    shortened = (path.removeprefix(session.cwd + os.sep).removeprefix(session.project + os.sep) for path in paths)
    return sorted(shortened, key=os.path.isabs)
