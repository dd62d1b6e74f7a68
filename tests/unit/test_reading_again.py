"""A better version of a source adds what the last one missed, but nothing that gives away what was forgotten."""

from contextlib import contextmanager

import pytest

from indexer.transcripts import ingest
from indexer.transcripts.events import Said
from indexer.transcripts.sources import SOURCES
from recall.service.forget import forget

MISSED = "Missed: "


@pytest.fixture
def earlier_version(local):
    """Returns a context in which the source passes over what is marked as missed, and knows no supplements."""
    source = SOURCES["claude-code"]
    events = source.events

    def fewer_events(record, context):
        for event in events(record, context):
            if not isinstance(event, Said):
                yield event
            elif not event.text.startswith(MISSED):
                yield event._replace(supplement="", role=None, shared_key="")

    @contextmanager
    def earlier_version():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(source, "events", fewer_events)
            patch.setattr(source, "version", 1)
            local.leader.catch_up()
            yield
        local.restart_leader()
        local.leader.run("transcripts")
        local.leader.catch_up()

    return earlier_version


def conversation(home, *texts):
    transcript = home.transcript()
    for text in texts:
        transcript.reply(text)
    return transcript


def test_what_was_missed_is_added_in_its_place(home, earlier_version):
    transcript = conversation(home, "one", f"{MISSED}two")
    question = {"question": "Which?", "options": [{"label": "B", "description": "memcached"}]}
    transcript.tool("AskUserQuestion", {"questions": [question]}, 'Answered: "Which?"="B"')
    transcript.tool("ExitPlanMode", {"plan": "A plan\n"})
    with earlier_version():
        before = home.rows("SELECT id, content FROM memories ORDER BY seq")
    assert home.rows("SELECT id, content FROM memories ORDER BY seq")[: len(before)] == before
    assert home.rows("SELECT content, details FROM turns JOIN memories USING (seq) ORDER BY position, seq") == [
        ("one", None),
        (f"{MISSED}two", None),
        ('"Which?"="B"', None),
        ("B: memcached", None),
        ("A plan\n", '{"plan":true}'),
    ]


def test_a_fork_that_was_stored_twice_is_not_stored_a_third_time(home, earlier_version):
    home.transcript().reply("shared", uuid="original")
    home.transcript().reply("shared", uuid="copy", forkedFrom={"messageUuid": "original"})
    with earlier_version():
        before = home.rows("SELECT * FROM turns")
    assert home.rows("SELECT * FROM turns") == before and len(before) == 2


@pytest.mark.parametrize("state", ["erased", "in the inbox", "moved"])
def test_nothing_is_added_to_a_forgotten_session(home, local, earlier_version, state):
    transcript = conversation(home, f"{MISSED}first", "a", f"{MISSED}middle", "b", f"{MISSED}last")
    with earlier_version():
        forget(local.caller, local.plan(session=transcript.session_id))
        if state != "in the inbox":
            local.leader.catch_up()
        if state == "moved":
            transcript.path.rename(transcript.path.with_name("moved.jsonl"))
    assert home.contents() == []


def test_what_is_said_after_forgetting_is_stored(home, local, earlier_version):
    transcript = conversation(home, "about the vault")
    with earlier_version():
        local.forget(session=transcript.session_id)
        transcript.reply("more about the vault")
    assert home.contents() == ["more about the vault"]


@pytest.mark.parametrize("phrase", ["zanzibar", "blue falcon", "保险箱"])
def test_a_missed_message_with_forgotten_words_is_withheld_and_the_others_are_added(
    home, local, earlier_version, monkeypatch, phrase
):
    monkeypatch.setattr(ingest, "SLICE_BYTES", 1)
    kept = ["blue paint", f"{MISSED}a falcon and some paint", "a falcon"]
    conversation(home, f"{MISSED}recap of {phrase}", *kept, f"paint {phrase}")
    with earlier_version():
        local.forget(matching=phrase)
    assert sorted(home.contents()) == sorted(kept)
    assert home.files_holding(phrase) == []
