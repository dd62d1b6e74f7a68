"""Compares texts and sets of words."""

from collections.abc import Set


def jaccard(one: Set[object], other: Set[object]) -> float:
    """Return the share of all their members that both sets have, or 0 if both are empty."""
    shared = len(one & other)
    return shared / max(len(one) + len(other) - shared, 1)


def normalized(text: str) -> str:
    """Return a text in lower case and with single spaces, the form in which `forget --matching` compares."""
    return " ".join(text.casefold().split())


def are_alike(one: Set[object], other: Set[object], threshold: float) -> bool:
    """Tell whether the Jaccard similarity of two sets is at least `threshold`."""
    # The sizes alone rule out most pairs.
    return threshold * len(one) <= len(other) <= len(one) / threshold and jaccard(one, other) >= threshold
