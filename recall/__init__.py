"""Memory for coding agents: the Python API, the MCP server, the command line, hooks and the viewer.

The names in `__all__` are the whole Python API, and docs/python.md describes them. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer",
    "Backlog",
    "BadInput",
    "ClientStatus",
    "Closed",
    "Conflict",
    "EarlierVersion",
    "EmbeddingStatus",
    "FileChange",
    "Forgotten",
    "IndexResult",
    "LeaderStatus",
    "MemoryCounts",
    "MemoryDetail",
    "NewerFormat",
    "NotFound",
    "Problem",
    "Quote",
    "QuoteGroup",
    "Recall",
    "RecallError",
    "RelatedNote",
    "Saved",
    "SearchHit",
    "SearchResult",
    "SessionCard",
    "SessionPage",
    "SessionSummary",
    "SourceStatus",
    "Status",
    "StoreDamaged",
    "StoreUnavailable",
    "Turn",
    "WindowStatus",
]
_DEFINING_MODULES = (
    "logs.errors",
    "recall.api",
    "recall.service.answers.results",
    "recall.service.cards.card",
    "recall.service.memories",
    "recall.service.memory_pages",
    "recall.service.messages",
    "recall.service.search",
    "recall.service.status",
)

if TYPE_CHECKING:
    from logs.errors import (
        BadInput,
        Closed,
        Conflict,
        NewerFormat,
        NotFound,
        RecallError,
        StoreDamaged,
        StoreUnavailable,
    )
    from logs.problem import Problem
    from recall.api import Recall
    from recall.service.answers.results import Answer, Quote, QuoteGroup
    from recall.service.cards.card import SessionCard, SessionSummary
    from recall.service.cards.file_history import FileChange
    from recall.service.forget import Forgotten
    from recall.service.found_clients import ClientStatus, SourceStatus
    from recall.service.indexing import IndexResult
    from recall.service.memories import MemoryDetail, RelatedNote
    from recall.service.memory_pages import EarlierVersion
    from recall.service.messages import Turn
    from recall.service.notes import Saved
    from recall.service.search import SearchHit, SearchResult
    from recall.service.sessions import SessionPage
    from recall.service.status import (
        Backlog,
        EmbeddingStatus,
        LeaderStatus,
        MemoryCounts,
        Status,
        WindowStatus,
    )
else:

    def __getattr__(name: str) -> object:
        """Import the API when one of its names is first used, since every hook and command imports this file."""
        if name not in __all__:
            raise AttributeError(f"module 'recall' has no attribute {name!r}")
        modules = map(import_module, _DEFINING_MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
