"""Finds what a session changed: its commits, its pull requests, and why it changed a file."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from indexer.cards import tables
from indexer.cards.roles import Commit, commits_in, pull_requests_in
from indexer.cards.tables import TurnPlace
from logs.memory import Memory
from recall.service.cards import prose
from recall.service.cards.conversation import START, Conversation, StoredMessage
from recall.service.cards.ending import conclusion_text, request_behind

_MAX_COMMITS = 10
_MAX_PULL_REQUESTS = 10
_SUBJECT_CHARS = 100
_ASKED_CHARS = 200
_SAID_CHARS = 300
_SHORT_HASH = 7


class FileChange(Struct):
    """The edits of one file that were made in answer to one prompt."""

    id: str
    """The id of the last of them, around which the conversation can be read."""
    occurred_at: str
    edits: int
    asked: str | None
    said: str | None


def commits_of(conversation: Conversation) -> list[str]:
    """Return the session's latest commits, oldest first, each as its hash and subject as far as those are known."""
    commits: list[Commit] = []
    for turn in conversation.with_role("commit"):
        for commit in commits_in(turn.kind, turn.content, failed=turn.failed):
            _add_commit(commits, commit, is_announcement=turn.kind == "reply")
    return [f"{hash_} {prose.shortened(subject, _SUBJECT_CHARS)}".strip() for hash_, subject in commits[-_MAX_COMMITS:]]


def pull_requests_of(conversation: Conversation) -> list[str]:
    turns = conversation.with_role("pull request")
    addresses = dict.fromkeys(address for turn in turns for address in pull_requests_in(turn.kind, turn.content))
    return list(addresses)[-_MAX_PULL_REQUESTS:]


def changes_of(conversation: Conversation, path: str, limit: int) -> list[FileChange]:
    """Return the session's latest changes to a file, oldest first."""
    return list(islice(_changes_latest_first(conversation, path), limit))[::-1]


def _add_commit(commits: list[Commit], new: Commit, *, is_announcement: bool) -> None:
    """Add a commit, unless it is listed already. A command and the reply after it often tell of the same one."""
    for index, old in enumerate(commits):
        is_same = (
            new.hash[:_SHORT_HASH] == old.hash[:_SHORT_HASH] if new.hash and old.hash else new.subject == old.subject
        )
        # A quiet `git commit` prints no hash, which the reply then gives.
        if is_same or (is_announcement and not old.hash and index == len(commits) - 1):
            commits[index] = Commit(old.hash or new.hash, old.subject or new.subject)
            return
    commits.append(new)


def _changes_latest_first(conversation: Conversation, path: str) -> Iterator[FileChange]:
    view, session_id = conversation.view, conversation.session.id
    edits = tables.edits_of_file(view.db, session_id, conversation.seqs_by_role.get("edit", []), path)
    while edits:
        thread, place = edits.pop()
        edit = view.by_seq([place.seq]).get(place.seq)
        if edit is None:
            continue
        if thread != conversation.thread:
            place = _place_in_main_thread(conversation, edit)
        prompt = next(conversation.preceding(place, "prompt"), None)
        count = 1
        while edits and _follows(conversation, *edits[-1], prompt):
            count += edits.pop()[1].seq not in view.hidden_seqs
        asked = request_behind(conversation, prompt, _ASKED_CHARS) if prompt else None
        yield FileChange(edit.id, edit.occurred_at, count, asked, _said_of(conversation, place, path))


def _place_in_main_thread(conversation: Conversation, edit: Memory) -> TurnPlace:
    """Return the place just after the turn at which the main conversation stood when a subagent made an edit."""
    last = tables.last_turn_by(conversation.view.db, conversation.session.id, conversation.thread, edit.occurred_at)
    return last._replace(seq=last.seq + 1) if last else START


def _follows(conversation: Conversation, thread: str, place: TurnPlace, prompt: StoredMessage | None) -> bool:
    """Tell whether an edit was made after a prompt."""
    if prompt is None or thread == conversation.thread:
        return prompt is None or place > prompt.start
    edit = conversation.view.by_seq([place.seq]).get(place.seq)
    return edit is not None and edit.occurred_at >= prompt.chunks[0].occurred_at


def _said_of(conversation: Conversation, edit: TurnPlace, path: str) -> str | None:
    """Return what the exchange's conclusion says of a file, or else its start, or else the words before the edit."""
    last = next(conversation.preceding(conversation.end_of_exchange(edit)), None)
    if last and last.start > edit and conversation.is_conclusion(last):
        name = re.split(r"[/\\]", path)[-1]
        opening = conclusion_text(last, _SAID_CHARS)
        if name in opening or name not in last.text:
            return opening
        mentions = prose.joined((line.punctuated() for line in prose.lines_of(last.text) if name in line.text), 200)
        return f"{conclusion_text(last, _SAID_CHARS - len(mentions))} … {mentions}" if mentions else opening
    before = next(conversation.preceding(edit, "reply", "prompt"), None)
    return prose.opening_of(before.text, _SAID_CHARS) if before and before.kind == "reply" else None
