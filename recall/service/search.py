"""A search's reply, bounded by its token budget."""

import math
from collections.abc import Iterable
from typing import Any

from logs.db import session_log
from logs.limits import BYTES_PER_TOKEN
from logs.memory import KINDS, Kind, Memory, subject_of
from recall.search.arguments import SearchArguments
from recall.search.snippets import passage_in_bytes, shares
from recall.service.caller import Caller
from recall.service.memories import as_shown, summary

EPISODIC: tuple[Kind, ...] = tuple(kind for kind in KINDS if kind != "thinking")
THINKING: tuple[Kind, ...] = ("thinking",)

_GLIMPSE_CHARS = 120


def search(
    caller: Caller,
    arguments: SearchArguments,
    usual_kinds: Iterable[Kind] = EPISODIC,
    *,
    explain: bool = False,
    unfinished: bool = False,
) -> dict[str, Any]:
    with caller.searcher().search(arguments, usual_kinds, unfinished=unfinished) as found:

        def glimpse(memory: Memory, kinds: tuple[Kind, ...], *, after: bool) -> str | None:
            turn = session_log.adjacent_turn(found.db, memory, kinds, after=after)
            is_shown = turn and turn.id not in found.hidden and turn.project == memory.project
            return subject_of(" ".join(turn.content[:400].split()), _GLIMPSE_CHARS) if turn and is_shown else None

        texts = [as_shown(found.db, memory, found.hidden) for _, memory in found.hits]
        given = shares([len(text.encode()) for text in texts], arguments.max_tokens * BYTES_PER_TOKEN)
        results: list[dict[str, Any]] = []
        for (hit, memory), text, share in zip(found.hits, texts, given, strict=False):
            result = summary(memory) | {
                "subject": subject_of(memory.subject, 200) if len(memory.subject) > 200 else memory.subject,
                "content": passage_in_bytes(text, found.worth, share),
                "keywords": [keyword[:60] for keyword in memory.keywords[:20]],
                "similarity": hit.similarity,
            }
            if memory.kind == "reply" and (asked := glimpse(memory, ("prompt",), after=False)):
                result["asked"] = asked
            if memory.failed and (then := glimpse(memory, ("action", "reply"), after=True)):
                result["then"] = then
            if explain:
                result["explain"] = {name: round(value, 4) for name, value in hit.parts.items()}
            results.append(result)
        tokens_used = math.ceil(sum(len(result["content"].encode()) for result in results) / BYTES_PER_TOKEN)
        return {
            "results": results,
            "total": len(results),
            "tokens_used": tokens_used,
            "warnings": found.warnings,
        }
