"""Recognises calls of local-recall in a transcript, so that its own output is never stored as a memory."""

import re
from typing import NamedTuple

_OWN_COMMAND = re.compile(
    r"(?:^|[\s/;&|(])local-recall(?:\.exe)?[\"']?\s+"
    r"(add|ask|forget|search|show|sessions|lost|hook|consolidate|distill|log|status|projects|rules|hub)\b"
)
_READERS = ("ask", "search", "show", "sessions")
_PIPELINE = re.compile(
    r"""((?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|(?!&&|\|\|)[^;\n'"\\])++)((?:&&|\|\||;|\n)\s*|\Z)""", re.DOTALL
)
_INDIRECT = re.compile(r"[$`<(]")
_OWN_TOOL = re.compile(
    r"recall|episodic_|memory_forget|session_(?:list|read)|_(?:entities|relations|observations|nodes)$|read_graph"
)
_NOTE_ID = re.compile(r'id\\*": ?\\*"([0-9a-f-]{36})')


class OwnCommand(NamedTuple):
    text: str
    """The command line, without the arguments of `local-recall` and without what is piped to it or from it."""
    is_failure_safe: bool
    """Whether the output of a failure can be kept, because it is another command's and holds no memory."""


def own_command(command: str) -> OwnCommand | None:
    """Return what may be stored of a command line that runs `local-recall`, or None for any other.

    The arguments of a search or a `forget --matching` are the very text that must not be stored.
    """
    if "local-recall" not in command or not (first := _OWN_COMMAND.search(command)):
        return None
    pipelines = _pipelines(command)
    names = [match[1] if (match := _OWN_COMMAND.search(pipeline)) else "" for pipeline, _ in pipelines]
    own = [pipeline for (pipeline, _), name in zip(pipelines, names, strict=True) if name]
    # A variable, a file or a here-document can carry the text over from another part of the line.
    if not own or any(map(_INDIRECT.search, own)):
        return OwnCommand(f"local-recall {first[1]}", False)
    text = "".join(
        (f"local-recall {name}" if name else pipeline.rstrip()) + (separator and f" {separator.strip() or ';'} ")
        for (pipeline, separator), name in zip(pipelines, names, strict=True)
    )
    prints_no_memory = set(names) <= {"", "status"}
    # After `&&`, either it did not run, or it is what failed and so printed no memory.
    ends_chain = (
        len(own) == 1 and names[-1] in _READERS and all(separator.strip() == "&&" for _, separator in pipelines[:-1])
    )
    return OwnCommand(text.rstrip("; "), not all(names) and (prints_no_memory or ends_chain))


def _pipelines(command: str) -> list[tuple[str, str]]:
    """Return each pipeline of a command line with the separator after it, or nothing if a quote is left open."""
    found, position = [], 0
    while match := _PIPELINE.match(command, position):
        found.append((match[1], match[2]))
        position = match.end()
    return found if position == len(command) else []


def is_own_tool(tool: str) -> bool:
    """Tell whether an MCP tool is local-recall's, by its name with any prefix that the client adds."""
    return _OWN_TOOL.search(tool) is not None


def is_save(tool: str) -> bool:
    """Tell whether a tool's name, with any prefix that the client adds, is that of the tool that saves a note."""
    return tool.endswith("episodic_create")


def saved_note_id(result: str) -> str | None:
    """Return the id in a successful result of that tool."""
    match = _NOTE_ID.search(result[:500]) if "success" in result[:500] else None
    return match[1] if match else None
