"""The passage ranker, which reads the best memories of a search and scores each of their passages as an answer."""
