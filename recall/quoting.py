"""Makes stored text safe to quote to a model: nothing in it is invisible, and nothing reads as a client's tag."""

import re
import unicodedata

from logs.memory import Memory

# Any closing tag, and an opening one of the kind that clients use. `a < b` and `Vec<String>` stay as they are.
_TAG_START = re.compile(r"[<＜﹤](?=\s*[/／\\]|[^\W_]{1,40}[-_:]|\s*local|system|human|user|assistant)", re.IGNORECASE)
# The Unicode categories of control characters, format characters and surrogates.
_INVISIBLE = {"Cc", "Cf", "Cs"}
_UUID_CHARS = 36


def escaped(line: str) -> str:
    """Return a line without invisible characters, and with nothing that reads as a tag. Its spacing is kept."""
    if not line.replace("\t", "").isprintable():
        line = "".join(char for char in line if char == "\t" or unicodedata.category(char) not in _INVISIBLE)
    return _TAG_START.sub("&lt;", line)


def sanitize(text: str) -> str:
    """Return the text escaped, as one line."""
    return " ".join(escaped(" ".join(text.split())).split())


def clip(text: str, max_bytes: int) -> str:
    """Return the start of a text, sanitized, in at most `max_bytes`. A cut falls between words if it can."""
    data = sanitize(text[: 4 * max_bytes + 1]).encode()
    if len(data) <= max_bytes and len(text) <= 4 * max_bytes:
        return data.decode()
    start = data[: max(max_bytes - len("…".encode()), 0)].decode(errors="ignore")
    return (start.rpartition(" ")[0] if " " in start[-20:] else start) + "…"


def short_id(key: str) -> str:
    """Return as much of an id as `episodic_get` and `session_read` need."""
    if len(key) != _UUID_CHARS:
        return clip(key, 60)
    # Codex's ids are UUIDs of version 7, which start with the time, so their first characters are often alike.
    starts_with_time = key[14] == "7"
    return clip(key[:18] if starts_with_time else key[:8], 24)


def own_subject(memory: Memory) -> str | None:
    """Return a note's subject, unless it was taken from the content."""
    if memory.kind == "note" and memory.subject.rstrip("…") not in memory.content[:300]:
        return clip(memory.subject, 100)
    return None
