"""The requests that stay in a store though no leader applies them: rejected ones, and half-written ones.

They may not be valid JSON, and so cannot be edited field by field. Forgetting deletes each one that holds the text.
"""

import json
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from logs.durable import TEMPORARY_SUFFIX, write_durably
from logs.in_use import remove_file, remove_folder
from logs.privacy.redaction import Redactor
from logs.similarity import normalized
from logs.store import Store

# A window that is still writing its request will rename the file in a moment.
_WRITING_SECONDS = 10
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


def holding(store: Store, values: Collection[str], matching: str | None = None) -> list[Path]:
    """Return the leftover requests in which a field has one of these values, or that contain `matching`."""
    found = []
    for path in sorted([*store.rejected.glob("*"), *store.inbox.glob(f".*{TEMPORARY_SUFFIX}")]):
        with suppress(FileNotFoundError, IsADirectoryError):
            text = path.read_text(encoding="utf-8", errors="replace")
            strings = [_value_of(literal) for literal in _JSON_STRING.findall(text)]
            has_match = matching and any(normalized(matching) in normalized(part) for part in (text, *strings))
            if has_match or any(value in values for value in (text.strip(), *strings)):
                found.append(path)
    return found


def remove(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir():
            remove_folder(path)
        else:
            remove_file(path)


def remove_abandoned_requests(store: Store, older_than: float = _WRITING_SECONDS) -> None:
    """Delete the requests that a killed window never finished, and so never acknowledged."""
    for path in store.inbox.glob(f".*{TEMPORARY_SUFFIX}"):
        with suppress(FileNotFoundError):
            # A file from the future was written before the clock was set back.
            if abs(time.time() - path.stat().st_mtime) > older_than:
                remove_file(path)


def scrub(store: Store, redactor: Redactor) -> None:
    """Redact the rejected requests again."""
    remove_abandoned_requests(store)
    for path in filter(Path.is_file, store.rejected.glob("*")):
        text = path.read_text(encoding="utf-8", errors="surrogateescape")
        # String by string first, because JSON's escapes can hide a secret's form.
        clean = redactor.text(_JSON_STRING.sub(lambda found: _redacted_string(found[0], redactor), text))
        if clean != text:
            write_durably(path, clean.encode())


def _value_of(literal: str) -> str:
    """Return the value of a JSON string, which may be cut short."""
    with suppress(ValueError):
        return str(json.loads(literal))
    return literal.strip('"')


def _redacted_string(literal: str, redactor: Redactor) -> str:
    value = _value_of(literal)
    return literal if (clean := redactor.text(value)) == value else json.dumps(clean)
