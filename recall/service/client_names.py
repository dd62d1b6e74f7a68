"""The names by which a search or a list can be narrowed to one client."""

from indexer.transcripts.sources import SOURCES
from logs.errors import BadInput


def client_names() -> list[str]:
    return sorted(SOURCES)


def checked_client(name: str | None) -> str | None:
    """Return a client's name as it is stored, or None for no filter. Raise with the choices if it is unknown."""
    if not name:
        return None
    if (client := name.strip().lower()) not in SOURCES:
        raise BadInput(f"client must be one of {', '.join(client_names())}, not {name[:60]!r}")
    return client
