"""Ranks the memories of a read view for a query. `searcher.py` has the pipeline: retrieve, score, rerank, select."""
