"""Which of a model's notes are accepted."""

import pytest

from indexer.distillation import validation
from indexer.distillation.backends.errors import CallFailed
from indexer.distillation.batches import Batch
from logs.memory import Memory
from logs.privacy.redaction import Redactor


def lesson(**changes):
    return {"subject": "Queue", "content": "We chose SQLite for the queue.", "cites": ["m2"]} | changes


def memory(key, content, occurred_at="2026-02", **fields):
    return Memory(id=key, kind="note", subject="", content=content, occurred_at=occurred_at, project="/shop", **fields)


BATCH = Batch(
    "session",
    "/shop",
    [memory("a", "Which store?"), memory("b", "SQLite.")],
    [memory("c", "The queue holds 500 jobs.", "2026-01"), memory("d", "Never drain the queue.", "2026-03")],
    {"c": set(), "d": set()},
    "",
)


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (lesson(cites=[]), "cites no message"),
        (lesson(cites=["b"]), "not shown"),
        (lesson(cites=["n1"]), "not shown"),
        (lesson(supersedes=["m1"]), "not shown"),
        (lesson(supersedes=["n2"]), "newer than the conversation"),
        (lesson(content="The queue holds 50 jobs. Never drain it.", combines=["n1", "n2"]), "drops a fact"),
        (lesson(content="The queue holds 500 jobs. Drain it.", combines=["n1", "n2"]), "drops a fact"),
        (lesson(content="<private>all of it</private>"), "is empty"),
        (lesson(content="x" * 3001), "too long"),
        (lesson(keywords="queue"), "wrong type"),
        ("a note", "wrong type"),
    ],
)
def test_an_unsound_note_is_refused(proposal, cause):
    with pytest.raises(CallFailed, match=cause):
        validation.validate({"notes": [proposal]}, BATCH, Redactor())


def test_a_flood_of_notes_is_cut_and_cannot_set_other_fields():
    flood = [lesson(content=f"Lesson {number}", project="/other", topic="x", origin="saved") for number in range(9)]
    notes, refusals = validation.validate({"notes": flood}, BATCH, Redactor())
    assert ([(note.project, note.topic, note.origin) for note in notes], len(refusals)) == (
        [("/shop", None, "distilled")] * 5,
        4,
    )
