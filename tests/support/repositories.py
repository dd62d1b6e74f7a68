"""Repositories and worktrees as git lays them out, made without running it, and callers that work in them."""

import json
import uuid
from contextlib import contextmanager

import pytest

from logs.folder_identity import lasting_identity
from logs.inbox import queue
from recall.service.caller import Caller

SHOP = "https://example.com/acme/shop.git"


def repository(path, remote=None):
    (path / ".git").mkdir(parents=True, exist_ok=True)
    section = f'[remote "origin"]\n\turl = {remote}\n' if remote else ""
    (path / ".git" / "config").write_text(f"[core]\n\tbare = false\n{section}", encoding="utf-8")
    return path


def renamed(path, name):
    """Renames a folder, and skips the test on a file system that cannot recognise it afterwards."""
    if not lasting_identity(str(path)):
        pytest.skip("this file system records no creation time")
    return path.rename(path.with_name(name))


def codex_session(home, cwd, remote, text):
    key = str(uuid.uuid4())
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    records = [
        {"type": "session_meta", "payload": {"id": key, "cwd": str(cwd), "git": {"repository_url": remote}}},
        {"type": "response_item", "payload": message},
    ]
    (folder := home.codex / "sessions").mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"timestamp": "2026-11-02T10:00:00.000Z"} | record) + "\n" for record in records)
    (folder / f"rollout-2026-11-02T10-00-00-{key}.jsonl").write_text("".join(lines), encoding="utf-8")


def move_to(local, folder, *, is_agent=False):
    """Makes `local` work in another folder from now on."""
    local.caller.close()
    local.caller = Caller(local.store, str(folder), is_agent=is_agent)
    return local


def found(local, query, **arguments):
    return sorted(hit["content"] for hit in local.search(query, **arguments))


class SteppedClient:
    """Stands in for `LeaderClient` where a service function would start a leader."""

    def __init__(self, local):
        self._local = local

    @contextmanager
    def __call__(self, store):
        yield self

    def ask(self, request):
        queue.submit(self._local.store, request)
        self._local.leader.commit()
