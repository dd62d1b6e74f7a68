"""Counts the records that the sources did not understand, so that a client's change of format is seen."""

from collections import Counter

from msgspec import Struct

from logs.db import processed_log
from logs.db.connection import snapshot
from logs.errors import NewerFormat, StoreDamaged, StoreUnavailable
from logs.store import Store

_VERSIONS_SHOWN, _KINDS_SHOWN = 8, 5


class UnknownRecords(Struct):
    """What one version of a client wrote that was passed over."""

    client: str
    version: str
    """Empty if the transcripts do not say."""
    kinds: dict[str, int]
    """How many there were of each kind, the most frequent first."""


def count_unknown_records(store: Store) -> list[UnknownRecords]:
    """Return the counts, the highest first. A database that cannot be read has none: another check reports it."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    try:
        with snapshot(store) as db:
            for _, client, progress in processed_log.entries(db):
                for version, kinds in progress.unknown.items():
                    counts.setdefault((client, version), Counter()).update(kinds)
    except (StoreDamaged, StoreUnavailable, NewerFormat):
        return []
    ranked = sorted(counts.items(), key=lambda item: (-item[1].total(), item[0]))
    return [UnknownRecords(client, version, dict(kinds.most_common())) for (client, version), kinds in ranked]


def describe_unknown_records(found: list[UnknownRecords]) -> str | None:
    """Return a notice of a few lines, or None if every record was understood."""
    if not found:
        return None
    lines = ["Some records are of unknown kinds and were passed over. A later release may read them."]
    for records in found[:_VERSIONS_SHOWN]:
        kinds = [f"{kind} ({count:,})" for kind, count in records.kinds.items()]
        more = f", and {len(kinds) - _KINDS_SHOWN} more" if len(kinds) > _KINDS_SHOWN else ""
        lines.append(f"{records.client} {records.version}".strip() + f": {', '.join(kinds[:_KINDS_SHOWN])}{more}")
    if len(found) > _VERSIONS_SHOWN:
        lines.append(f"`doctor --json` lists {len(found) - _VERSIONS_SHOWN} more.")
    return "\n".join(lines)
