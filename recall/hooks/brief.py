"""Lays out the brief that a session gets when it starts: its sections, their lines, and how many of them fit."""

from dataclasses import dataclass, field
from typing import NamedTuple

from logs.memory import Memory
from recall.hooks.render import attribution, line_bytes, local_date, text_with_subject
from recall.quoting import clip, short_id
from recall.service.brief import NOTE_BYTES, BriefContent, CompactedWork
from recall.service.cards.recent import RecentSession

_FILES_PER_SESSION = 5
_FILES_AFTER_COMPACTION = 15
_OUTCOME_BYTES = 220
_UNFINISHED_BYTES = 140
_LAST_WORK_LINE_BYTES = 420
_PROMPT_BYTES = 260
_COMMAND_BYTES = 130
_OMISSION = "- (more not shown)"


class BriefLine(NamedTuple):
    text: str
    keys: tuple[str, ...] = ()
    """What is recorded as shown with this line: first its note or session, then any turn that it quotes whole."""


@dataclass
class BriefSection:
    heading: str
    candidates: list[BriefLine]
    """The lines that it could show, the most important first."""
    is_chronological: bool = False
    """Whether it is shown oldest first. Its candidates are then the oldest line, followed by the rest, newest first."""
    shown: list[BriefLine] = field(default_factory=list)

    def size(self) -> int:
        """Return how many bytes the section takes with the lines that it shows now."""
        return sum(map(line_bytes, self.lines()))

    def lines(self) -> list[str]:
        """Return the heading and the shown lines, or nothing if no line is shown."""
        texts = [line.text for line in self.shown]
        if not texts:
            return []
        omission = [_OMISSION] if len(self.shown) < len(self.candidates) else []
        if self.is_chronological:
            return [self.heading, texts[0], *omission, *reversed(texts[1:])]
        return [self.heading, *texts, *omission]


def sections_of(content: BriefContent) -> list[BriefSection]:
    """Return the sections of a brief in their order, with no line shown yet."""
    lost_heading = (
        f"Entries that MEMORY.md lost when a session overwrote it: {content.lost_count}. "
        "Tell the user that `local-recall lost` lists them, and `local-recall lost --restore` puts them back."
    )
    notes_heading = "Notes on this project, newest first (episodic_search finds more):"
    sections = [
        BriefSection(lost_heading, [_note_line(note) for note in content.lost_entries]),
        BriefSection(notes_heading, [_note_line(note) for note in content.notes]),
    ]
    if content.compacted_work:
        return sections + _compaction_sections(content.compacted_work)
    if content.last_work:
        sections.append(_last_work_section(content.last_work, content.branch))
    latest = [_session_line(session) for session in content.sessions]
    return [*sections, BriefSection("Latest sessions (session_list has more, session_read opens one):", latest)]


def fill_sections(sections: list[BriefSection], max_bytes: int) -> None:
    """Show as many lines as fit in `max_bytes`.

    The smallest section grows next, so each gets an equal share, and none wastes what another could use.
    """
    sizes = [0] * len(sections)
    growing = [index for index, section in enumerate(sections) if section.candidates]
    while growing:
        index = min(growing, key=sizes.__getitem__)
        section = sections[index]
        section.shown.append(section.candidates[len(section.shown)])
        fits = sum(sizes) - sizes[index] + section.size() <= max_bytes
        if not fits:
            section.shown.pop()
        sizes[index] = section.size()
        if not fits or len(section.shown) == len(section.candidates):
            growing.remove(index)


def _compaction_sections(work: CompactedWork) -> list[BriefSection]:
    prompts = [_turn_line(turn, turn.content, _PROMPT_BYTES) for turn in work.prompts]
    commands = [_turn_line(turn, turn.content.partition("\n")[0], _COMMAND_BYTES) for turn in work.commands]
    files = [BriefLine(f"- {_file_list(work.changed_files, _FILES_AFTER_COMPACTION)}")] if work.changed_files else []
    session_id = clip(work.session_id, 100)
    recovery = (
        f'- Call recall_ask or episodic_search with session_id="{session_id}" to search it, '
        'or session_read with that and view="outline" or view="prompts".'
    )
    to_do = [BriefLine(f"- {clip(item, _COMMAND_BYTES)}") for item in work.to_do]
    return [
        BriefSection("What the compaction dropped is still recorded:", [BriefLine(recovery)] if prompts else []),
        _chronological_section("Before the compaction, the user asked in this session:", prompts),
        _chronological_section("Before the compaction, the assistant ran:", commands),
        BriefSection("Before the compaction, the assistant changed:", files),
        BriefSection("Before the compaction, the assistant had still to do:", to_do),
    ]


def _chronological_section(heading: str, lines: list[BriefLine]) -> BriefSection:
    """Return a section that prefers the first line and then the latest, and repeats none."""
    by_importance = [*lines[:1], *reversed(lines[1:])]
    distinct = {line.text: line for line in by_importance}
    return BriefSection(heading, list(distinct.values()), is_chronological=True)


def _note_line(note: Memory) -> BriefLine:
    return BriefLine(f"{attribution(note)} {clip(text_with_subject(note), NOTE_BYTES)}", (note.id,))


def _turn_line(turn: Memory, excerpt: str, max_bytes: int) -> BriefLine:
    label = local_date(turn.occurred_at)
    if turn.failed:
        label += ", failed"
    text = f"- [{label}] {clip(excerpt, max_bytes)}"
    return BriefLine(text, _ids_quoted_whole(text, turn))


def _last_work_section(session: RecentSession, branch: str | None) -> BriefSection:
    lines = [BriefLine(_session_heading(session), (session.shown_key,))]
    for label, words in (
        ("The assistant ended", session.outcome),
        ("Unfinished", session.unfinished),
        ("The user began", None if _is_goal_repeated(session) else session.goal),
    ):
        if words:
            text = f"- {label}: {clip(words, _LAST_WORK_LINE_BYTES)}"
            lines.append(BriefLine(text, _ids_quoted_whole(text, *session.quoted)))
    if session.changed_files:
        lines.append(BriefLine(f"- Changed: {_file_list(session.changed_files, _FILES_PER_SESSION)}"))
    where = f" on this branch, {clip(branch, 60)}," if branch else ""
    return BriefSection(f"Where the last work{where} stopped:", lines)


def _is_goal_repeated(session: RecentSession) -> bool:
    start = (session.goal or "").rstrip(".")[:_UNFINISHED_BYTES]
    return start == session.title or start in (session.unfinished or "")


def _session_line(session: RecentSession) -> BriefLine:
    text = _session_heading(session)
    if session.outcome:
        text += f" | The assistant ended: {clip(session.outcome, _OUTCOME_BYTES)}"
    if session.unfinished:
        text += f" | Unfinished: {clip(session.unfinished, _UNFINISHED_BYTES)}"
    if session.changed_files:
        text += f" | Changed: {_file_list(session.changed_files, _FILES_PER_SESSION)}"
    return BriefLine(text, (session.shown_key, *_ids_quoted_whole(text, *session.quoted)))


def _session_heading(session: RecentSession) -> str:
    facts = (local_date(session.ended_at), session.client, session.branch, f"session {short_id(session.session_id)}")
    return f"- [{', '.join(clip(fact, 60) for fact in facts if fact)}] {clip(session.title, 100)}"


def _file_list(paths: list[str], limit: int) -> str:
    listed = ", ".join(clip(path, 70) for path in paths[:limit])
    return f"{listed} and {len(paths) - limit} more" if len(paths) > limit else listed


def _ids_quoted_whole(text: str, *turns: Memory) -> tuple[str, ...]:
    """Return the ids of those turns whose whole content is in the text."""
    return tuple(turn.id for turn in turns if clip(turn.content, 2 * len(text.encode())) in text)
