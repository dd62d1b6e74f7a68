"""The features that every leader runs. To add one, write its `FEATURE` and list it here."""

from indexer.cards.jobs import FEATURE as CARDS
from indexer.claude_memory import tool_calls
from indexer.claude_memory.jobs import FEATURE as CLAUDE_MEMORY
from indexer.consolidation.jobs import FEATURE as CONSOLIDATION
from indexer.distillation.jobs import FEATURE as DISTILLATION
from indexer.exchange.jobs import FEATURE as EXCHANGE
from indexer.graph.jobs import FEATURE as GRAPH
from indexer.hub.jobs import FEATURE as HUB
from indexer.notes.jobs import FEATURE as NOTES
from indexer.privacy.forget import FEATURE as FORGETTING
from indexer.privacy.rescrub import FEATURE as SCRUBBING
from indexer.projects.jobs import FEATURE as PROJECTS
from indexer.rules.jobs import FEATURE as RULES
from indexer.sharing.jobs import FEATURE as SHARING

# `index` waits for their jobs in this order, so scrubbing follows everything that stores new text.
FEATURES = [
    CONSOLIDATION,
    DISTILLATION,
    SHARING,
    EXCHANGE,
    FORGETTING,
    GRAPH,
    CLAUDE_MEMORY,
    NOTES,
    # It needs the identity of an erased memory's project, which the next feature may erase.
    HUB,
    PROJECTS,
    RULES,
    SCRUBBING,
    CARDS,
]

FILE_CALL_OBSERVERS = [tool_calls.observe]
"""Each is told of every Read, Write and Edit in a transcript of a recorded project."""
