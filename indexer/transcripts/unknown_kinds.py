"""Counts the kinds of record that a source does not understand, so that a change of format is noticed."""

import re
from collections.abc import Callable

from indexer.transcripts.events import Skipped

OTHER = "(other)"
_MOST_VERSIONS, _MOST_KINDS = 10, 20
# The counts are in the processed-log, where forgetting does not reach. So only what looks like a name is kept.
_NAME = re.compile(r"[\w$.:/+-]{1,80}|\(none\)", re.ASCII)


def known_kinds(names: str) -> frozenset[str]:
    """Return the kinds of record that a source passes over on purpose, given with spaces between them."""
    return frozenset(names.split())


def count(counts: dict[str, dict[str, int]], event: Skipped, redact: Callable[[str], str]) -> None:
    """Add one record to a transcript's counts, which are by the client's version and then by kind."""
    version = event.version and _name(event.version, redact)
    kinds = counts.setdefault(version if version in counts or len(counts) < _MOST_VERSIONS else OTHER, {})
    kind = _name(event.kind, redact)
    if kind not in kinds and len(kinds) >= _MOST_KINDS:
        kind = OTHER
    kinds[kind] = kinds.get(kind, 0) + 1


def _name(text: str, redact: Callable[[str], str]) -> str:
    return text if _NAME.fullmatch(text) and redact(text) == text else OTHER
