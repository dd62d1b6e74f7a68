"""A window asks the leader for a query's vector, and does without when the leader cannot give it."""

import json
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from indexer.index import leader_queries
from indexer.index.embedder import ModelUnavailable
from indexer.index.leader_queries import QueryClient, QueryServer
from tests.support.home import wait_until


def lengths(*texts):
    if texts[0] == "broken":
        raise ModelUnavailable("cannot load it")
    return np.array(list(map(len, texts)), np.float32)


@pytest.fixture
def record(tmp_path):
    return tmp_path / "endpoint"


@pytest.fixture
def client(record, monkeypatch):
    monkeypatch.setattr(leader_queries, "_RECEIPT_SECONDS", 60)
    yield (client := QueryClient(record))
    client.close()


def test_the_current_leader_answers(record, client):
    assert client.embed("a", "bb", "query") is None
    QueryServer(record, lengths).offer()
    assert list(client.embed("a", "bb", "naïve \ud83d")) == [1, 2, 7]
    assert client.embed("broken", "", "") is None
    assert list(client.embed("", "", "again")) == [0, 0, 5]
    (successor := QueryServer(record, lambda *texts: -lengths(*texts))).offer()
    record.unlink()
    successor.offer()
    assert list(client.embed("a", "bb", "ccc")) == [-1, -2, -3]


@pytest.mark.parametrize("stale", [{"key": "b2xk"}, {"address": leader_queries._new_address()}])
def test_a_stale_record_gets_no_query_through(record, client, stale):
    asked = []
    QueryServer(record, lambda *texts: asked.append(texts)).offer()
    record.write_text(json.dumps(json.loads(record.read_text()) | stale))
    assert client.embed("a", "b", "query") is None
    assert asked == []


def test_a_stuck_leader_is_waited_for_once_and_its_late_reply_is_dropped(record, client, monkeypatch):
    asked, resumed = [], threading.Event()

    def stuck(*texts):
        asked.append(texts[2])
        resumed.wait()
        return lengths(*texts)

    QueryServer(record, stuck).offer()
    with monkeypatch.context() as patch:
        patch.setattr(leader_queries, "_RECEIPT_SECONDS", 0)
        patch.setattr(leader_queries, "_REPLY_SECONDS", 0)
        assert client.embed("", "", "first") is None
    assert client.embed("", "", "second") is None
    resumed.set()
    assert wait_until(lambda: (vector := client.embed("", "", "end")) is not None and list(vector)) == [0, 0, 3]
    assert asked == ["first", "end"]


@pytest.mark.skipif(sys.platform == "win32", reason="a named pipe has no file")
def test_where_a_socket_is_a_file_the_next_leader_removes_it(record, client, monkeypatch):
    # As when a leader is killed, nothing removes its socket at exit.
    monkeypatch.setattr("multiprocessing.util.Finalize", lambda *_, **__: None)
    # Not in `tmp_path`, which is too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder:
        addresses = [f"{folder}/second", f"{folder}/first"]
        monkeypatch.setattr(leader_queries, "_new_address", addresses.pop)
        for _ in range(2):
            QueryServer(record, lengths).offer()
        assert [path.name for path in Path(folder).iterdir()] == ["second"]
        assert list(client.embed("a", "bb", "")) == [1, 2, 0]
