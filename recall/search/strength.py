"""How likely the store is to hold an answer. It is apart from `rerank/match.py`, so that results need no NumPy."""

from typing import Literal

MatchStrength = Literal["strong", "weak", "none"]
