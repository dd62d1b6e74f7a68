"""A topic with so many additions that a second process indexes it."""

import json
import re
import uuid

import pytest

from indexer.notes import jobs
from logs import clock
from logs.memory import Memory


def a_note(local, content, **fields):
    usual = {"kind": "note", "subject": "s", "occurred_at": clock.now(), "project": local.caller.project}
    return Memory(id=str(uuid.uuid4()), content=content, **usual | fields)


@pytest.fixture
def long_topic(local):
    """The id of the current version of a topic with 2,000 additions, `fact n0x` to `fact n1999x`."""
    with local.leader.context.db.transaction() as db:
        for number in range(2000):
            note = a_note(local, f"fact n{number}x 数据库的设置", topic="cfg")
            jobs.commit_note(db, note)
    local.leader.run("index")
    return note.id


def test_a_long_topic_is_read_in_pages_that_add_up(local, long_topic):
    pages = [local.get(long_topic)]
    local.save("added meanwhile", topic="cfg")
    while cursor := pages[-1].get("next_cursor"):
        pages.append(local.get(long_topic, cursor=cursor))
    assert max(len(json.dumps(page, ensure_ascii=False).encode()) for page in pages) < 45_000
    text = "".join(page["content"] for page in pages)
    assert re.findall(r"n(\d+)x", text) == [str(number) for number in reversed(range(2000))]
    assert [version["version"] for page in pages for version in page["history"]] == list(range(1999, 0, -1))


def test_any_addition_finds_a_long_topic_which_takes_one_place(local, long_topic):
    other = local.save("another fact").id
    (hit,) = local.search("n7x")
    assert hit["id"] == long_topic and "n7x" in hit["content"] and len(hit["content"].encode()) <= 8000
    assert {hit["id"] for hit in local.search("fact")} == {long_topic, other}
