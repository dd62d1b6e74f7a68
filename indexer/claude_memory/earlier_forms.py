"""Finds the texts that an entry may have been stored under before the redaction rules changed.

An entry's id is derived from its redacted text, and a forgotten entry leaves nothing but that id. Without this, a
change of rules would store a known entry again, and bring a forgotten one back. Whoever changes the rules must keep
the outgoing ones, as `logs.privacy.version_1` does, and add their result to `earlier_forms`.
"""

import re
from collections.abc import Iterator, Sequence

from indexer.claude_memory.parser import FileEntry, entries_of, identity
from logs.privacy import version_1
from logs.privacy.redaction import MARK, Redactor, without_blocks

_FIRST_CHANGE = re.compile(rf"{re.escape(MARK)}|<private>", re.IGNORECASE)
_MAX_CANDIDATES_COMPARED = 20


def earlier_forms(raw: str, redacted: str, name: str, redactor: Redactor) -> list[list[str]]:
    """Return, for each entry of `redacted`, its text under each other set of rules. `raw` is the unredacted file."""
    entries = entries_of(redacted, name)
    forms: list[list[str]] = [[] for _ in entries]
    under_version_1 = version_1.redacted(raw)
    texts = [redactor.apply_extra_patterns(under_version_1), under_version_1]
    if redacted != raw:
        texts += [Redactor().text(raw), without_blocks(raw)]
    for text in dict.fromkeys(texts):
        if text != redacted:
            for number, other in _paired(entries, entries_of(text, name)):
                forms[number].append(other.text)
    return forms


def _paired(entries: Sequence[FileEntry], others: Sequence[FileEntry]) -> Iterator[tuple[int, FileEntry]]:
    """Yield the number of each entry that reads differently among `others`, with how it reads there.

    The lists can differ in length, since rules that drop or shorten text also drop or split entries.
    """
    if len(entries) == len(others):
        yield from ((number, other) for number, other in enumerate(others) if other != entries[number])
        return
    texts, other_texts = {entry.text for entry in entries}, {other.text for other in others}
    changed, position = [other for other in others if other.text not in texts], 0
    for number, entry in enumerate(entries):
        if entry.text in other_texts:
            continue
        start = _unchanged_start(entry)
        for candidate in range(position, min(position + _MAX_CANDIDATES_COMPARED, len(changed))):
            other_start = _unchanged_start(changed[candidate])
            if start.startswith(other_start) or other_start.startswith(start):
                yield number, changed[candidate]
                position = candidate + 1
                break


def _unchanged_start(entry: FileEntry) -> str:
    """Return an entry's text up to the first place that a redaction rule has changed or may change."""
    return _FIRST_CHANGE.split(identity(entry.text), maxsplit=1)[0].rstrip()
