"""The memories that are added to a prompt: clearly relevant, new to the session, and within the settings."""

import json
from collections.abc import Iterator
from sqlite3 import Connection
from typing import TYPE_CHECKING, NamedTuple

from logs.db import session_log
from logs.db.memory_log import AMONG
from logs.memory import KINDS, Memory
from logs.settings import Settings
from recall.hooks.already_shown import is_unread_fork, live_seqs
from recall.hooks.relevance import JUDGED_CHARS, Judge, gist, subject_terms
from recall.hooks.render import (
    attribution,
    bytes_for_lines,
    clip,
    line_bytes,
    sanitize,
    text_with_subject,
    wrap_recalled,
)
from recall.hooks.shown_log import Ledger
from recall.search.arguments import SearchArguments
from recall.search.snippets import passage
from recall.service.caller import Caller

if TYPE_CHECKING:
    from recall.search.searcher import Found

_CANDIDATES = 20
_TERMS_OF_A_QUESTION = 3
_SMALLEST_LINE, _SEQUEL_BYTES = 240, 200
# For each of the two budgets. Past 10,000 characters, Claude Code passes on only a preview.
_MOST_TOKENS = 1200


class Recalled(NamedTuple):
    ledger: Ledger
    lines: dict[tuple[str, ...], str]
    """By the ids of the memories that each shows."""

    def deliver(self) -> str:
        fresh = self.ledger.claim(key for keys in self.lines for key in keys)
        return wrap_recalled([line for keys, line in self.lines.items() if keys[0] in fresh])


class _Pick(NamedTuple):
    memory: Memory
    sequel: Memory | None
    """The answer to a prompt, or what was done after a failure."""


class _Limits(NamedTuple):
    enabled: bool
    tokens: int
    relevance: float

    @property
    def has_room(self) -> bool:
        return self.enabled and bytes_for_lines(self.tokens) > 0


def recall_for(caller: Caller, prompt: str, session_id: str) -> Recalled:
    settings, ledger, query = caller.settings(), Ledger(caller.store, session_id), gist(prompt)
    kinds = [kind for kind in KINDS if _limits(settings, kind == "thinking").has_room]
    # A routine prompt ends here, before the index is opened.
    if not (kinds and settings.max_context and subject_terms(query)) or caller.why_not_recorded():
        return Recalled(ledger, {})
    given = ledger.keys()
    live: set[int] = set()

    def skipping(db: Connection) -> set[int]:
        live.update(live_seqs(db, caller.project, session_id, given))
        return live

    arguments = SearchArguments(query, limit=_CANDIDATES + min(settings.max_context, _CANDIDATES))
    with caller.searcher().search(arguments, kinds, skipping) as found:
        if is_unread_fork(found.db, session_id, given):
            return Recalled(ledger, {})
        judge = Judge(query, found.having, found.among)
        picks = [
            pick
            for pick in _relevant(found, judge, settings, live)
            if pick.memory.id not in given and not _is_known(found.db, pick.memory, session_id, live)
        ]
    # What was said explains more than a command that merely names the subject.
    picks.sort(key=lambda pick: pick.memory.kind == "action" and not pick.memory.failed)
    del picks[settings.max_context :]
    lines: dict[tuple[str, ...], str] = {}
    for is_thinking in (False, True):
        group = [pick for pick in picks if (pick.memory.kind == "thinking") == is_thinking]
        lines |= _lines(group, judge, bytes_for_lines(min(_limits(settings, is_thinking).tokens, _MOST_TOKENS)))
    return Recalled(ledger, lines)


def _limits(settings: Settings, is_thinking: bool) -> _Limits:
    if is_thinking:
        return _Limits(settings.thinking_enabled, settings.thinking_max_tokens, settings.thinking_min_similarity)
    return _Limits(settings.episodic_enabled, settings.episodic_max_tokens, settings.episodic_min_similarity)


def _relevant(found: "Found", judge: Judge, settings: Settings, live: set[int]) -> Iterator[_Pick]:
    for hit, memory in found.hits:
        if judge.relevance(memory, hit.cosine) < _limits(settings, memory.kind == "thinking").relevance:
            continue
        sequel = _sequel(found, memory, live)
        # Being told what one has just typed is of use only with the answer that it got.
        if not judge.is_echo(memory) or (sequel and len(judge.rarity) >= _TERMS_OF_A_QUESTION):
            yield _Pick(memory, sequel)


def _sequel(found: "Found", memory: Memory, live: set[int]) -> Memory | None:
    if memory.kind != "prompt" and not memory.failed:
        return None
    turn = session_log.adjacent_turn(found.db, memory, ("prompt", "reply", *["action"] * memory.failed), after=True)
    if turn is None or turn.kind == "prompt" or turn.project != memory.project:
        return None
    return None if turn.id in found.hidden or turn.seq in live else turn


def _is_known(db: Connection, memory: Memory, session_id: str, live: set[int]) -> bool:
    """The session has the same words from elsewhere, or has just saved this note, which is still in the inbox."""
    if not memory.seq and session_id and memory.session_id == session_id:
        return True
    query = f"SELECT 1 FROM memories WHERE seq {AMONG} AND content = ?"
    return db.execute(query, (json.dumps(list(live)), memory.content)).fetchone() is not None


def _lines(picks: list[_Pick], judge: Judge, room: int) -> dict[tuple[str, ...], str]:
    """A small budget gives fewer memories, rather than scraps of many."""
    picks = picks[: max(room // _SMALLEST_LINE, 1)]
    shown = {pick.memory.id for pick in picks}
    lines = {}
    for number, (memory, sequel) in enumerate(picks):
        share, label, then = room // (len(picks) - number), attribution(memory), ""
        keys = [memory.id]
        if sequel and sequel.id not in shown and share >= 2 * _SEQUEL_BYTES:
            then = f" | Then the assistant: {clip(sequel.content, _SEQUEL_BYTES)}"
            keys.append(sequel.id)
        if (size := share - line_bytes(f"{label} {then}") - 2) >= _SMALLEST_LINE // 4:
            lines[tuple(keys)] = line = f"{label} {_excerpt(text_with_subject(memory), judge, size)}{then}"
            room -= line_bytes(line)
    return lines


def _excerpt(text: str, judge: Judge, size: int) -> str:
    """The matching passage. It is cut by characters, so one that takes too many bytes is cut again."""
    text = text[:JUDGED_CHARS]
    excerpt = sanitize(passage(text, judge.rarity, size))
    if (taken := len(excerpt.encode())) > size:
        excerpt = passage(text, judge.rarity, size * size // taken)
    return clip(excerpt, size)
