"""What is acknowledged is stored, whatever the leader then finds; and a long topic stays cheap to read."""

import json
import re
import sqlite3
import uuid

import msgspec
import pytest

from indexer.exchange.formats import archive
from indexer.notes import buffers, jobs
from logs import clock, limits
from logs.db import memory_log, receipts
from logs.errors import BadInput
from logs.inbox import queue
from logs.inbox.requests import CatchUp, Create
from logs.memory import Memory, derived_id, numbered_ids


def a_note(local, content, **fields):
    usual = {"kind": "note", "subject": "s", "occurred_at": clock.now(), "project": local.caller.project}
    return Memory(id=str(uuid.uuid4()), content=content, **usual | fields)


def contents(hits):
    return sorted(hit["content"] for hit in hits)


@pytest.mark.parametrize("arguments", [{}, {"buffer": "b", "parts": 2}])
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_link_that_cannot_be_made_is_refused_before_the_reply(local, arguments, is_committed):
    first = local.queue("timeout 30", topic="cfg").id
    local.queue("retries 3", topic="cfg")
    if is_committed:
        local.leader.commit()
    with pytest.raises(BadInput, match="another topic"):
        local.queue("timeout 90", topic="timeouts", supersedes=first, **arguments)


@pytest.mark.parametrize("buffer", [None, "b"])
def test_a_link_that_fails_after_the_reply_costs_only_the_link_and_is_reported(home, local, buffer):
    first = local.save("timeout 30", topic="cfg").id
    local.save("retries 3", topic="cfg")
    home.configure("buffer_seconds = 0.000001")
    queue.submit(local.store, Create(a_note(local, "timeout 90", topic="timeouts"), None, [first], buffer))
    local.queue("another buffer", buffer="c", parts=2)
    local.leader.catch_up()
    (hit,) = local.search("", topic="timeouts")
    assert "timeout 90" in hit["content"] and "timeout 30" in local.search("retries")[0]["content"]
    assert local.search("another buffer")
    (problem,) = local.problems()
    assert hit["id"] in problem and "without one of its links" in problem


@pytest.mark.parametrize("is_committed", [True, False])
def test_two_corrections_of_one_note_leave_one_and_say_so(local, is_committed):
    write = local.save if is_committed else local.queue
    original = write("port 80").id
    first, second = write("port 81", supersedes=original), write("port 82", supersedes=original)
    assert not first.warnings and first.id in second.message and second.queued != is_committed
    assert contents(local.search("port")) == ["port 82"]
    local.leader.commit()
    assert contents(local.search("port")) == ["port 82"] and second.id in local.problems()[0]


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("later_additions", [[], ["pool 5"]])
def test_two_corrections_of_one_addition_leave_one_and_say_so(local, is_committed, later_additions):
    write = local.save if is_committed else local.queue
    original = write("port 80", topic="cfg").id
    for text in later_additions:
        write(text, topic="cfg")
    first, second = write("port 81", supersedes=original), write("port 82", supersedes=original)
    assert not first.warnings and first.id in second.message
    local.leader.commit()
    (hit,) = local.search("", topic="cfg")
    assert re.findall(r"po\w+ \d+", hit["content"]) == ["port 82", *later_additions]


def test_one_part_of_a_joined_buffer_cannot_hide_the_others(local):
    first = local.save("finding one", buffer="b", parts=2).id
    local.save("finding two", buffer="b", parts=2)
    with pytest.raises(BadInput, match=local.search("finding")[0]["id"]):
        local.save("finding one, corrected", supersedes=first)


def test_half_a_character_in_a_calls_id_costs_nothing(home, local):
    transcript = home.transcript().prompt("before")
    call = {"type": "tool_use", "id": "toolu_\ud83d", "name": "Bash", "input": {"command": "make"}}
    transcript.append(transcript.record("assistant", [call])).prompt("after")
    local.leader.catch_up()
    assert home.contents() == ["before", "after"] and local.problems() == []


def test_numbered_ids_are_the_ids_that_earlier_releases_derived():
    assert numbered_ids("codex", "reply", "key")(7) == derived_id("codex", "reply", "key 7")


def test_a_write_that_readers_cannot_see_yet_is_not_called_saved(local):
    reply = local.queue("timeout 30", topic="cfg")
    assert reply.queued and "queued" in reply.message


def test_a_note_whose_handler_fails_is_stored_plainly(local, monkeypatch):
    def fail(db, *_):
        db.execute("INSERT INTO memories (id) VALUES (NULL)")

    monkeypatch.setattr(jobs, "commit_note", fail)
    saved = local.save("timeout 30", topic="cfg")
    assert contents(local.search("cfg")) == ["timeout 30"] and "plain note" in saved.message
    assert "IntegrityError" in local.problems()[0]


def test_a_full_disk_rejects_nothing(local, monkeypatch):
    def fill(*_):
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise error

    local.queue("timeout 30", topic="cfg")
    with monkeypatch.context() as patch, pytest.raises(Exception, match="disk is full"):
        patch.setattr(memory_log, "append", fill)
        local.leader.commit()
    local.leader.commit()
    assert local.search("timeout")[0]["topic"] == "cfg" and local.problems() == []


@pytest.mark.parametrize(
    "data",
    [
        b"[" * 100_000,
        b'{"format": 1, "id": "x", "at": "", "tag": "unheard of", "body": {}}',
        b'{"format": 1, "id": "x", "at": "", "tag": "opened", "body": {"counts": {"a": 99999999999999999999}}}',
        b'{"format": 1, "id": "\xff", "at": "", "tag": "opened", "body": {}}',
        None,
    ],
    ids=["nested", "unknown", "overflow", "bytes", "folder"],
)
def test_no_file_in_the_inbox_holds_up_the_rest(home, local, data):
    (local.store.inbox / "0.json").mkdir() if data is None else (local.store.inbox / "0.json").write_bytes(data)
    local.queue("behind it")
    assert local.search("behind")
    local.leader.catch_up()
    assert home.contents() == ["behind it"] and len(local.problems()) == 1


def test_a_buffer_that_cannot_be_joined_releases_its_parts(local, monkeypatch):
    monkeypatch.setattr(buffers, "_credit", lambda part: 1 / 0)
    local.save("finding one", buffer="b", parts=2)
    assert "stands alone" in local.save("finding two", buffer="b", parts=2).message
    assert contents(local.search("finding")) == ["finding one", "finding two"]


@pytest.mark.parametrize("details", [{"buffer": None}, {"buffer": ["b"], "parts": "x"}, {}])
@pytest.mark.parametrize("days", [-1, 400])
def test_a_malformed_part_that_was_stored_is_released(local, details, days):
    part = a_note(
        local, "a finding", state="buffered", details=details, occurred_at=clock.shifted(clock.now(), days * 86400)
    )
    with local.leader.context.db.transaction() as db:
        memory_log.append(db, part)
    local.leader.catch_up()
    assert contents(local.search("finding")) == ["a finding"]


def test_an_import_names_a_part_of_no_buffer(home, local):
    line = {"type": "memory", "id": "a", "kind": "note", "subject": "s", "content": "c", "project": "/p"}
    details = {"buffer": None, "parts": None, "topic": None, "supersedes": []}
    line |= {"occurred_at": "2026-01-01", "state": "buffered", "details": details}
    (path := home.root / "export.jsonl").write_text(json.dumps(line) + "\n")
    complaints = []
    assert list(archive.read(path, lambda _, cause: complaints.append(cause))) == [] and "buffer" in complaints[0]


def test_a_buffer_may_have_any_name_but_only_one_topic_and_a_notes_size(local):
    local.save("finding one", buffer="a\0b", parts=2, topic="audit")
    with pytest.raises(BadInput, match="topic 'audit'"):
        local.save("finding two", buffer="a\0b", parts=2, topic="other")
    with pytest.raises(BadInput, match="limit"):
        local.save("x" * limits.CONTENT_CHARS, buffer="a\0b", parts=2)
    assert "complete" in local.save("finding two", buffer="a\0b", parts=2).message


def test_an_unfinished_task_does_not_expire(local):
    envelope = queue.Envelope(1, "task", "", queue.tag_of(CatchUp), msgspec.Raw(b"{}"))
    with local.leader.context.db.transaction() as db:
        receipts.issue(db, "task", {}, msgspec.json.encode(envelope))
        receipts.issue(db, "done", {})
        db.execute("UPDATE receipts SET at = '2020'")
        receipts.expire(db)
        assert receipts.unfinished_tasks(db) == [msgspec.json.encode(envelope)] and not receipts.exists(db, "done")


def test_any_memory_is_cut_to_a_budget_in_bytes_on_request(local):
    key = local.save(text := "数据库" * 3000).id
    pages = [local.get(key, max_tokens=1000)]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(local.get(key, cursor=cursor, max_tokens=1000))
    assert max(len(page["content"].encode()) for page in pages) <= 4000
    assert "".join(page["content"] for page in pages) == text == local.get(key)["content"]
    with pytest.raises(BadInput, match="cursor"):
        local.get(key, cursor="nonsense")
