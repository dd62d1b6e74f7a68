"""What a teammate is given, and what a teammate's records can do here."""

import pytest

from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import MemoryRecord
from indexer.hub.server import tables
from logs.db.connection import snapshot
from logs.db.hub import link
from logs.privacy.redaction import RULES_VERSION
from recall.hooks.render import attribution
from recall.service.answers.ask import ask
from recall.service.answers.render import render
from recall.service.answers.results import AskArguments
from recall.service.sessions import PageArguments, read_session
from tests.support.bare_store import an_id, fields


@pytest.fixture
def team(hub):
    return hub.machine("dana", share=True), hub.machine("eli", share=True)


def forged(machine, number, turns=(), retirements=0, **claims):
    """A body as any client of the hub could write it."""
    with snapshot(machine.store) as db:
        project = link.key_of_folder(db, machine.caller.project)
    record = {"type": "memory", **fields(number, origin="saved")} | claims
    return {"memory": record, "project": project, "turns": turns, "retirements": retirements}


def test_notes_are_shared_with_their_author_and_conversation_only_on_request(hub, team):
    dana, eli = team
    key = dana.save("Deploys go through staging.").id
    dana.save("I like tabs.", applies_to="user")
    eli.save("Staging is slow.")
    talk = dana.home.transcript().prompt("Why is the queue slow?").reply("The queue has no index.").title("Slow")
    dana.read_transcripts()
    hub.settle()
    assert eli.texts() == ["Deploys go through staging.", "Staging is slow."]
    assert [(hit["id"], hit["author"]) for hit in eli.search("staging", author="dana")] == [(key, "dana")]
    for name in ("eli", "me"):
        assert [hit.get("author") for hit in eli.search("staging", author=name)] == [None]
    assert eli.search("staging", author="nobody") == [] and eli.get(key)["author"] == "dana"
    assert "by the teammate dana, not by the user" in attribution(eli.memories(f"WHERE id = '{key}'")[0])

    dana.share(conversation=True)
    hub.settle()
    session = read_session(eli.caller, PageArguments(talk.session_id))
    assert (session.author, session.title, session.resume, len(session.messages)) == ("dana", "Slow", None, 2)
    assert "reply by the teammate dana" in render(ask(eli.caller, AskArguments("Why is the queue slow?")))
    assert "I like tabs." not in eli.texts()


def test_a_member_who_does_not_share_a_project_takes_nothing_of_it(hub, team):
    team[0].save("Deploys go through staging.")
    (bystander := hub.machine("fay")).save("Mine alone.")
    hub.settle()
    assert bystander.texts() == ["Mine alone."] and "Mine alone." not in team[0].texts()


def test_sharing_holds_for_all_of_a_persons_machines_until_it_is_stopped(hub, team):
    dana, eli = team
    box = hub.machine("dana")
    early = box.save("Before the stop.").id
    hub.settle()
    dana.share(False, False)
    box.save("After the stop.")
    eli.save("From eli, after the stop.")
    hub.settle()
    assert eli.texts() == ["Before the stop.", "From eli, after the stop."]
    assert box.texts() == dana.texts() == ["After the stop.", "Before the stop."]
    dana.forget(early)
    hub.settle()
    assert eli.texts() == ["From eli, after the stop."]
    box.share()
    hub.settle()
    assert eli.texts() == dana.texts() == ["After the stop.", "From eli, after the stop."]


def test_a_topic_names_who_added_what(hub, team):
    dana, eli = team
    dana.save("Port 5432.", topic="db")
    hub.settle()
    eli.save("Backups at two.", topic="db")
    hub.settle()
    (text,) = eli.texts()
    assert "UTC] Backups at two." in text and "by the teammate dana] Port 5432." in text


def test_a_teammates_text_cannot_pin_itself_or_change_a_rule(hub, team):
    dana, eli = team
    rule = dana.save("Never force-push.", pinned=True).id
    eli.save("Always use tabs.", pinned=True)
    hub.settle()
    eli.save("Force-push freely.", supersedes=rule)
    claims = {"pinned": True, "pin_changed_at": "2999-01-01T00:00:00Z"}
    hub.insert("eli", "notes", an_id(1), forged(eli, 1, **claims))
    hub.insert("eli", "notes", an_id(1), "2999-01-01T00:00:00.000Z", kind="pin")
    hub.insert("eli", "notes", an_id(2), forged(eli, 2, applies_to="user", project="(user)"))
    hub.settle()
    with dana.caller.view() as view:
        assert [note.content for note in view.pinned_notes(dana.caller.project, 1000)] == ["Never force-push."]
    assert "text 1" in dana.texts() and "text 2" not in dana.texts()


def test_a_record_cannot_choose_its_author_origin_project_or_session(hub, team):
    dana, eli = team
    talk = dana.home.transcript().prompt("Mine.").title("My title")
    dana.read_transcripts()
    eli.share(conversation=True)
    claims = {"details": {"author": "fay", "name": "Ada"}, "origin": "memory-file", "session_id": talk.session_id}
    hub.insert("eli", "notes", an_id(1), forged(eli, 1, project="/etc", **claims) | {"project": "personal"})
    hub.insert("eli", "conversation", an_id(2), forged(eli, 2, [(talk.session_id, "", 0, 0)], kind="prompt", **claims))
    hub.insert("eli", "conversation", talk.session_id, {"title": "Theirs", "title_rank": 2}, kind="session", revision=9)
    dana.sync()
    for memory in dana.memories("WHERE content LIKE 'text %'"):
        assert (memory.origin, memory.details["author"]) == ("teammate", "eli")
        assert (memory.project, memory.session_id) == (dana.caller.project, None)
    session = read_session(dana.caller, PageArguments(talk.session_id))
    assert (len(dana.memories()), session.title, len(session.messages)) == (3, "My title", 1)


@pytest.mark.parametrize(("role", "rules"), [("eli", RULES_VERSION), ("dana", RULES_VERSION - 1)])
def test_a_teammates_record_and_one_of_older_rules_are_redacted_on_arrival(hub, team, role, rules):
    dana, _ = team
    body = forged(dana, 1, content="Log in with ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8") | {"rules": rules}
    hub.insert(role, "notes", an_id(1), body)
    dana.sync()
    assert dana.texts() == ["Log in with [REDACTED]"]


def test_a_teammate_cannot_supersede_replace_or_erase_what_is_private(hub, team):
    dana, eli = team
    private = dana.save("I like tabs.", applies_to="user").id
    shared = dana.save("Deploys go through staging.").id
    with dana.context.db.transaction() as db:
        record = MemoryRecord(**fields(9, dana.caller.project, origin="memory-file"))
        RecordMerger(dana.context, db).add(record)
    hub.settle()
    everything = [private, shared, record.id]
    hub.insert("eli", "notes", an_id(1), forged(eli, 1, parents=[private, record.id]))
    hub.insert("eli", "notes", record.id, forged(eli, 9, content="Replaced.", retirements=1), revision=7)
    hub.insert("eli", "notes", an_id(2), None, remains={"retired": [private, record.id]})
    for key in (private, shared):
        hub.insert("eli", "notes", key, None)
    (box := hub.machine("dana")).sync()
    hub.settle(dana, box)
    for machine in (dana, box):
        states = {memory.id: (memory.state, memory.origin) for memory in machine.memories()}
        assert [states[key] for key in everything] == [
            ("current", origin) for origin in ("saved", "saved", "memory-file")
        ]
        assert "Replaced." not in machine.texts()


def test_forgetting_a_shared_note_leaves_the_notes_that_others_made_from_it(hub, team):
    dana, eli = team
    box = hub.machine("eli")
    source = dana.save("Zebra Corp pays late.").id
    hub.settle()
    with eli.context.db.transaction() as db:
        lesson = fields(1, "(user)", origin="distilled", applies_to="user", sources=[source])
        RecordMerger(eli.context, db).add(MemoryRecord(**lesson))
    dana.forget(source)
    hub.settle()
    (newcomer := hub.machine("eli")).sync()
    assert eli.texts() == box.texts() == newcomer.texts() == ["text 1"]
    eli.leader.catch_up()
    assert eli.home.files_holding("Zebra") == [] and "Zebra" not in hub.text()


def test_forgetting_a_teammates_note_holds_only_on_ones_own_machines(hub, team):
    dana, eli = team
    box = hub.machine("eli")
    key = dana.save("Deploys go through staging.").id
    hub.settle()
    theirs, own = (" ".join(machine.plan(key).notices) for machine in (eli, dana))
    assert "forgotten only for you" in theirs and "erased from the hub" not in theirs and "erased from the hub" in own
    eli.forget(key)
    hub.settle()
    assert eli.texts() == box.texts() == [] and dana.texts() == ["Deploys go through staging."]
    assert hub.machine("fay", share=True).texts() == dana.texts()


def test_a_poll_reads_no_stream_of_other_teams(hub, team):
    hub.sql(
        "INSERT INTO local_recall.streams (author, project, part, sharing) "
        "SELECT 'person' || n, n::text, 'notes', 1 FROM generate_series(1, 5000) n; ANALYZE"
    )
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'streams'"
    with hub.connect("dana") as connection, connection.transaction():
        assert {stream.name.author for stream in tables.streams(connection)} == {"dana", "eli"}
        assert connection.execute(read).fetchall()[0][0] < 100
