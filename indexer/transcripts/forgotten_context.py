"""Keeps a better version of a source from bringing back what was forgotten.

A tombstone stops only the id that it names, but the better version finds messages that never had one. Such a message
is withheld if the turns on both sides of it were forgotten, or if it has words that only forgotten turns have.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from indexer.transcripts import memory_ids
from indexer.transcripts.events import Acted, Edited, Event, Ran, Said
from indexer.transcripts.source import Transcript
from indexer.transcripts.sources import SOURCES
from logs import limits
from logs.db import memory_log, session_log, tombstones
from logs.db.processed_log import Progress
from logs.memory import Kind
from logs.view import ReadView

_EVENTS_TO_TELL_A_COPY = 20
_WORD, _SHORTEST_WORD = re.compile(r"\w+"), 4
# Chinese and Japanese have no spaces between words.
_TWO_IDEOGRAPHS = re.compile(r"(?=([\u3040-\u9fff]{2}))")
_OUTPUT_CHARS = 500


class _Turn(NamedTuple):
    kind: Kind
    session_id: str
    ids: list[str]
    """Those of its stored or forgotten chunks or, if it is new, the one that its first chunk would get."""
    is_new: bool
    is_forgotten: bool
    text: str
    """Empty if it is stored whole."""


def ids_to_withhold(view: ReadView, transcript: Transcript, read_until: int, begin: Callable[[int], bool]) -> list[str]:
    """Return the ids that reading a transcript from its start must not add.

    `read_until` is how far it was read before. It is 0 for a file that may yet be a known one under a new name.
    """
    if not view.hidden and next(tombstones.ids_forgotten_on_purpose(view.db), None) is None:
        return []
    turns = _earlier_turns(view, transcript, read_until, begin)
    new = [turn for turn in turns if turn.is_new]
    if not any(turn.is_forgotten for turn in turns):
        # A subagent's file can be of a forgotten session, and yet have given no turn before.
        sessions = {turn.session_id for turn in new}
        gone = {s for s in sessions if session_log.is_withheld(view.db, s) and not session_log.has_turns(view.db, s)}
        return [turn.ids[0] for turn in new if turn.session_id in gone and len(new) == len(turns)]
    telling = _telling_phrases(view, turns)
    return [*_between_forgotten(turns), *(turn.ids[0] for turn in new if telling & _phrases(turn.text))]


def _telling_phrases(view: ReadView, turns: list[_Turn]) -> set[str]:
    """Return the phrases that a new turn shares with a forgotten one, and that no stored turn has."""
    of_new = {phrase for turn in turns if turn.is_new for phrase in _phrases(turn.text)}
    telling = {phrase for turn in turns if turn.is_forgotten for phrase in of_new & _phrases(turn.text)}
    for turn in turns:
        for memory in view.by_ids(turn.ids) if telling else ():
            telling -= _phrases(memory.content)
    return telling


def _earlier_turns(
    view: ReadView, transcript: Transcript, read_until: int, begin: Callable[[int], bool]
) -> list[_Turn]:
    """Return the turns of the part of a transcript that was read before, under this name or another."""
    turns: list[_Turn] = []
    known_count = 0
    for offset, event in _events(transcript, begin):
        if offset >= read_until if read_until else (len(turns) > _EVENTS_TO_TELL_A_COPY and not known_count):
            break
        for turn in _turns_of(view, transcript.client, event):
            turns.append(turn)
            known_count = known_count if turn.is_new else len(turns)
    if read_until:
        return turns
    # A fork goes on with a prompt of its own.
    end = next((n for n in range(known_count, len(turns)) if turns[n].kind == "prompt"), len(turns))
    return turns[:end] if known_count else []


def _events(transcript: Transcript, begin: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
    with SOURCES[transcript.client].open(transcript, Progress()) as reader:
        while not reader.at_end:
            yield from reader.events(limits.LINE_BYTES, begin)


def _turns_of(view: ReadView, client: str, event: Event) -> Iterator[_Turn]:
    if not isinstance(event, Said | Ran | Edited | Acted) or not (text := _text(event)).strip():
        return
    kind: Kind = event.kind if isinstance(event, Said) else "action"
    key = event.key
    ids = memory_ids.known(view.db, client, kind, key)
    if not ids and event.shared_key:
        ids = memory_ids.known(view.db, client, kind, key := event.shared_key)
    is_forgotten = any(found in view.hidden or tombstones.was_forgotten_on_purpose(view.db, found) for found in ids)
    session_id = event.where.session_id
    if not ids:
        yield _Turn(kind, session_id, [memory_ids.ChunkIds(client, kind, key)(0)], True, False, text)
    elif is_forgotten or not memory_log.is_forgotten(view.db, ids[0]):
        yield _Turn(kind, session_id, ids, False, is_forgotten, text if is_forgotten else "")
        if isinstance(event, Said) and event.supplement and not is_forgotten:
            yield from _turns_of(
                view, client, Said(event.where, memory_ids.supplement_key(event), kind, event.supplement)
            )


def _text(event: Said | Ran | Edited | Acted) -> str:
    # A field is of whatever type the line gave it, which is checked only when the event is stored.
    if isinstance(event, Ran):
        output = str(event.output)
        return f"{event.command}\n{event.purpose}\n{output[:_OUTPUT_CHARS]}\n{output[-_OUTPUT_CHARS:]}"
    if isinstance(event, Edited):
        return f"{event.path}\n{str(event.new_text)[:_OUTPUT_CHARS]}"
    return f"{event.text}\n{event.supplement}" if isinstance(event, Said) else str(event.text)


def _between_forgotten(turns: list[_Turn]) -> Iterator[str]:
    runs = [list(run) for _, run in groupby(turns, lambda turn: turn.is_new)]
    for number, run in enumerate(runs):
        is_after = number == 0 or runs[number - 1][-1].is_forgotten
        is_before = number == len(runs) - 1 or runs[number + 1][0].is_forgotten
        if run[0].is_new and is_after and is_before:
            yield from (turn.ids[0] for turn in run)


def _phrases(text: str) -> set[str]:
    """Return the longer words of a text, alone and in pairs."""
    words = _WORD.findall(text.casefold())
    pairs = (f"{a} {b}" for a, b in pairwise(words) if min(len(a), len(b)) >= _SHORTEST_WORD)
    return {*(word for word in words if len(word) >= _SHORTEST_WORD), *pairs, *_TWO_IDEOGRAPHS.findall(text)}
