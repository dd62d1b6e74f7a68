"""Words the actions that are neither commands nor edits, in the same way for every client.

Each function returns the text of an `Acted` event, which is empty if there is nothing to keep. What a page or another
tool returned is never kept: it is a stranger's text, and may be private.
"""

import re
from collections.abc import Iterable, Sequence

from indexer.transcripts import own_output
from indexer.transcripts.events import JsonObject

_NAMES_A_THING = re.compile(
    r"(?:^|_)(?:ur[li]|id|number|query|jql|repo|repository|owner|issue|ticket|title|slug|path)s?$|^issue_|^key$"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def fetched(address: str, purpose: str = "") -> str:
    return f"Fetched {address}\n{purpose}".strip() if address else ""


def searched(query: str) -> str:
    return f"Searched the web for {query}" if query else ""


def called(tool: str, arguments: JsonObject) -> str:
    """Return the call of an MCP tool with those arguments that say which page, ticket or record it was about."""
    named = [
        f"{name}: {value}"
        for name, value in arguments.items()
        if type(value) in (str, int) and value != "" and _NAMES_A_THING.search(_WORD_START.sub("_", name).lower())
    ]
    return "\n".join([f"Called {tool}", *named]) if named and not own_output.is_own_tool(tool) else ""


def to_do(items: Iterable[tuple[str, bool]]) -> str:
    """Return a to-do list, given each item's text and whether it is done."""
    lines = [f"- [{'x' if is_done else ' '}] {' '.join(text.split())}" for text, is_done in items]
    return "\n".join(["To do", *lines]) if lines else ""


def pull_request(address: str) -> str:
    return f"Pull request\n{address}"


def answer(question: str, chosen: str) -> str:
    """Return the user's answer to a question of the model's, in the form in which Claude Code records one."""
    return f'"{question}"="{chosen}"'


def answer_to(question: str, chosen: Sequence[str], options: Iterable[JsonObject] | None = None) -> str:
    """Return an answer of one or more choices, followed by what those options said. No choice gives nothing."""
    return "\n".join([answer(question, ", ".join(chosen)), *descriptions(options or (), chosen)]) if chosen else ""


def descriptions(options: Iterable[JsonObject], chosen: Iterable[str]) -> list[str]:
    """Return what the chosen options of a question said, since a label can be as bare as `Option B`."""
    labels = set(chosen)
    return [f"{o['label']}: {o['description']}" for o in options if o.get("description") and o["label"] in labels]
