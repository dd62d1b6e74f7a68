"""What the searcher is asked."""

from collections.abc import Collection
from typing import NamedTuple

from recall.search.filters import Filters
from recall.search.query import Query


class SearchRequest(NamedTuple):
    query: Query
    project: str | None
    """The project whose memories make up the corpus, or None for all projects."""
    filters: Filters
    limit: int
    topic_bytes: int
    """The most text to load for a hit that is a topic."""
    semantic: bool
    """Whether to compare embeddings too, if there are any."""
    excluded_seqs: Collection[int] = ()
    exhaustive: bool = False
    """Whether to list every match too, and to keep a text that several sessions repeat as a hit in each."""
