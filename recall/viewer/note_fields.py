"""The values in the form that corrects a note."""

import hashlib
from collections.abc import Mapping

from indexer.claude_memory.parser import identity
from logs.memory import Memory, subject_of


def fields_of(note: Memory) -> dict[str, str]:
    """Returns what the form holds before anything is typed."""
    # A subject that only repeats the first line must follow the correction, or it would keep the mistake.
    repeats = (subject_of(note.content), subject_of(identity(note.content.partition("\n")[0])))
    return {
        "content": note.content,
        "subject": "" if note.subject in repeats else note.subject,
        "keywords": ", ".join(note.keywords),
        "applies_to": note.applies_to,
        "project": note.project,
        "topic": note.topic or "",
    }


def text_digest(note: Memory) -> str:
    """Returns a digest of the text. A topic's text changes without a new version when an addition is forgotten."""
    return hashlib.sha256(note.content.encode()).hexdigest()[:16]


def merged(typed: Mapping[str, str], seen: Memory, latest: Memory) -> dict[str, str]:
    """Returns what was typed, with the changes that someone else made meanwhile to fields that were left alone."""
    before, theirs = fields_of(seen), fields_of(latest)
    fields = theirs | {"content": typed.get("content", "")}
    for name in ("subject", "applies_to"):
        if typed.get(name, before[name]) != before[name]:
            fields[name] = typed[name]
    mine = [word.strip() for word in typed.get("keywords", before["keywords"]).split(",") if word.strip()]
    kept = [word for word in latest.keywords if word in mine or word not in seen.keywords]
    added = [word for word in mine if word not in seen.keywords]
    return fields | {"keywords": ", ".join(dict.fromkeys(kept + added))}
