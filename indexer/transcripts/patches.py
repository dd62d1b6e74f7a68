"""Reads the patches of the `apply_patch` tool, which several clients give to OpenAI's models."""

import os
import re
from collections.abc import Iterator

from indexer.transcripts.events import Edited, Where

_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_VERBS = {"Add": "Wrote", "Update": "Edited", "Delete": "Deleted"}


def edits(patch: str, where: Where, key: str) -> Iterator[Edited]:
    """Yield an event for each file of a patch, with the lines that it adds."""
    pieces = _PATCHED_FILE.split(patch)[1:]
    for verb, path, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        added = "\n".join(line[1:] for line in body.splitlines() if line.startswith("+"))
        yield Edited(where, f"{key} {path}", os.path.join(where.cwd, path.strip()), added, _VERBS[verb])
