"""Words with which people steer an agent. They say what to do, and never what it is about."""

from indexer.index.analysis import terms
from recall.search.query import content_terms

_CONVERSATION = (
    "ok okay yes yeah yep no nope not don doesn didn isn won please thanks thank hi hello hey hmm great good fine "
    "nice cool sure sorry right wrong well maybe actually really very too now again still already yet here back next "
    "first last one two other another more less most much many few each every both either any anything something "
    "everything nothing else thing stuff bit little lot way same new old let like want need think know see look "
    "seem sound mean up down out off over after before without instead only even because shall must may might "
    "today better faster quick quickly short small smaller clear clearer remind remember recall earlier "
    "previously usually currently ever got get go went done made ahead left through re latest previous full exact best"
)
_INSTRUCTIONS = (
    "run rerun try retry continue proceed keep stop start finish wait make use give take put show tell say explain "
    "describe summarize summarise summary overview list find read write open close check verify double review address "
    "fix add remove delete change update edit implement create apply undo revert redo rename move split simplify "
    "refactor clean cleanup tidy polish improve format resolve help work happen fail failure pass break broken miss "
    "touch plan option approach step decide pick choose chose ship wrap handle"
)
_EVERYDAY_CODING = (
    "code file function variable line comment test unit suite lint linter build compile install dependency import "
    "unused git commit push pull merge rebase squash stash branch main master diff status conflict pr ci green "
    "repo repository project readme doc documentation error bug issue problem warning log output verbose message "
    "version bump edge case"
)

ROUTINE_TERMS = frozenset(terms(f"{_CONVERSATION} {_INSTRUCTIONS} {_EVERYDAY_CODING}"))


def subject_terms(text: str) -> set[str]:
    """Return the terms that say what a text is about, and not merely what to do."""
    return {term for term in content_terms(text) if len(term) > 1 and term not in ROUTINE_TERMS}
