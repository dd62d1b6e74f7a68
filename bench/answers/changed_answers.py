"""Turns `changed_answers.toml` into rows like those of the other questions, by finding its patterns in a store."""

import re
import sqlite3
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

_CONTEXT = 25
"""A span has this many characters on each side of its match, so that it stands for one place."""


def rows(store):
    with closing(sqlite3.connect(f"{(store / 'recall.db').as_uri()}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        memories = db.execute("SELECT * FROM memories WHERE kind IN ('prompt', 'reply', 'summary')").fetchall()
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["questions"]
    return [_row(question, memories) for question in listed]


def _row(question, memories):
    changed = question["changed"].strftime("%Y-%m-%dT%H:%M:%S")
    stale = _matches(question["stale"], [memory for memory in memories if memory["occurred_at"] < changed])
    answers = _matches(question["answer"], [memory for memory in memories if memory["occurred_at"] >= changed])
    if not (stale and answers):
        raise ValueError(f"The store lacks the outdated or the final answer to {question['query']!r}")
    return {
        "type": "latest",
        "query": question["query"],
        "cwd": Counter(memory["project"] for memory in answers.values()).most_common(1)[0][0],
        "sessions": sorted({memory["session_id"] for memory in answers.values()}),
        "answers": list(answers),
        "stale": [span for span in stale if span not in answers],
    }


def _matches(pattern, memories):
    """Return the spans that match a pattern, each within one line, with the memory that has it."""
    expression = re.compile(pattern, re.IGNORECASE)
    return {
        line[max(match.start() - _CONTEXT, 0) : match.end() + _CONTEXT].strip(): memory
        for memory in memories
        for line in memory["content"].splitlines()
        for match in expression.finditer(line)
    }
