"""What a forget selects, and what the leader then erases."""

import json
import shutil
import sqlite3

import pytest

from logs.db import erase, processed_log
from logs.inbox import queue
from logs.inbox.requests import Forget
from tests.support.memory_sessions import MemoryFile

WORD = "zanzibarqux"


def test_a_middle_version_goes_alone_and_the_older_ones_still_go_with_the_note(home, local):
    ids = [local.save("port 80").id]
    for port in (81, 82, 83):
        ids.append(local.save(f"port {port}", supersedes=ids[-1]).id)
    assert ids[3] in local.plan(ids[2]).notices[0]
    assert local.forget(ids[2]) == [ids[2]] and local.forget(ids[1]) == [ids[1]]
    assert local.get(ids[0])["superseded_by"] == ids[3]
    assert local.forget(ids[3]) == [ids[0], ids[3]] and home.contents() == []


def test_a_plan_changes_when_its_note_is_corrected(local):
    key = local.save("port 80").id
    shown = local.plan(key).fingerprint
    local.queue("port 81", supersedes=key)
    assert local.plan(key).fingerprint != shown


def test_forgetting_a_session_says_what_its_fork_loses(home, local):
    original = home.transcript().prompt("shared").reply("history")
    local.leader.catch_up()
    fork = home.transcript()
    fork.append(*(json.loads(line) | {"sessionId": fork.session_id} for line in original.path.read_text().splitlines()))
    local.leader.catch_up()
    (notice,) = local.plan(session=original.session_id).notices
    assert fork.session_id in notice and ": 2." in notice


def test_a_branch_goes_with_the_turns_that_were_on_it(home, local):
    home.transcript().prompt("kept").prompt("on the branch", gitBranch=f"{WORD}-fix")
    local.leader.catch_up()
    local.forget(matching=WORD)
    assert home.rows("SELECT branch FROM sessions") == [("main",)] and home.files_holding(WORD) == []


def test_a_forgotten_entry_of_a_memory_file_goes_from_the_actions_that_wrote_it(home, local):
    file = MemoryFile(home)
    session = file.session("writer").write(f"- deploys are on Fridays\n- the client is {WORD}\n")
    local.leader.catch_up()
    (entry,) = local.search(WORD, kind="note")
    assert len(local.forget(entry["id"])) == 2 and home.files_holding(WORD) == []
    session.write(file.text() + "- a third line\n")
    local.leader.catch_up()
    assert home.files_holding(WORD) == [] and local.search("third")


def test_a_forget_whose_handler_fails_stays_hidden_and_is_finished_later(home, local, monkeypatch):
    queue.submit(local.store, Forget([local.save(WORD).id]))
    with monkeypatch.context() as patch:
        patch.setattr(erase, "delete", lambda *_, **__: sqlite3.connect(":memory:").execute("no SQL"))
        local.leader.commit()
    assert home.contents() == [WORD] and local.search(WORD) == []
    local.leader.catch_up()
    assert home.files_holding(WORD) == []


@pytest.mark.parametrize("fate", ["renamed", "deleted", "replaced", "emptied"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_an_opt_out_outlives_its_folder(home, local, fate, is_nested):
    ((shop := home.root / "code" / "shop") / ".git").mkdir(parents=True)
    if is_nested:
        (shop.parent / ".git").mkdir()
    (shop / ".local-recall.json").write_text('{"record": false}')
    (shop / "src").mkdir()
    transcripts = [home.transcript(folder).prompt(WORD) for folder in (shop, shop / "src")]
    local.leader.catch_up()
    if fate == "emptied":
        for path in list(shop.iterdir()):
            path.rename(home.root / path.name.lstrip("."))
    else:
        shop.rename(shop.with_name("store")) if fate == "renamed" else shutil.rmtree(shop)
    if fate == "replaced":
        (shop / ".git").mkdir(parents=True)
    local.leader.catch_up()
    transcripts[0].prompt(f"more {WORD}")
    # As after the repair of a damaged database.
    for path in home.store.glob("recall.db*"):
        path.unlink()
    local.restart_leader()
    local.leader.catch_up()
    assert home.contents() == []
    (shop / "src").mkdir(parents=True)
    (shop / ".local-recall.json").write_text('{"record": true}')
    local.leader.catch_up()
    assert len(home.contents()) == 3


@pytest.mark.parametrize("text", ["ok", f"about {WORD}", "".join(f"{WORD} line {n}\n" for n in range(2000))], ids=len)
def test_a_repair_copy_loses_the_forgotten_text_and_keeps_every_other_note(home, local, text):
    local.save("an ok note that only the copy will have")
    doomed = local.save(text, keywords=[f"{WORD}key"]).id
    local.save("the correction keeps its text", supersedes=doomed)
    (copy := home.store / "damaged.abcd").mkdir()
    for path in home.store.glob("recall.db*"):
        shutil.copy(path, copy)
    assert local.forget(doomed) == [doomed]
    left = b"".join(path.read_bytes() for path in copy.iterdir())
    assert b"an ok note that only the copy" in left and b"the correction keeps its text" in left
    assert home.files_holding(WORD) == []


def test_a_condition_deletes_a_repair_copy_only_if_it_may_hold_more_and_says_so(home, local):
    (copy := home.store / "damaged.abcd").mkdir()
    (copy / "recall.db").write_bytes(f"\0{home.project} a lost note".encode())
    assert local.plan(project=str(home.root / "other")).files == []
    assert str(copy) in local.plan(project=str(home.project)).notices[0]
    local.forget(project=str(home.project))
    assert not copy.exists()


def test_a_rejected_request_goes_only_if_it_is_a_copy_of_what_is_forgotten(local):
    local.store.rejected.mkdir()
    (other := local.store.rejected / "0.json").write_text('{"content": "an ok note"}')
    (same := local.store.rejected / "1.json").write_text('{"content": "ok", "cut sho')
    local.forget(local.save("ok").id)
    assert other.exists() and not same.exists()


def test_forgetting_a_short_entry_takes_no_action_that_only_has_its_word(home, local):
    MemoryFile(home).session("writer").write("- Tests\n").transcript.bash("echo '- Tests' >> MEMORY.md")
    home.transcript().bash("cat MEMORY.md && make tests")
    (other := home.root / "other").mkdir()
    MemoryFile(home, project=other).session("neighbour").write("- Tests\n")
    local.leader.catch_up()
    (entry,) = local.search("tests", kind="note")
    actions = [memory for memory in local.plan(entry["id"]).memories if memory.kind == "action"]
    assert [memory.session_id for memory in actions] == ["writer", "writer"]


def test_forgetting_a_correction_does_not_bring_back_the_addition_that_it_took_back(local):
    wrong = local.save("port 80 wrong", topic="cfg").id
    local.save("pool 5", topic="cfg")
    correction = local.save("port 81", supersedes=wrong).id
    local.save("retries 3", topic="cfg")
    local.forget(correction)
    (hit,) = local.search("", topic="cfg")
    assert "port" not in hit["content"] and "pool 5" in hit["content"]


def test_a_removed_worktree_stays_out_when_its_transcript_is_read_again(home, local):
    (tree := home.root / "shop-fix").mkdir()
    (git := home.project / ".git" / "worktrees" / "fix").mkdir(parents=True)
    (git / "commondir").write_text("../..")
    (tree / ".git").write_text(f"gitdir: {git}")
    home.configure("exclude = ['my shop']")
    transcript = home.transcript(tree).prompt(WORD)
    local.leader.catch_up()
    shutil.rmtree(tree)
    with local.leader.context.db.transaction() as db:
        processed_log.read_again(db, str(transcript.path))
    local.leader.catch_up()
    assert home.contents() == []
