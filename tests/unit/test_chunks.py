"""A long message reads back byte for byte, and reading its transcript again neither doubles nor revives it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.transcripts import chunks

CODE = "    first line, indented\n```python\n" + "".join(f"        total_{n} = {n}\n" for n in range(300)) + "```\n"
PIECES = ["word", "Stop. ", "\n", "\n\n", " ", "\r\n\t", " " * 1700, "長" * 90, "x" * 700]


def read_again(ingest, path):
    ingest.rows("DELETE FROM transcripts")
    return [content for _, content in ingest(path)]


def store_as_format_1(ingest):
    ingest.rows("UPDATE memories SET content = trim(content, ' ' || char(10)), details = NULL")


@given(st.lists(st.sampled_from(PIECES), max_size=200))
def test_chunks_are_bounded_and_concatenate_to_the_text(pieces):
    text = "".join(pieces)
    split = chunks.split(text)
    assert "".join(split) == (text if text.strip() else "")
    assert all(0 < len(chunk.strip()) <= 2000 for chunk in split)


@pytest.mark.parametrize("kind", ["prompt", "reply", "think"])
def test_a_long_message_is_stored_exactly_in_numbered_chunks(home, ingest, kind):
    stored = ingest(getattr(home.transcript(), kind)(CODE).path)
    assert "".join(content for _, content in stored) == CODE
    details = [json.loads(column) for (column,) in ingest.rows("SELECT details FROM memories ORDER BY seq")]
    assert details == [{"chunk": n, "chunks": 5} for n in range(5)]


def test_a_prompt_keeps_its_indentation_beside_injected_text(home, ingest):
    blocks = [{"type": "text", "text": text} for text in ("<system-reminder>x</system-reminder>", "  a = 1\n  b = 2")]
    assert ingest(home.transcript().prompt(blocks).path) == [("prompt", "  a = 1\n  b = 2")]
    assert ingest.rows("SELECT details FROM memories") == [(None,)]


def test_a_second_reading_restores_stripped_chunks_in_place(home, ingest):
    t = home.transcript().prompt("  short").reply(CODE)
    ingest(t.path)
    exact = ingest.rows("SELECT * FROM memories")
    store_as_format_1(ingest)
    assert ingest.rows("SELECT * FROM memories") != exact
    read_again(ingest, t.path)
    assert ingest.rows("SELECT * FROM memories") == exact


@pytest.mark.parametrize("chunk_chars", [900, 3000])
def test_moved_borders_add_nothing_and_a_fork_gets_the_stored_chunks(home, ingest, monkeypatch, chunk_chars):
    t = home.transcript().reply(CODE)
    ingest(t.path)
    store_as_format_1(ingest)
    before = ingest.rows("SELECT * FROM memories")
    monkeypatch.setattr(chunks, "CHUNK_CHARS", chunk_chars)
    read_again(ingest, t.path)
    fork = home.transcript()
    fork.append(json.loads(t.path.read_text()) | {"sessionId": fork.session_id}).title("The fork")
    ingest(fork.path)
    assert ingest.rows("SELECT * FROM memories") == before
    assert ingest.rows("SELECT count(*) FROM turns GROUP BY session_id") == [(5,), (5,)]
    assert ("The fork",) in ingest.rows("SELECT title FROM sessions")


def test_moved_borders_do_not_bring_a_forgotten_message_back(home, ingest, monkeypatch):
    t = home.transcript().reply(CODE)
    ingest(t.path)
    ingest.rows("INSERT INTO tombstones (id, at) SELECT id, occurred_at FROM memories")
    ingest.rows("DELETE FROM memories")
    monkeypatch.setattr(chunks, "CHUNK_CHARS", 900)
    assert read_again(ingest, t.path) == []
