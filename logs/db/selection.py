"""Finds the memories that a request to forget names, and everything that must go with them."""

import json
import re
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any, NamedTuple

from logs import origins
from logs.db import memory_log, session_log, topics
from logs.db.memory_log import AMONG, folder_list
from logs.memory import Memory
from logs.similarity import normalized

# An edit is remembered by its first lines, so a long entry may be there only in part.
_QUOTED_CHARS = 60
_IN_FOLDERS = "(?2 IS NULL OR project IN (SELECT value FROM json_each(?2)))"


class Conditions(NamedTuple):
    """The conditions of a request to forget. A memory must meet every one that is set."""

    session_id: str | None = None
    project: str | None = None
    before: str | None = None
    matching: str | None = None
    folders: list[str] | None = None
    """The folders of `project`."""


class SessionLabels(NamedTuple):
    """The sessions that have the matching text outside their memories."""

    titles_and_files: list[str]
    folders: list[str]


def ids_forgotten_with(db: Connection, memory: Memory) -> set[str]:
    """Return the ids of what a reader takes for this one memory.

    That is every chunk of a message; a current note with its earlier versions; and a merge with its sources.
    A note that is superseded goes alone, so that one version can be taken out of a history.
    """
    if memory.kind != "note":
        return set(session_log.message_ids(db, memory))
    ids, waiting = {memory.id}, [memory.id]
    if memory.topic and memory.state == "current" and memory.seq:
        ids.update(waiting := [version.id for version in topics.versions(db, memory.project, memory.topic)])
    while waiting:
        earlier = predecessors(db, waiting) if memory.state == "current" else _absorbed(db, waiting)
        ids.update(waiting := list(earlier - ids))
    return ids


def with_dependants(db: Connection, ids: Iterable[str]) -> set[str]:
    """Return these ids with the notes that were made from them, and the actions that wrote a memory file's entry."""
    ids = memory_log.with_derived(db, ids)
    clause = f"WHERE id {AMONG} AND +origin = ?"
    entries = list(memory_log.stored(db, clause, json.dumps(list(ids)), origins.MEMORY_FILE))
    return memory_log.with_derived(db, ids.union(_actions_quoting(db, entries))) if entries else ids


def ids_matching(db: Connection, conditions: Conditions, queued: Iterable[Memory]) -> set[str]:
    """Return the ids of the stored and the queued memories that pass the conditions."""
    session_id, _, before, matching, folders = conditions
    in_session = (
        "seq IN (SELECT seq FROM turns WHERE session_id = ?1 "
        "UNION SELECT seq FROM memories WHERE kind = 'note' AND session_id = ?1)"
    )
    clause = f"WHERE {in_session if session_id else '?1 IS NULL'} AND {_IN_FOLDERS} ORDER BY seq"
    in_inbox = (
        note
        for note in queued
        if session_id in (None, note.session_id) and (folders is None or note.project in folders)
    )
    memories = (
        memory
        for source in (memory_log.stored(db, clause, session_id, folder_list(folders)), in_inbox)
        for memory in source
        if not before or memory.occurred_at < before
    )
    return set(_containing(memories, normalized(matching))) if matching else {memory.id for memory in memories}


def sessions_matching(db: Connection, conditions: Conditions) -> SessionLabels:
    labels = SessionLabels([], [])
    if not conditions.matching:
        return labels
    needle = normalized(conditions.matching)
    rows = db.execute(
        "SELECT id, project, cwd, coalesce(title, '') || ' ' || coalesce((SELECT group_concat(path, ' ') "
        "FROM session_files WHERE session_id = id AND NOT changed), '') FROM sessions "
        f"WHERE (?1 IS NULL OR id = ?1) AND {_IN_FOLDERS} AND started_at < coalesce(?3, '9999')",
        (conditions.session_id, folder_list(conditions.folders), conditions.before),
    )
    for session_id, project, cwd, title_and_files in rows:
        if needle in normalized(title_and_files):
            labels.titles_and_files.append(session_id)
        if needle in normalized(cwd) and needle not in normalized(project):
            labels.folders.append(session_id)
    return labels


def projects_named(db: Connection, text: str) -> list[str]:
    """Return the projects whose own path has this text."""
    return [
        path for (path,) in db.execute("SELECT DISTINCT project FROM memories") if normalized(text) in normalized(path)
    ]


def sessions_sharing(db: Connection, seqs: Iterable[int]) -> dict[int, set[str]]:
    """Return, for each of these memories that is a turn of several sessions, the ids of those sessions."""
    query = f"SELECT seq, json_group_array(session_id) FROM turns WHERE seq {AMONG} GROUP BY seq HAVING count(*) > 1"
    return {seq: set(json.loads(sessions)) for seq, sessions in db.execute(query, (json.dumps(list(seqs)),))}


def quotes(action: str, entry: str) -> bool:
    """Tell whether an action holds the first line of a memory file's entry, or the start of a long one."""
    line = normalized(entry.partition("\n")[0]).lstrip("-*+•| ")
    if len(line) >= _QUOTED_CHARS:
        return line[:_QUOTED_CHARS] in normalized(action)
    # It fills a line of an edit, or a quoted argument of a command.
    whole_line = rf"""(?:^|['"]|\\n)[-*+•| ]*{re.escape(line)}(?:$|['"]|\\n)"""
    return bool(line) and any(re.search(whole_line, normalized(text)) for text in action.splitlines())


def predecessors(db: Connection, ids: list[str]) -> set[str]:
    """Return the notes that these superseded. A forgotten one is among them, since it may lead to older ones."""
    listed = json.dumps(ids)
    pointing_here = f"SELECT id FROM memories WHERE superseded_by {AMONG} AND state != 'current' AND +kind = 'note'"
    forgotten = (
        f"SELECT t.id FROM memories m, json_each(m.parents) p, tombstones t WHERE m.id {AMONG} AND t.id = p.value"
    )
    return {key for query in (pointing_here, forgotten) for (key,) in db.execute(query, (listed,))}


def _absorbed(db: Connection, ids: list[str]) -> set[str]:
    query = (
        "SELECT part.id FROM memories whole, json_each(whole.sources) source, memories part "
        f"WHERE whole.id {AMONG} AND part.id = source.value AND part.superseded_by = whole.id"
    )
    return {key for (key,) in db.execute(query, (json.dumps(ids),))}


def _actions_quoting(db: Connection, entries: list[Memory]) -> Iterator[str]:
    by_file: dict[tuple[str, str], set[str]] = {}
    for entry in entries:
        by_file.setdefault((entry.project, str(entry.details.get("file", ""))), set()).add(entry.content)
    # An edit has the file's whole path. A command can name it in any way, so only the project's own count.
    query = (
        "SELECT id, content FROM memories WHERE kind = 'action' AND instr(content, ?3) "
        "AND (project = ?1 OR json_extract(files, '$[0]') = ?2)"
    )
    for (project, path), texts in by_file.items():
        name = path.replace("\\", "/").rpartition("/")[2]
        for key, content in db.execute(query, (project, path, name)) if name else ():
            if any(quotes(content, text) for text in texts):
                yield key


def _containing(memories: Iterable[Memory], needle: str) -> Iterator[str]:
    """Yield the ids of the memories that have the text, and of both chunks if it runs across their border."""
    earlier, ending = None, ""
    for memory in memories:
        if needle in (text := normalized(" ".join(texts_of(memory)))):
            yield memory.id
        if earlier and needle[1:] and session_log.is_same_message(earlier, memory):
            start = text[: len(needle) - 1]
            if needle in f"{ending} {start}" or needle in ending + start:
                yield from (earlier.id, memory.id)
        earlier, ending = memory, normalized(memory.content[-2 * len(needle) - 200 :])[1 - len(needle) :]


def texts_of(memory: Memory) -> list[str]:
    """Return the content of a memory, and then whatever else in it holds someone's words."""
    labels = (memory.subject, memory.topic, memory.applies_to.partition(":")[2], memory.branch)
    return [memory.content, *filter(None, labels), *memory.keywords, *memory.files, *_strings_in(memory.details)]


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)
