"""Finds a query's words in a text, for front ends that show or mark them. This imports Whoosh."""

from recall.search.query import Query
from recall.search.rerank.snippets import snippet
from recall.search.snippets import matches, passage

__all__ = ["matches", "passage", "snippet", "terms_of"]


def terms_of(query: str) -> dict[str, float]:
    """Return a query's terms with equal weights, as `matches` and `passage` take them."""
    return dict.fromkeys(Query(query).terms, 1.0)
