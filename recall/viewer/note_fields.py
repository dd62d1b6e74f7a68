"""The values in the form that corrects a note."""

import hashlib
from collections.abc import Mapping

from logs.memory import Memory
from recall.service.memories import has_own_subject


def fields_of(note: Memory) -> dict[str, str]:
    """Return what the form holds before anything is typed."""
    return {
        "content": note.content,
        # A subject that only repeats the first line must follow the correction, or it would keep the mistake.
        "subject": note.subject if has_own_subject(note) else "",
        "keywords": ", ".join(note.keywords),
        "applies_to": note.applies_to,
        "project": note.project,
        "topic": note.topic or "",
    }


def text_digest(note: Memory) -> str:
    """Return a digest of the text. A topic's text changes without a new version when an addition is forgotten."""
    return hashlib.sha256(note.content.encode()).hexdigest()[:16]


def merge_edits(typed: Mapping[str, str], seen: Memory, latest: Memory) -> dict[str, str]:
    """Return what was typed, with the changes that someone else made meanwhile to fields that were left alone."""
    before, theirs = fields_of(seen), fields_of(latest)
    fields = theirs | {"content": typed.get("content", "")}
    for name in ("subject", "applies_to"):
        if typed.get(name, before[name]) != before[name]:
            fields[name] = typed[name]
    mine = [word.strip() for word in typed.get("keywords", before["keywords"]).split(",") if word.strip()]
    kept = [word for word in latest.keywords if word in mine or word not in seen.keywords]
    added = [word for word in mine if word not in seen.keywords]
    return fields | {"keywords": ", ".join(dict.fromkeys(kept + added))}
