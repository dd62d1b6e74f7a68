"""Which projects have transcripts, and whether they will be recorded."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from indexer.transcripts import roots
from logs.privacy.policy import Policy
from logs.settings import load_settings
from logs.store import Store

_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.){1,4096}")')
_HEAD_LINES, _LINE_BYTES = 50, 1 << 20


def projects(store: Store) -> list[dict[str, Any]]:
    """Those with the most transcripts first. `left_out` is the reason, or None."""
    policy = Policy(store, load_settings(store))
    folders = (_launch_folder(found.path) for root in roots.own_roots() for found in roots.transcripts(root))
    counts = Counter(policy.place(folder, folder) for folder in folders if folder)
    return [
        {
            "project": project,
            "transcripts": count,
            "left_out": barred and policy.why_not_recorded(barred),
        }
        for (project, barred), count in counts.most_common()
    ]


def _launch_folder(transcript: str) -> str | None:
    # The leader reports a transcript that cannot be read.
    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        for _ in range(_HEAD_LINES):
            if found := _CWD.search(file.readline(_LINE_BYTES)):
                return str(json.loads(found[1]))
    return None
