"""Finds a session's changes to a file, each with what was asked and what was said of it."""

import os
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from indexer.cards import prose, tables
from indexer.cards.conversation import START, Conversation, StoredMessage
from indexer.cards.ending import conclusion_text, request_behind
from indexer.cards.tables import EditRow, TurnPlace
from logs.checkouts import relative_path
from logs.view import ReadView

_ASKED_CHARS = 200
_SAID_CHARS = 300
_MENTION_CHARS = 200


class FileChange(Struct):
    """The edits of one file that were made in answer to one prompt."""

    id: str
    """The id of the last of them, around which the conversation can be read."""
    occurred_at: str
    file: str
    edits: int
    asked: str | None
    said: str | None


def stored_paths(view: ReadView, project: str | None, file: str) -> list[str]:
    """Return the paths under which changes to a file were recorded, in any folder or worktree of a project.

    `README.md` is the file of that name at the top. Only if none was changed does it stand for `docs/README.md`.
    """
    folders = view.folders(project)
    # The folder may have been renamed or removed since.
    for folder in sorted(folders or (), key=len, reverse=True):
        file = file.removeprefix(folder + os.sep)
    found = tables.changed_paths(view.db, folders, file)
    exact = {path for path, cwd, folder in found if file in (path, relative_path(path, folder, cwd))}
    return sorted(exact or {path for path, *_ in found})


def edits_of(conversation: Conversation, paths: list[str]) -> list[EditRow]:
    """Return the session's own edits of a file that has these paths, latest first, without hidden ones."""
    view = conversation.view
    edits = tables.edits_of_files(view.db, conversation.session.id, conversation.seqs_by_role.get("edit", []), paths)
    return [edit for edit in edits if edit.seq not in view.hidden_seqs and view.may_see(edit.project)]


def changes_of(conversation: Conversation, edits: list[EditRow], limit: int) -> list[FileChange]:
    """Return the latest changes that these edits make up, oldest first."""
    return list(islice(_changes_latest_first(conversation, edits), limit))[::-1]


def _place_of(conversation: Conversation, edit: EditRow) -> TurnPlace:
    """Return an edit's place or, for a subagent's, that at which the main conversation then stood."""
    if edit.thread == conversation.thread:
        return TurnPlace(edit.position, edit.seq)
    last = tables.last_turn_by(conversation.view.db, conversation.session.id, conversation.thread, edit.occurred_at)
    return last._replace(seq=last.seq + 1) if last else START


def _changes_latest_first(conversation: Conversation, edits: list[EditRow]) -> Iterator[FileChange]:
    change, prompt_start = None, START
    for edit in edits:
        place = _place_of(conversation, edit)
        if change and place >= prompt_start:
            change.edits += 1
            continue
        if change:
            yield change
        prompt = next(conversation.preceding(place, "prompt"), None)
        prompt_start = prompt.start if prompt else START
        asked = request_behind(conversation, prompt, _ASKED_CHARS) if prompt else None
        said = _said_of(conversation, place, os.path.basename(edit.file))
        change = FileChange(edit.id, edit.occurred_at, edit.file, 1, asked, said)
    if change:
        yield change


def _said_of(conversation: Conversation, edit: TurnPlace, name: str) -> str | None:
    """Return the start of the conclusion after an edit, and what that or the reply before the edit says of the file."""
    if (conclusion := _conclusion_after(conversation, edit)) is None:
        lead_up = _reply_before(conversation, edit)
        return _mentions(lead_up, name) or prose.opening_of(lead_up, _SAID_CHARS) or None
    opening = conclusion_text(conclusion, _SAID_CHARS)
    if name in opening:
        return opening
    mentions = _mentions(conclusion.text, name) or _mentions(_reply_before(conversation, edit), name)
    if mentions in opening:
        return opening
    return f"{prose.shortened(opening, _SAID_CHARS - len(mentions)).removesuffix('…')} … {mentions}"


def _reply_before(conversation: Conversation, edit: TurnPlace) -> str:
    before = next(conversation.preceding(edit, "reply", "prompt"), None)
    return before.text if before and before.kind == "reply" and not conversation.is_report(before) else ""


def _mentions(text: str, name: str) -> str:
    """Return the lines of a text that name a file, with its extension or, as in "the README", without."""
    stem = name.partition(".")[0]
    if len(stem) > 3 and stem.isupper():
        name = stem
    if name not in text:
        return ""
    lines = (line.punctuated() for line in prose.lines_of(text, having=name) if name in line.text)
    # A line that only names the file, as in a list of files, says nothing of it.
    return prose.joined((line for line in lines if line.count(" ") > 2), _MENTION_CHARS)


def _conclusion_after(conversation: Conversation, edit: TurnPlace) -> StoredMessage | None:
    """Return the conclusion of an edit's exchange, if it has one."""
    last = conversation.last_message(conversation.end_of_exchange(edit))
    return last if last and last.start > edit and conversation.is_conclusion(last) else None
