"""The stated limits on input."""

from logs.errors import BadInput

LINE_BYTES = 64 * 1024 * 1024
CHAT_FILE_BYTES = 512 << 20
"""A transcript that must be read whole, because its client rewrites it."""
CONTENT_CHARS = 1_000_000
CHUNK_CHARS = 1_500
"""A longer message is stored as several memories of about this size."""
QUERY_CHARS = 10_000
LABEL_CHARS = 1_000
KEYWORDS = 100
RESULTS = 1_000

BYTES_PER_TOKEN = 4
"""Budgets count UTF-8 bytes, since a character of most other scripts costs more tokens than a Latin one."""


def check_length(name: str, text: str | None, limit: int) -> None:
    if text is not None and len(text) > limit:
        raise BadInput(f"{name} is too long: {len(text):,} characters, and the limit is {limit:,}")
