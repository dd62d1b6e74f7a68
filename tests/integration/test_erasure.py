"""After forgetting, no byte of the store holds the text, and every route forgets the same memories."""

import json
import random

import pytest

from logs.db import erase
from logs.db.connection import Writer
from logs.store import Store
from recall.service.forget import forget
from tests.support.home import wait_until
from tests.support.viewer import start_viewer

WORD = "zanzibarqux"


def plant(home):
    """Puts WORD in every field that is accepted. Returns the window that saved the notes, and the two session ids."""
    (home.project / ".git").mkdir()
    (folder := home.project / f"{WORD}-folder").mkdir()
    said = home.transcript(folder, gitBranch=f"{WORD}-branch")
    said.prompt(f"{WORD} prompt " + "long " * 900).think(f"{WORD} thought").reply(f"{WORD} reply").title(
        f"{WORD} title"
    )
    said.tool("Bash", {"command": f"make {WORD}", "description": WORD}, f"{WORD} output", failed=True)
    said.edit(f"{WORD}.py", "old", f"{WORD} edit").tool("Read", {"file_path": f"/{WORD}/read.txt"})
    said.reply(f"{WORD} report", isSidechain=True, agentId="a1")
    codex_id = "01900000-0000-7000-8000-000000000001"
    meta = {"id": codex_id, "cwd": str(folder), "git": {"branch": f"{WORD}-codex"}}
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": f"{WORD} to Codex"}]}
    (rollouts := home.codex / "sessions").mkdir(parents=True)
    lines = [("session_meta", meta), ("response_item", message)]
    records = ({"timestamp": "2026-01-01T00:00:00.000Z", "type": kind, "payload": payload} for kind, payload in lines)
    (rollouts / f"rollout-{codex_id}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    window = home.window("--tools", "all")
    labels = {"subject": f"{WORD} subject", "keywords": [f"{WORD}key"], "applies_to": f"area:{WORD}", "wait": True}
    first = window.save(f"{WORD} first", **labels)["id"]
    window.save(f"{WORD} corrected", supersedes=first, **labels)
    for number in range(2):
        window.save(f"{WORD} addition {number}", topic=f"{WORD} topic", **labels)
        window.save(f"{WORD} part {number}", buffer=f"{WORD} buffer", parts=2, **labels)
    window.text("create_entities", entities=[{"name": WORD, "entityType": WORD, "observations": [f"{WORD} fact"]}])
    window.text("create_relations", relations=[{"from": WORD, "to": WORD, "relationType": WORD}])
    home.run("index", "--embed")
    (home.store / "inbox" / "0.json").write_text(f'{{"note": {{"content": "{WORD} first", cut short')
    wait_until((home.store / "rejected" / "0.json").exists)
    home.run("backup", copy := home.root / "copy.db")
    (damaged := home.store / "damaged.abcd").mkdir()
    (damaged / "recall.db").write_bytes(b"damage" + copy.read_bytes()[6:])
    return window, [said.session_id, codex_id]


def current_ids(home, kinds="1"):
    return [key for (key,) in home.rows(f"SELECT id FROM memories WHERE state = 'current' AND {kinds} ORDER BY seq")]


@pytest.mark.parametrize("route", ["matching", "project", "before", "session", "ids", "mcp", "viewer"])
def test_a_marker_in_every_field_is_in_no_byte_of_the_store_afterwards(home, route):
    window, sessions = plant(home)
    assert {"recall.db", "0.json"} <= set(home.files_holding(WORD))
    if route in ("matching", "project", "before"):
        value = {"matching": WORD, "project": home.project, "before": "2999-01-01"}[route]
        assert home.json("forget", f"--{route}", value, "--yes")["erased"]
    elif route == "mcp":
        while ids := current_ids(home):
            forgotten = window.call("memory_forget", id=ids[0])["forgotten"]
            wait_until(lambda forgotten=forgotten: not set(forgotten) & set(current_ids(home)))
        wait_until(lambda: home.files_holding(WORD) == [])
    elif route == "viewer":
        viewer = start_viewer(home)
        while ids := current_ids(home):
            confirm = viewer.get("/forget", id=ids[0]).field("confirm")
            assert "erased" in viewer.post("/forget", id=ids[0], confirm=confirm).text
    else:
        for session in sessions if route == "session" else ():
            assert home.json("forget", "--session", session, "--yes")["erased"]
        assert home.json("forget", *current_ids(home))["erased"]
    assert home.files_holding(WORD) == []
    for transcript in [*home.claude.rglob("*.jsonl"), *home.codex.rglob("*.jsonl")]:
        transcript.touch()
    home.run("index")
    assert home.files_holding(WORD) == []


@pytest.mark.external
def test_a_forgotten_memory_leaves_no_vector(home, model):
    key = home.json("add", f"about {WORD}", "--wait")["id"]
    home.run("index", "--embed")
    (vectors,) = (home.store / "index").glob("vectors-*")
    assert any(vectors.read_bytes())
    home.run("forget", key)
    assert not any(vectors.read_bytes())


def test_the_command_the_tool_and_the_viewer_choose_the_same_memories(home):
    home.transcript().prompt("long " * 9000)
    window, viewer = home.window(), start_viewer(home)
    note = window.save("port 80")["id"]
    for text in ("port 81", "port 82"):
        note = window.save(text, supersedes=note, wait=True)["id"]
    home.run("index")
    chunks = current_ids(home, "kind = 'prompt'")
    for key, count in ((note, 3), (chunks[7], len(chunks))):
        by_command = home.json("forget", key, "--dry-run")["would_forget"]
        assert len(by_command) == count and all(
            key in home.run("forget", key, "--dry-run").stdout for key in by_command[-1:]
        )
        assert viewer.get("/forget", id=key).links("/memories/")[1:] == [f"/memories/{key}" for key in by_command]
        assert window.call("memory_forget", id=key)["forgotten"] == by_command
    assert by_command == chunks


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_were_moved_between_pages_leave_no_copy(home, seed):
    """With `secure_delete` alone, a few of these texts stay in the unused middle of some page."""
    dice, store = random.Random(seed), Store(home.store)
    store.create()
    writer, stored = Writer(store, "index", lambda: True), []
    for turn in range(6):
        with writer.transaction() as db:
            for _ in range(1500):
                stored.append(name := f"name{dice.randrange(10**9):09d}z")
                db.execute("INSERT INTO entities VALUES (?, 1)", (name + "x" * dice.randrange(200),))
        dice.shuffle(stored)
        deleted, stored = stored[:900], stored[900:]
        with writer.transaction() as db:
            db.executemany("DELETE FROM entities WHERE name BETWEEN ?1 AND ?1 || 'y'", ((name,) for name in deleted))
        assert writer.clear_remains()
        data = store.database.read_bytes()
        assert [name for name in deleted if name.encode() in data] == [], f"turn {turn}"
    assert home.rows("PRAGMA integrity_check") == [("ok",)]
    assert home.rows("SELECT count(*) FROM entities") == [(len(stored),)]


def test_a_large_erasure_is_hidden_at_once_and_done_in_batches_between_saves(home, local):
    transcript = home.transcript()
    for turn in range(3 * erase.BATCH):
        transcript.reply(f"{WORD} {turn}")
    local.leader.catch_up()
    forget(local.caller, local.plan(session=transcript.session_id))
    local.save("saved meanwhile", topic="t")
    assert len(home.contents()) == 2 * erase.BATCH + 1 and local.search(WORD) == []
    local.restart_leader()
    local.leader.catch_up()
    assert home.contents() == ["saved meanwhile"] and home.files_holding(WORD) == []


def test_a_new_pattern_reaches_everything_stored_or_queued(home, local):
    ticket = "ACME-48213 rev 7"
    (home.project / ".git").mkdir()
    transcript = home.transcript(gitBranch=ticket).prompt("start", cwd=str(home.project / ticket))
    transcript.reply(f"{'x' * 1488} {ticket} {'y ' * 900}")
    local.leader.catch_up()
    for number in range(450):
        local.queue(f"note {number} on {ticket}", buffer=ticket if number == 449 else None)
    local.store.rejected.mkdir()
    (local.store.rejected / "0.json").write_text(json.dumps({"content": f"on\n{ticket}"}))
    (copy := home.store / "damaged.abcd").mkdir()
    (copy / "recall.db").write_bytes(f"\xff{ticket}\0".encode("latin-1"))
    local.store.log.write_text(f"window opened in /work/{ticket}\n")
    home.configure(r"redact = ['ACME-\d+ rev \d']")
    local.leader.run("scrubbing")
    local.leader.catch_up()
    assert home.files_holding("48213") == [] and len(home.contents()) >= 453
    assert (copy / "recall.db").stat().st_size == len(ticket) + 2


def test_the_viewer_asks_again_when_a_session_has_unread_turns(home):
    transcript = home.transcript().prompt("read")
    home.run("index")
    viewer, session = start_viewer(home), transcript.session_id
    confirm = viewer.get("/forget", session=session).field("confirm")
    transcript.prompt(f"unread {WORD}")
    assert WORD in viewer.post("/forget", 409, session=session, confirm=confirm).text
