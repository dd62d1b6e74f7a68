"""Files that OpenCode, Cursor and VS Code really wrote are understood."""

import shutil
from pathlib import Path

import pytest

from indexer.transcripts.clients.editors import app_data_folder
from logs.db import processed_log
from logs.db.connection import snapshot
from tests.conftest import SHARED

EXPECTED = {
    "opencode": [("Fix price rounding", "shop", 2, 4, ["prices.py"])],
    "vscode": [
        ("Assistance with TypeScript project tasks", "testing-git", 3, 5, ["index.ts"]),
        ("Adding a joke to jokes.csv file", "testing-git", 2, 2, ["jokes.csv"]),
    ],
    "cursor": [
        ("Retrieve SQLite cursor queries", "git-ai", 2, 11, ["agent_preset.rs"]),
        (None, "testing-gitflows-git-ai", 1, 3, ["hbo-shows-1990s.txt"]),
    ],
}
"""For each session: its title, its project's name, the numbers of prompts and replies, and the changed files."""


@pytest.mark.parametrize("client", EXPECTED)
def test_a_real_clients_files_are_understood(home, local, client):
    if not (sample := SHARED / "client-homes" / client).is_dir():
        pytest.skip(f"no {sample}")
    for folder in sample.iterdir():
        shutil.copytree(folder, app_data_folder() if folder.name == ".config" else home.root / folder.name)
    local.leader.catch_up()

    def summary(session_id, title, project):
        kinds = [kind for (kind,) in home.rows("SELECT kind FROM memories WHERE session_id = ?", session_id)]
        changed = home.rows("SELECT path FROM session_files WHERE changed AND session_id = ?", session_id)
        names = [Path(path).name for (path,) in changed]
        return title, Path(project).name, kinds.count("prompt"), kinds.count("reply"), names

    assert [summary(*row) for row in home.rows("SELECT id, title, project FROM sessions ORDER BY id")] == EXPECTED[
        client
    ]
    assert [text for text in home.contents() if "[REDACTED]" in text or "<user_query>" in text] == []
    assert local.problems() == []
    with snapshot(local.store) as db:
        skipped = {reason for _, _, progress in processed_log.entries(db) for reason in progress.skipped}
    assert skipped <= {"bookkeeping", "tool output", "empty"}
