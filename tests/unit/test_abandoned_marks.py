"""Any source can mark turns as abandoned, and take the mark back."""

import pytest

from indexer.transcripts.events import Abandoned, Edited, Ran, Said, Where, unknown
from indexer.transcripts.sources import SOURCES
from logs.db import memory_log


@pytest.fixture
def read(home, ingest, monkeypatch):
    """Returns a function that appends events to a transcript, one to a line, and gives what is then abandoned."""
    events, transcript = [], home.transcript()
    monkeypatch.setattr(SOURCES["claude-code"], "events", lambda record, context: iter([events[record["n"]]]))

    def read(*more):
        for event in more:
            transcript.append(b'{"n": %2d}\n' % len(events))
            events.append(event)
        ingest(transcript.path)
        with ingest.writer.transaction() as db:
            return [memory.content[:40] for memory in memory_log.starting_at(db, 0) if memory.abandoned]

    return read


def at(minute=0, session="s"):
    return Where(session, "", "/work/shop", None, f"2026-03-01T10:{minute:02}:00Z")


@pytest.mark.parametrize(
    "named",
    [{"keys": ["b", "c"]}, {"positions": range(10, 30)}, {"between": (at(0).timestamp, "2026-03-01T11:03:00+01:00")}],
)
def test_turns_are_marked_and_the_mark_is_taken_back(read, named):
    said = [Said(at(0), "a", "prompt", "kept"), Said(at(1), "b", "reply", "undone"), Ran(at(2), "c", "make", "", False)]
    assert read(*said, Said(at(3), "d", "prompt", "later"), Abandoned(at(), **named)) == ["undone", "$ make"]
    assert read(Abandoned(at(), **named)) == ["undone", "$ make"]
    assert read(Abandoned(at(), **named, abandoned=False)) == []
    assert read(Abandoned(at(), **named)) == ["undone", "$ make"]


def test_every_chunk_of_a_message_is_marked(read):
    assert len(read(Said(at(), "a", "reply", "word " * 900), Abandoned(at(), ["a"]))) == 3


def test_a_memory_that_a_fork_kept_is_not_abandoned(read):
    assert read(Said(at(), "a", "reply", "shared"), Abandoned(at(), ["a"])) == ["shared"]
    assert read(Said(at(session="fork"), "a", "reply", "shared")) == []
    assert read(Abandoned(at(session="fork"), ["a"])) == ["shared"]


def test_a_refused_action_is_abandoned_and_changes_no_file(read, ingest):
    refused = Ran(at(), "a", "rm -r build", "", False, refused=True), Edited(at(), "b", "a.py", "x", refused=True)
    assert read(*refused) == ["$ rm -r build\nRefused by the user.", "Refused by the user: a change to a.py\nx"]
    assert ingest.rows("SELECT * FROM session_files") == []


def test_the_names_of_unknown_kinds_are_bounded(read, ingest):
    odd = ["a sentence that someone typed", "\x1b[2J", "x" * 500, "ghp_" + "aB3d" * 9]
    read(*(unknown(kind, "1.2") for kind in ["novel", "novel", *odd]), *(unknown(f"kind{n}") for n in range(30)))
    assert ingest.progress.unknown["1.2"] == {"novel": 2, "(other)": 4}
    assert len(ingest.progress.unknown[""]) == 21
    assert sum(ingest.progress.unknown[""].values()) == 30
