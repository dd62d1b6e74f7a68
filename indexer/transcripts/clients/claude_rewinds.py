"""Finds what `/rewind`, or editing an earlier prompt, left behind in a Claude Code transcript.

The abandoned lines stay in the file, and the next prompt gets the same parent as the first of them. Only that counts
as a rewind. Other breaks in the chain of parents come of compaction, parallel tool calls and lines written late.
"""

import zlib
from collections.abc import Iterator

from indexer.transcripts.clients.claude_lines import where_of
from indexer.transcripts.events import Abandoned, JsonObject, ReadingContext, Where

_MOST_PROMPTS, _MOST_REWINDS = 100, 10
_NO_PARENT = "none"


def follow(record: JsonObject, context: ReadingContext) -> Iterator[Abandoned]:
    """Follow the main conversation's chain to this line. Take a mark back if the chain returns to what was rewound."""
    state = context.state
    last, state["last"] = state.get("last"), record["uuid"]
    if (parent := record["parentUuid"]) == last:
        return
    state.pop("branch", None)
    if not last:
        return
    # A session that is open in two terminals goes on along both branches.
    if left := state.get("rewound", {}).pop(_digest(parent), None):
        yield Abandoned(where_of(record, context), positions=range(*left), abandoned=False)
    prompts = state.get("prompts", {})
    # A line may also lose its parent by accident, so that is trusted only to replace a session's one prompt.
    if not parent and (len(prompts) != 1 or record["type"] == "system"):
        prompts.pop(_NO_PARENT, None)
    elif (sibling := prompts.get(_digest(parent))) and sibling[1] != _digest(record["uuid"]):
        state["branch"] = sibling[0], _digest(last)


def prompted(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Abandoned]:
    """Note a prompt that `follow` has seen, and yield what it replaces."""
    state = context.state
    prompts: dict[str, tuple[int, str]] = state.setdefault("prompts", {})
    if branch := state.pop("branch", None):
        start, last = branch
        yield Abandoned(where, positions=range(start, context.offset))
        rewound = state.setdefault("rewound", {})
        rewound[last] = start, context.offset
        if len(rewound) > _MOST_REWINDS:
            del rewound[next(iter(rewound))]
        prompts = state["prompts"] = {parent: prompt for parent, prompt in prompts.items() if prompt[0] < start}
    # A prompt that is written a second time keeps its first place.
    prompts.setdefault(_digest(record["parentUuid"]), (context.offset, _digest(record["uuid"])))
    if len(prompts) > _MOST_PROMPTS:
        del prompts[next(iter(prompts))]


def answered(record: JsonObject, context: ReadingContext) -> None:
    """Note that the model wrote a line, so that a branch without a prompt is no rewind."""
    context.state.pop("branch", None)
    # Without parents for its replies, a file has no chain to go by.
    if not record["parentUuid"]:
        context.state.pop("prompts", None)


def _digest(uuid: object) -> str:
    return f"{zlib.crc32(ascii(uuid).encode()):x}" if uuid else _NO_PARENT
