"""Chooses what a session is told when it starts. It reads the database alone, and loads no index or model."""

import logging
from itertools import islice

from msgspec import Struct

from indexer.claude_memory.tables import seqs_with_tracked_text
from indexer.transcripts.excerpts import READING_COMMAND
from leader.stamp import holder
from logs import clock, origins
from logs.checkouts import current_branch
from logs.db import abandoned
from logs.errors import describe
from logs.memory import Kind, Memory
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.cards.recent import RecentSession, changed_files, last_work, latest_sessions
from recall.service.found_clients import upgrade_notice
from recall.service.lost import lost_notes
from recall.service.problems import leader_problems
from recall.service.projects.stranded import stranded_memory
from recall.service.shared_folder import folder_notice
from recall.service.shown_log import COMPACTED, FORKED, ShownLog

NOTE_BYTES = 320
"""How much of a note the brief shows. No more than this is read of a long topic."""

_RULE_BYTES = 3000
_MAX_LOST_ENTRIES = 3
_MAX_NOTES = 40
_MAX_TURNS = 150
_SHELL_PROMPT = "$ "

log = logging.getLogger(__name__)


class CompactedWork(Struct):
    """What a session did before it was compacted. The turns are in order: the first one, and then the latest."""

    session_id: str
    prompts: list[Memory]
    commands: list[Memory]
    """The shell commands that failed, or that do more than read."""
    changed_files: list[str]
    to_do: list[str]
    """The open items of the assistant's to-do list."""


class BriefContent(Struct):
    stall: str | None
    """Why the leader is not recording, or None if nothing is known to be wrong."""
    folder_notice: str | None = None
    """A line that says that the project has a shared folder which is not trusted yet."""
    upgrade_notice: str | None = None
    has_stranded_memory: bool = False
    """Whether Claude Code's memory files are still under the name that the project's folder had before."""
    rules: list[Memory] = []
    lost_count: int = 0
    lost_entries: list[Memory] = []
    """The latest few of the `lost_count` entries."""
    notes: list[Memory] = []
    branch: str | None = None
    """The branch that is checked out where the session starts."""
    last_work: RecentSession | None = None
    sessions: list[RecentSession] = []
    compacted_work: CompactedWork | None = None


def read_brief(caller: Caller, session_id: str, source: str) -> BriefContent | None:
    """Return the project's rules and notes, with its latest sessions or, after a compaction, this session's own work.

    `source` is the client's word for the start: startup, resume, fork or compact. A resumed session gets nothing
    that it was shown before, except the rules. Return None if the project is not recorded.
    """
    settings = caller.settings()
    if caller.why_not_recorded():
        return None
    problems = leader_problems(caller.store, holder(caller.store.home))
    content = BriefContent(stall=problems[0].problem if problems else None)
    if not (settings.episodic_enabled and settings.max_context):
        return content
    shown = ShownLog(caller.store, session_id).keys() if source == "resume" else set()
    with caller.view() as view:
        content.folder_notice = folder_notice(caller, view.db)
        if source == "startup":
            content.upgrade_notice = upgrade_notice(view.db, settings, for_days=1)
        lost = lost_notes(view, caller.project)
        content.lost_count = len(lost)
        content.lost_entries = [note for note in lost[:_MAX_LOST_ENTRIES] if note.id not in shown]
        content.has_stranded_memory = source == "startup" and bool(stranded_memory(caller, view, caller.project))
        content.rules = view.pinned_notes(caller.project, _RULE_BYTES)
        left_out = shown | {rule.id for rule in content.rules}
        content.notes = [note for note in _latest_notes(view, caller.project) if note.id not in left_out]
        if source == "compact":
            content.compacted_work = _compacted_work(view, session_id)
        else:
            content.branch = current_branch(caller.directory)
            last = last_work(view, caller.project, content.branch, session_id)
            others = latest_sessions(view, caller.project, {session_id, last.session_id} if last else {session_id})
            content.last_work = last if last and last.shown_key not in shown else None
            content.sessions = [session for session in others if session.shown_key not in shown]
    return content


def record_brief(caller: Caller, session_id: str, source: str, shown_keys: list[str]) -> None:
    """Record what the brief shows, so that the prompt hook does not repeat it, and how the session started."""
    # A hook does not create the store.
    if not caller.store.home.is_dir():
        return
    keys = list(shown_keys)
    if source == "fork":
        keys.append(FORKED)
    elif source == "compact":
        keys.append(COMPACTED + clock.now())
    shown_log = ShownLog(caller.store, session_id)
    try:
        shown_log.claim(keys)
        shown_log.drop_old_sessions()
    except OSError as error:
        log.warning("the brief was not recorded as shown: %s", describe(error))


def _latest_notes(view: ReadView, project: str) -> list[Memory]:
    """Return the newest notes that belong in a brief, each text once."""
    # The model has read its memory files already, and their lost entries are listed apart.
    in_memory_files = seqs_with_tracked_text(view.db, project)
    now = clock.now()
    wanted = (
        note
        for note in view.current_notes(project, without_origins=origins.NOT_IN_BRIEF)
        # A repository could date its notes in the future, to keep the user's own out of the brief.
        if note.seq not in in_memory_files and (not origins.traits_of(note.origin).foreign or note.occurred_at <= now)
    )
    by_content: dict[str, Memory] = {}
    for note in islice(wanted, _MAX_NOTES):
        shown = view.with_topic_text(note, NOTE_BYTES)
        by_content.setdefault(shown.content, shown)
    return list(by_content.values())


def _compacted_work(view: ReadView, session_id: str) -> CompactedWork:
    # Imported here, because no other start of a session needs the patterns that these compile.
    from indexer.cards.conversation import Conversation
    from indexer.cards.open_points import open_to_do_items

    session = view.session(session_id)
    return CompactedWork(
        session_id=session_id,
        prompts=_first_and_latest_turns(view, session_id, "prompt"),
        commands=list(filter(_is_notable_command, _first_and_latest_turns(view, session_id, "action"))),
        changed_files=changed_files(view, session) if session else [],
        to_do=open_to_do_items(Conversation(view, session)) if session else [],
    )


def _first_and_latest_turns(view: ReadView, session_id: str, kind: Kind) -> list[Memory]:
    rewound = abandoned.turn_seqs(view.db, session_id)
    seqs = [seq for seq in view.message_starts(session_id, kind) if seq not in rewound]
    del seqs[1:-_MAX_TURNS]
    turns = view.by_seq(seqs)
    return [turns[seq] for seq in seqs if seq in turns]


def _is_notable_command(action: Memory) -> bool:
    if not action.content.startswith(_SHELL_PROMPT):
        return False
    return action.failed or not READING_COMMAND.match(action.content, len(_SHELL_PROMPT))
