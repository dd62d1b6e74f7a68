"""What the source interface does for any client: several folders, compression, facts, and chats that are rewritten."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from indexer.transcripts import ingest as ingest_module
from indexer.transcripts.beside import cached_by_file
from indexer.transcripts.chats import Chat, ChatMessage, ChatSource, Unfinished
from indexer.transcripts.decoding import read_object
from indexer.transcripts.events import Said, Where
from indexer.transcripts.jsonl import Facts, JsonlSource
from indexer.transcripts.sources import SOURCES
from logs.db.connection import snapshot
from recall.service.status import get_status
from tests.unit.test_transcript_reading import codex_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def rows(local, query):
    local.leader.catch_up()
    with snapshot(local.store) as db:
        return db.execute(query).fetchall()


def said(local):
    return [text for (text,) in rows(local, "SELECT content FROM turns JOIN memories USING (seq) ORDER BY position")]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


ROLLOUT = "".join(json.dumps(line) + "\n" for line in codex_lines("s1")).encode()


@pytest.mark.parametrize("name", ["archived_sessions/r.jsonl", "sessions/r.jsonl.zst", "archived_sessions/r.jsonl.zst"])
def test_archived_and_compressed_rollouts_are_read_and_a_move_adds_nothing(home, local, monkeypatch, name):
    monkeypatch.setattr(ingest_module, "SLICE_BYTES", 100)
    moved = write(home.codex / name, zstd.compress(ROLLOUT) if name.endswith(".zst") else ROLLOUT)
    first = said(local)
    assert first[0] == "fix the build" and first[-1] == "Fixed."
    moved.unlink()
    write(home.codex / "sessions/r.jsonl", ROLLOUT)
    assert said(local) == first


def test_a_forgotten_rollout_stays_forgotten_and_concealed_when_it_is_compressed(home, local):
    plain = write(home.codex / "sessions/r.jsonl", ROLLOUT)
    local.forget(*(key for (key,) in rows(local, "SELECT id FROM memories")))
    plain.unlink()
    write(home.codex / "sessions/r.jsonl.zst", zstd.compress(ROLLOUT))
    assert said(local) == []
    assert [path[:11] for (path,) in rows(local, "SELECT path FROM transcripts")] == [b"(forgotten)"] * 2


def test_a_half_written_compressed_file_is_reported_and_read_once_it_is_whole(home, local):
    path = write(home.codex / "sessions/r.jsonl.zst", zstd.compress(ROLLOUT)[:-20])
    home.transcript().prompt("another client")
    assert said(local) == ["another client"]
    assert local.problems() == [f"{path} is set aside: it is half-written, or is not zstd"]
    write(path, zstd.compress(ROLLOUT))
    local.restart_leader()
    assert "Fixed." in said(local) and local.problems() == []


class Invented:
    client, version = "invented", 1

    def home(self):
        return Path.home() / "invented"

    root = home

    def folders(self):
        return [self.home()]


class WithFacts(Invented, JsonlSource):
    read_beside = staticmethod(cached_by_file(read_object))

    def facts(self, path):
        return Facts(**self.read_beside(path + ".about"))

    def events(self, record, context):
        earlier = [found["text"] for _, found in context.earlier_records()]
        where = Where("s", "", context.labels["cwd"], None, "")
        yield Said(where, record["text"], "prompt", " ".join([*earlier, record["text"]]))


def test_a_file_beside_a_transcript_gives_its_project_and_its_latest_title(home, local, monkeypatch):
    monkeypatch.setitem(SOURCES, "invented", WithFacts())
    local.restart_leader()
    write(home.root / "invented/s.jsonl", b'{"text": "one"}\n{"text": "two"}\n')
    for title in ("First", "Renamed"):
        facts = {"cwd": str(home.project), "session_id": "s", "title": title}
        write(home.root / "invented/s.jsonl.about", json.dumps(facts).encode())
        assert get_status(local.caller).backlog.transcripts == 1
        assert rows(local, "SELECT title, project FROM sessions") == [(title, str(home.project))]
    assert said(local) == ["one", "one two"]


class Rewritten(Invented, ChatSource):
    @contextmanager
    def chat(self, transcript):
        where = Where("s", "", os.getcwd(), None, "")

        def message(text):
            def events():
                if text.endswith("..."):
                    raise Unfinished
                yield Said(where, text, "prompt", text)

            return ChatMessage(text.rstrip("."), events)

        yield Chat(where, [message(text) for text in read_object(transcript.file)["said"]], drops_undone=True)


@pytest.fixture
def rewrite(home, local, monkeypatch):
    monkeypatch.setitem(SOURCES, "invented", Rewritten())
    local.restart_leader()
    return lambda *texts: write(home.root / "invented/s.jsonl", json.dumps({"said": texts}).encode())


def test_a_message_is_stored_once_it_is_finished_even_if_the_token_stays(local, rewrite):
    path = rewrite("one", "two...", "three")
    assert said(local) == ["one"] and get_status(local.caller).backlog.transcripts == 0
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b'"two..."', b'"two"   '))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    local.restart_leader()
    assert said(local) == ["one", "two", "three"]


def test_what_replaces_a_message_comes_after_it_also_when_all_is_read_again(local, rewrite, monkeypatch):
    monkeypatch.setattr(ingest_module, "SLICE_BYTES", 1)
    rewrite("one", "two", "three")
    said(local)
    monkeypatch.setattr(SOURCES["invented"], "version", 2)
    rewrite("one", "instead")
    assert said(local) == ["one", "two", "three", "instead"]


def test_a_message_that_is_dropped_is_abandoned_until_it_is_back(local, rewrite):
    marked = "SELECT content FROM turn_marks JOIN memories USING (seq) WHERE changes % 2 ORDER BY seq"
    rewrite("one", "two", "three")
    assert rows(local, marked) == []
    rewrite("one")
    assert rows(local, marked) == [("two",), ("three",)]
    rewrite()
    assert rows(local, marked) == [("two",), ("three",)]
    rewrite("one", "two")
    assert rows(local, marked) == [("three",)]


def test_a_chat_of_an_unknown_format_is_reported(local, rewrite):
    path = write(rewrite(), b'{"spoken": []}')
    assert said(local) == []
    assert local.problems() == [f"{path} is set aside: it is damaged, or of an unknown format"]


@pytest.mark.parametrize(
    ("command", "session_id", "cwd", "expected"),
    [
        ("go --resume", "a b; c", "/my shop", "cd '/my shop' && go --resume 'a b; c'"),
        ("go --resume=", "$(id)", "", "go --resume='$(id)'"),
        ("go", "--yolo", "/shop", None),
        ("", "s", "/shop", None),
    ],
)
def test_the_resume_command_quotes_the_id(command, session_id, cwd, expected):
    source = Rewritten()
    source.resume_command = command
    assert source.resume(session_id, cwd) == expected


def test_every_clients_folders_are_inside_the_tests_home(home):
    folders = [folder for source in SOURCES.values() for folder in (source.home(), *source.folders())]
    assert [folder for folder in folders if not folder.is_relative_to(home.root)] == []
