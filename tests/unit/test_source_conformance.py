"""What holds for every source. `tests/integration/test_source_kills.py` adds the kills."""

import copy
import json

import pytest

from indexer.transcripts.sources import SOURCES
from logs.db import processed_log
from logs.db.connection import snapshot
from tests.support.conversations.script import STEPS, TITLE, steps, stored, write_exchange, write_whole
from tests.support.conversations.writers import WRITERS
from tests.support.local import Local

TOKEN = "ghp_" + "Zq8Xw3Lm5Nv7Bt1Rk9Hs2Jd4Fg6Pc0YaUe1O"


@pytest.fixture(params=WRITERS, ids=lambda writer: writer.__name__.removesuffix("Conversation"))
def writer(request):
    return request.param


def read_at_once(home):
    """Returns what a new store makes of the files as they are now."""
    other = copy.copy(home)
    other.store = home.root / "second store"
    Local(other).leader.catch_up()
    return stored(other)


def read_everything_again(local, monkeypatch, client):
    monkeypatch.setattr(SOURCES[client], "version", SOURCES[client].version + 1)
    local.restart_leader()
    local.leader.catch_up()


def skipped(local):
    """Returns the reasons for which records were skipped."""
    with snapshot(local.store) as db:
        return {reason for _, _, progress in processed_log.entries(db) for reason in progress.skipped}


def new_project(home, name):
    (folder := home.root / name).mkdir()
    return folder


def test_every_source_has_a_writer():
    assert {writer.client for writer in WRITERS} == set(SOURCES)


def test_every_step_is_stored_once_and_in_order(home, local, writer):
    conversation = write_whole(writer(home))
    local.leader.catch_up()
    turns = home.rows("SELECT kind, content FROM turns JOIN memories USING (seq) ORDER BY position, seq")
    expected = [step for step in STEPS[:-1] if step[0] not in {"title", *writer.lacks}]
    kinds = {"think": "thinking", "command": "action", "edit": "action"}
    for (kind, content), (name, *arguments) in zip(turns, expected, strict=False):
        assert kind == kinds.get(name, name)
        if kind == "action":
            assert arguments[0] in content.splitlines()[0] and arguments[1] in content
            assert ("Failed:" in content) == (True in arguments)
        else:
            assert content == arguments[0]
    assert " ".join(content for _, content in turns[len(expected) :]).split() == STEPS[-1][1].split()
    origins = home.rows("SELECT DISTINCT client, session_id, project FROM memories")
    assert origins == [(writer.client, conversation.session_id, str(home.project))]
    if "title" not in writer.lacks:
        assert home.rows("SELECT title FROM sessions") == [(TITLE,)]
    if "edit" not in writer.lacks:
        assert home.rows("SELECT path FROM session_files WHERE changed") == [(str(home.project / "kiln.py"),)]
    assert local.problems() == []
    assert not skipped(local) & {"not JSON", "of an unknown shape"}


def test_reading_after_each_step_equals_reading_at_once(home, local, writer):
    for step in steps(writer(home)):
        step()
        local.leader.catch_up()
    assert stored(home) == read_at_once(home)
    assert home.contents()


def test_reading_each_step_half_written_equals_reading_at_once(home, local, writer):
    conversation = writer(home)
    for step in steps(conversation):
        with conversation.half_written(step):
            local.leader.catch_up()
        # A new leader has only the processed-log to go on.
        local.restart_leader()
        local.leader.catch_up()
    assert stored(home) == read_at_once(home)
    assert home.contents()
    assert local.problems() == []


def test_a_second_reading_adds_nothing(home, local, writer, monkeypatch):
    conversation = write_whole(writer(home))
    local.leader.catch_up()
    first = stored(home)
    conversation.path.touch()
    local.leader.catch_up()
    assert stored(home) == first
    read_everything_again(local, monkeypatch, writer.client)
    assert stored(home) == first


def test_the_same_words_are_kept_each_time_they_are_typed(home, local, writer):
    write_exchange(write_exchange(writer(home), "go on"), "go on")
    write_exchange(writer(home), "go on")
    local.leader.catch_up()
    assert home.contents().count("go on") == 3


@pytest.mark.parametrize("word", ["celadon", "flattened", "exceeds"])
def test_a_forgotten_memory_leaves_no_text_and_stays_forgotten(home, local, writer, monkeypatch, word):
    conversation = write_whole(writer(home))
    local.leader.catch_up()
    kept = [content for content in home.contents() if word not in content]
    local.forget(*(key for (key,) in home.rows("SELECT id FROM memories WHERE instr(content, ?)", word)))
    assert home.files_holding(word) == []
    write_exchange(conversation, "One more thing.")
    local.leader.catch_up()
    read_everything_again(local, monkeypatch, writer.client)
    assert home.contents() == [*kept, "One more thing.", "Noted."]
    assert home.files_holding(word) == []


def test_a_forgotten_session_leaves_no_text_and_stays_forgotten(home, local, writer, monkeypatch):
    conversation = write_whole(writer(home, new_project(home, "porcelain")))
    write_exchange(writer(home), "Another session.")
    local.leader.catch_up()
    words = ["celadon", "cooling", "firing", "exceeds", "gentle_slope", "kiln.py", "crazing", "annealing", "porcelain"]
    assert home.files_holding("celadon")

    def traces():
        return {word: files for word in words if (files := home.files_holding(word))}

    local.forget(session=conversation.session_id)
    assert traces() == {}
    read_everything_again(local, monkeypatch, writer.client)
    assert home.contents() == ["Another session.", "Noted."]
    assert traces() == {}


def test_the_processed_log_holds_no_text_of_a_step_that_is_half_written(home, local, writer):
    conversation = writer(home)
    texts = [text[:12] for _, *arguments in STEPS for text in arguments if isinstance(text, str)]
    for step in steps(conversation):
        with conversation.half_written(step):
            local.leader.catch_up()
            entries = repr(home.rows("SELECT * FROM transcripts"))
            assert [text for text in texts if text in entries] == []
    local.leader.catch_up()
    assert writer.client in repr(home.rows("SELECT * FROM transcripts"))


@pytest.mark.parametrize("way", ["exclude", "opt-out"])
def test_a_project_that_is_left_out_is_not_read_until_it_is_let_in(home, local, writer, way):
    private = new_project(home, "private")

    def set_recorded(is_recorded):
        if way == "exclude":
            home.configure(f"exclude = {json.dumps([] if is_recorded else [str(private)])}")
        else:
            (private / ".local-recall.json").write_text(json.dumps({"record": is_recorded}))
        local.restart_leader()

    set_recorded(False)
    write_whole(writer(home, private))
    write_exchange(writer(home), "In the open.")
    local.leader.catch_up()
    assert home.contents() == ["In the open.", "Noted."]
    assert home.files_holding("celadon") == home.files_holding("crazing") == home.files_holding("kiln.py") == []
    set_recorded(True)
    local.leader.catch_up()
    assert stored(home) == read_at_once(home)
    assert STEPS[0][1] in home.contents()


def test_a_secret_is_redacted_wherever_it_is(home, local, writer):
    conversation = writer(home)
    taken = [step for step in STEPS[:7] if step[0] not in writer.lacks]
    for name, *arguments in taken:
        getattr(conversation, name)(*(f"{text} {TOKEN}" if isinstance(text, str) else text for text in arguments))
    conversation.end_turn()
    local.leader.catch_up()
    assert len(home.contents()) == len([step for step in taken if step[0] != "title"])
    assert home.files_holding(TOKEN[4:]) == []


def test_a_record_of_an_unknown_kind_is_passed_over(home, local, writer):
    conversation = write_exchange(writer(home), "Before.", "Yes.")
    conversation.unknown()
    write_exchange(conversation, "After.")
    local.leader.catch_up()
    assert home.contents() == ["Before.", "Yes.", "After.", "Noted."]


@pytest.mark.parametrize("was_read", [False, True])
def test_a_damaged_file_is_reported_and_the_others_go_on(home, local, writer, was_read):
    damaged = write_exchange(writer(home), "Soon damaged.")
    if was_read:
        local.leader.catch_up()
    before = home.contents()
    others = [write_exchange(other(home), f"Said in {other.__name__}.") for other in WRITERS]
    damaged.damage()
    local.leader.catch_up()
    whole = [f"Said in {type(other).__name__}." for other in others if other.path != damaged.path]
    assert set(home.contents()) >= {*before, *whole}
    assert str(damaged.path) in " ".join(local.problems())
    assert home.rows("SELECT * FROM turn_marks") == []
