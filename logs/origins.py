"""The values of `Memory.origin`, which says how a memory came to be stored, and what each origin allows."""

from typing import NamedTuple

TRANSCRIPT = "transcript"
SAVED = "saved"
BUFFER = "buffer"
MERGED = "merged"
DISTILLED = "distilled"
IMPORT = "import"
REPOSITORY = "repository"
MEMORY_FILE = "memory-file"
GRAPH = "graph"
TEAMMATE = "teammate"


class OriginTraits(NamedTuple):
    """What may be done with the notes of one origin. The defaults hold for an origin that is not in the table."""

    label: str
    """How the hooks describe such a note to a model."""
    shareable: bool = False
    """Whether `share` writes it to the project's shared folder, and so to git."""
    mergeable: bool = True
    """Whether consolidation may merge or supersede it."""
    in_brief: bool = True
    """Whether the brief at the start of a session may list it."""
    correctable: bool = True
    """Whether a later note may supersede it as a correction."""
    foreign: bool = False
    """Whether someone other than the user and their agents wrote it."""
    inherits_pin: bool = False
    """Whether it becomes the rule when it supersedes a pinned note."""


_TRAITS = {
    # This row applies only to imported notes that have this origin. Conversation is never shared or merged.
    TRANSCRIPT: OriginTraits("a note (transcript)", shareable=True),
    SAVED: OriginTraits("a saved note", shareable=True, inherits_pin=True),
    BUFFER: OriginTraits("a saved note", shareable=True, inherits_pin=True),
    MERGED: OriginTraits("a note (merged)", shareable=True),
    DISTILLED: OriginTraits("a note (distilled)", shareable=True),
    IMPORT: OriginTraits("a note (import)", shareable=True),
    # The last four mirror something outside the store, which a merged note would no longer follow.
    REPOSITORY: OriginTraits("a note that came with the repository, not from the user", mergeable=False, foreign=True),
    TEAMMATE: OriginTraits("a note by a teammate, not by the user", mergeable=False, foreign=True),
    MEMORY_FILE: OriginTraits("an entry of a memory file", mergeable=False, inherits_pin=True),
    GRAPH: OriginTraits("an observation in the knowledge graph", mergeable=False, in_brief=False, correctable=False),
}

SHAREABLE = tuple(origin for origin, traits in _TRAITS.items() if traits.shareable)
NOT_IN_BRIEF = tuple(origin for origin, traits in _TRAITS.items() if not traits.in_brief)


def traits_of(origin: str) -> OriginTraits:
    """Return what an origin allows. An imported note may have any origin, and an unknown one is never shared."""
    return _TRAITS.get(origin) or OriginTraits(f"a note ({origin})")
