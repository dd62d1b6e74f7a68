"""Fits the passage ranker, and scores `recall_ask`, `episodic_search` and the prompt hook out of fold."""
