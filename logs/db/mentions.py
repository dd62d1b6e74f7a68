"""Mentions: the files, code identifiers and keywords that link notes to each other and to conversation."""

import re
from collections.abc import Iterable
from sqlite3 import Connection

from logs.memory import Memory

_TOKEN = re.compile(r"[A-Za-z_][\w./\\-]{2,200}+")
_FILE = re.compile(r"[\w.-]{2,}\.[A-Za-z][A-Za-z0-9]{0,4}")
_IDENTIFIER = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z0-9]_[A-Za-z]")
_MOST = 200


def canonical(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def in_text(text: str) -> list[str]:
    """Return the files and identifiers that a text names.

    A path counts by its last part, so that relative and absolute forms match.
    """
    found = []
    for token in dict.fromkeys(_TOKEN.findall(text)):
        name = re.split(r"[/\\]", token.rstrip("./\\-"))[-1]
        if _FILE.fullmatch(name):
            found.append(name)
        found += (part for part in name.split(".") if _IDENTIFIER.search(part))
    return [canonical(name) for name in found]


def of_memory(memory: Memory) -> list[str]:
    scope = memory.applies_to.partition(":")[2]
    declared = [*memory.keywords, *(re.split(r"[/\\]", path)[-1] for path in (scope, *memory.files))]
    names = [*map(canonical, declared), *in_text(f"{memory.subject} {memory.content}")]
    return [name for name in dict.fromkeys(names) if name][:_MOST]


def link(db: Connection, memory: Memory) -> None:
    if memory.kind == "note":
        db.executemany("INSERT INTO entities VALUES (?, ?)", ((name, memory.seq) for name in of_memory(memory)))


def unlink(db: Connection, seqs: Iterable[int]) -> None:
    db.executemany("DELETE FROM entities WHERE seq = ?", ((seq,) for seq in seqs))


def notes_naming(db: Connection, name: str, most: int = 1000) -> list[int]:
    """Return the `seq` of the newest notes that have an entity, current or not."""
    query = "SELECT seq FROM entities WHERE name = ? ORDER BY seq DESC LIMIT ?"
    return [seq for (seq,) in db.execute(query, (name, most))]
