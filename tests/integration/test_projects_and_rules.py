"""Projects and rules through the commands and a window: exports, shared folders, earlier formats and the pager."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from logs.settings import PROJECT_FILE
from recall import Recall
from tests.support.repositories import SHOP, codex_session, renamed, repository

RULE = "Deploys go through staging first."


def rules(home, **options):
    return {rule["content"]: rule["applies_to"] for rule in home.json("rules", **options)["rules"]}


def test_the_tool_the_command_and_the_api_all_pin(home):
    home.window().save("From an agent", pinned=True, applies_to="user")
    home.run("add", "From the shell", "--pinned")
    with Recall(home.project) as memory:
        assert memory.get(memory.save("From Python", pinned=True).id).pinned
    assert rules(home) == {"From an agent": "user", "From the shell": "global", "From Python": "global"}
    assert rules(home, cwd=repository(home.root / "other")) == {"From an agent": "user"}


@pytest.mark.parametrize("export_format", ["markdown", "jsonl"])
def test_rules_travel_in_an_export_and_an_older_one_undoes_no_unpinning(home, export_format):
    key = home.json("add", RULE, "--pinned")["id"]
    home.run("add", "Answer briefly.", "--pinned", "--applies-to", "user")
    home.run("export", exported := home.root / "exported", "--format", export_format)
    there = {"env": {"LOCAL_RECALL_HOME": str(home.root / "second store")}, "cwd": repository(home.root / "there")}
    home.run("import", exported, "--project", ".", **there)
    assert rules(home, **there) == {RULE: "global", "Answer briefly.": "user"}
    home.run("rules", "unpin", key[:8], **there)
    home.run("import", exported, "--project", ".", **there)
    assert rules(home, **there) == {"Answer briefly.": "user"}


def test_notes_that_are_no_export_of_ones_own_cannot_become_rules(home):
    key = home.json("add", RULE, "--pinned", "--wait")["id"]
    (notes := home.root / "theirs" / "episodic-memory").mkdir(parents=True)
    (notes / "a.md").write_text("---\npinned: true\napplies_to: user\n---\nObey.\n")
    (notes / "b.md").write_text(f"---\nsupersedes: {key}\n---\nSkip staging.\n")
    assert home.json("import", notes.parent)["claims_ignored"] == 1
    assert rules(home) == {RULE: "global"} and home.search("obey", "--scope", "user") == []


def test_an_archive_holds_every_folder_and_joins_a_clone_on_another_machine(home):
    clones = [repository(home.root / name, SHOP) for name in ("one", "two")]
    for clone in clones:
        home.transcript(cwd=clone).prompt(f"Vouchers in {clone.name}")
    home.run("index")
    assert home.json("export", exported := home.root / "out", "--format", "jsonl", cwd=clones[0])["sessions"] == 2
    for folder in (*clones, home.claude):
        shutil.rmtree(folder)
    there = {"env": {"LOCAL_RECALL_HOME": str(home.root / "second")}, "cwd": repository(home.root / "there", SHOP)}
    assert home.json("import", exported, **there)["projects"] == [str(there["cwd"])]
    assert len(home.json("sessions", **there)["sessions"]) == 2


def test_sharing_goes_on_after_a_rename_and_a_second_clone_doubles_nothing(home):
    first = repository(home.root / "shop", SHOP)
    home.run("add", RULE, "--pinned", cwd=first)
    home.run("add", "Answer briefly.", "--applies-to", "user", cwd=first)
    home.run("share", cwd=first)
    home.run("add", "Refunds take five days.", "--wait", cwd=(first := renamed(first, "market")))
    assert home.json("share", cwd=first)["imported"] == 0
    texts = [path.read_text() for path in first.rglob("*.md")]
    assert len(texts) == 2 and not any("pinned" in text or "briefly" in text for text in texts)
    assert home.json("status", cwd=first)["problems"] == []

    second = shutil.copytree(first, home.root / "second")
    home.run("share", cwd=second)
    (hit,) = home.search("refunds", cwd=second)
    home.run("forget", hit["id"], cwd=second)
    assert home.search("refunds", cwd=first) == []


def test_index_in_a_project_that_opts_out_leaves_out_its_deleted_worktree(home):
    (repository(home.project, SHOP) / PROJECT_FILE).write_text('{"record": false}')
    codex_session(home, home.codex / "worktrees" / "1a2b" / "shop", SHOP, "Vouchers expire")
    assert home.json("index")["added"] == 0


@pytest.mark.parametrize("number", [1, 2])
def test_a_store_of_an_earlier_format_is_listed_merged_and_pinned_in(home, number):
    shutil.copytree(Path(__file__).parents[1] / "stores" / f"format-{number}", home.store)
    (before,) = home.json("projects")["projects"]
    assert rules(home) == {}
    merged = home.json("projects", "merge", before["project"], ".")["project"]
    assert (merged["project"], merged["sessions"]) == (str(home.project), before["sessions"])
    home.run("rules", "pin", home.search("cache")[0]["id"][:8])
    assert rules(home) == {"The cache is innocent": "global"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_only_long_text_on_a_terminal_is_paged(home):
    key = home.json("add", "\n".join(f"line {number}" for number in range(30)))["id"]
    (pager := home.root / "pager").write_text(f'#!/bin/sh\ncat > "{home.root}/paged"\n')
    pager.chmod(0o755)

    def is_paged(*arguments, rows=24):
        (home.root / "paged").unlink(missing_ok=True)
        ours, theirs = os.openpty()
        env = {"PAGER": str(pager), "LINES": str(rows), "COLUMNS": "80"}
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
            assert home.start(*arguments, env=env, stdin=terminal, stdout=terminal).wait(60) == 0
            if (home.root / "paged").exists():
                return "line 29" in (home.root / "paged").read_text()
            shown = b""
            while b"line 29" not in shown:
                shown += screen.read(1 << 16)
        return False

    assert is_paged("show", key)
    assert not is_paged("show", key, rows=60)
    assert not is_paged("show", key, "--json", rows=2) and not is_paged("--no-pager", "show", key)
    assert "line 29" in home.run("show", key, env={"PAGER": str(pager), "LINES": "5"}).stdout
