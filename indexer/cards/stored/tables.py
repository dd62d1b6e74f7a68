"""Reads and writes the stored cards. Triggers empty a card when its session changes."""

from sqlite3 import Connection

import msgspec
from msgspec import Struct

from logs.memory import Memory

_PIECE_BYTES = 800


class CardTexts(Struct, omit_defaults=True):
    """What a card quotes from its conversation, and what a brief needs to know of that."""

    title: str
    goal: str | None
    outcome: str | None
    unfinished: str | None
    commits: list[str]
    pull_requests: list[str]
    ended_at: str
    request: int | None
    """The `seq` of the turn that the goal is quoted from."""
    conclusion: int | None
    """The `seq` of the last turn that the outcome is quoted from."""
    opens_with_template: bool = False
    is_greeting: bool = False
    """Whether the user only said hello."""
    is_subagent: bool = False
    """Whether all that is stored of the session is a subagent's."""


def current_texts(db: Connection, session_id: str, version: int) -> CardTexts | None:
    """Return a card's texts, or None if these rules have not written it."""
    query = (
        "SELECT piece FROM cards JOIN card_texts USING (session_id) WHERE session_id = ? AND version = ? "
        "ORDER BY number"
    )
    stored = b"".join(piece for (piece,) in db.execute(query, (session_id, version)))
    return msgspec.json.decode(stored, type=CardTexts) if stored else None


def stale_sessions(db: Connection, version: int, limit: int) -> list[str]:
    """Return sessions whose cards are empty, or were written by earlier rules."""
    return [key for (key,) in db.execute("SELECT session_id FROM cards WHERE version < ? LIMIT ?", (version, limit))]


def write_card(db: Connection, session_id: str, version: int, texts: CardTexts) -> None:
    stored = msgspec.json.encode(texts)
    db.execute("UPDATE cards SET version = ? WHERE session_id = ?", (version, session_id))
    starts = enumerate(range(0, len(stored), _PIECE_BYTES))
    pieces = ((session_id, number, stored[start : start + _PIECE_BYTES]) for number, start in starts)
    db.executemany("INSERT INTO card_texts VALUES (?, ?, ?)", pieces)
    db.execute(
        "INSERT INTO card_branches SELECT DISTINCT t.session_id, branch FROM turns t CROSS JOIN memories USING (seq) "
        "WHERE t.session_id = ? AND branch IS NOT NULL",
        (session_id,),
    )


def remove_card(db: Connection, session_id: str) -> None:
    db.execute("DELETE FROM cards WHERE session_id = ?", (session_id,))


def empty_all_cards(db: Connection) -> None:
    db.execute("UPDATE cards SET version = 0")


def first_sessions_saying(db: Connection, prompt: Memory) -> list[str]:
    """Return the first two sessions of a prompt's folder that had a prompt with the same first line."""
    query = (
        "SELECT session_id FROM memories WHERE kind = 'prompt' AND subject = ? AND project = ? "
        "GROUP BY session_id ORDER BY min(seq) LIMIT 2"
    )
    return [key for (key,) in db.execute(query, (prompt.subject, prompt.project))]
