"""One person's machines have the same memories, and nothing leaves one of them that should not."""

import json

from indexer.distillation.tables import waiting_sessions
from indexer.graph import requests as graph
from indexer.graph.model import Entity, GraphAddress, Relation
from indexer.graph.stored import StoredGraph
from indexer.hub.server import tables
from logs.db import abandoned, session_log
from logs.db.connection import snapshot
from recall.service.sessions import PageArguments, read_session
from tests.support.machines import make_clone

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def test_conversation_notes_topics_and_the_graph_travel_both_ways(hub):
    laptop, box = hub.machine(), hub.machine()
    talk = laptop.home.transcript().prompt("Which store for the queue?").reply("SQLite suits it.").title("Queue")
    talk.edit("queue.py", "redis", "sqlite").tool("Read", {"file_path": "/src/notes.txt"})
    laptop.read_transcripts()
    wrong = laptop.save("Deploy on Fridays.").id
    laptop.save("Port 5432.", topic="db")
    address = GraphAddress(0, laptop.caller.project)
    laptop.ask(graph.CreateEntities(address, [Entity("Ada", "person", ["likes tea"]), Entity("Shop", "app", [])]))
    hub.settle()
    box.save("Never deploy on Fridays.", supersedes=wrong)
    box.save("Backups at two.", topic="db")
    box.ask(graph.CreateRelations(GraphAddress(0, box.caller.project), [Relation("Ada", "Shop", "owns")]))
    hub.settle()

    assert laptop.texts() == box.texts()
    assert "Deploy on Fridays." not in laptop.texts()
    assert [hit["project"] for hit in box.search("suits")] == [box.caller.project]
    (topic,) = laptop.search("backups")
    assert topic["version"] == 2 and "Port 5432." in topic["content"] and "author" not in topic
    here, there = (read_session(machine.caller, PageArguments(talk.session_id)) for machine in (laptop, box))
    for name in ("title", "messages", "files", "branch", "started_at", "ended_at", "client"):
        assert getattr(there, name) == getattr(here, name), name
    with snapshot(laptop.store) as one, snapshot(box.store) as other:
        assert StoredGraph(one, address).read_all() == StoredGraph(other, address).read_all()
        assert len(StoredGraph(one, address).read_all().relations) == 1
        assert session_log.files(other, talk.session_id, changed=False) == ["/src/notes.txt"]
        # A session is distilled only where it was recorded.
        assert [len(waiting_sessions(db, None, None, "9999")) for db in (one, other)] == [1, 0]


def test_abandoned_turns_forks_pins_and_notes_for_all_projects_travel(hub):
    laptop, box = hub.machine(), hub.machine()
    talk = laptop.home.transcript().prompt("Try the spool.").reply("The spool works.")
    laptop.read_transcripts()
    hub.settle()
    with laptop.context.db.transaction() as db:
        abandoned.mark(db, talk.session_id, [laptop.memories()[1].seq], abandoned=True)
    fork = box.home.transcript()
    fork.append(json.loads(talk.path.read_bytes().splitlines()[0]) | {"sessionId": fork.session_id})
    box.read_transcripts()
    laptop.save("Answer briefly.", applies_to="user", pinned=True)
    hub.settle()

    for machine in (laptop, box, newcomer := hub.machine()):
        newcomer.sync()
        assert [memory.abandoned for memory in machine.memories()] == [False, True, False]
        assert len(read_session(machine.caller, PageArguments(fork.session_id)).messages) == 1
        with machine.caller.view() as view:
            assert [note.content for note in view.pinned_notes(machine.caller.project, 1000)] == ["Answer briefly."]


def test_a_project_is_matched_by_its_remote_and_never_by_its_path(hub):
    laptop = hub.machine(remote="https://dana:pw@git.example.com/Acme/shop")
    box, stranger = hub.machine(), hub.machine(remote="git@git.example.com:acme/other.git")
    laptop.save("Deploys go through staging.")
    hub.settle()
    assert box.search("staging") and not stranger.search("staging")
    assert stranger.search("staging", project="all")
    # A clone that is made later finds what came before it.
    clone = make_clone(stranger.home.root / "later")
    assert stranger.search("staging", project=str(clone))


def test_what_was_recorded_before_a_project_had_a_remote_follows_it(hub):
    laptop, teammate = hub.machine(remote=None), hub.machine("eli", share=True)
    key = laptop.save("Deploys go through staging.").id
    laptop.sync()
    make_clone(laptop.home.project)
    laptop.share()
    hub.settle()
    assert teammate.texts() == ["Deploys go through staging."]
    (box := hub.machine()).sync()
    assert [hit["id"] for hit in box.search("staging")] == [key]
    box.forget(key)
    hub.settle()
    assert "staging" not in hub.text() and teammate.texts() == laptop.texts() == []


def test_nothing_leaves_unredacted_though_the_rule_came_after_the_note(hub):
    laptop = hub.machine()
    laptop.home.transcript().prompt(f"Use {TOKEN} for Zebra Corp.").title("Zebra Corp")
    laptop.read_transcripts()
    laptop.save("Zebra Corp pays late.", keywords=["Zebra Corp"])
    laptop.home.configure('redact = ["Zebra Corp"]')
    laptop.sync()
    assert "pays late" in hub.text() and "Zebra" not in hub.text() and TOKEN not in hub.text()


def test_a_new_redaction_rule_reaches_the_hub_and_the_other_machines(hub):
    laptop, box, teammate = hub.machine(share=True), hub.machine(), hub.machine("eli", share=True)
    laptop.save("Zebra Corp pays late.")
    laptop.home.transcript().prompt("Call Zebra Corp.").title("Zebra Corp")
    laptop.read_transcripts()
    hub.settle()
    box.home.configure('redact = ["Zebra Corp"]')
    box.read_transcripts()
    hub.settle()
    assert "Zebra" not in hub.text()
    for machine in (laptop, teammate):
        machine.leader.catch_up()
        assert machine.home.files_holding("Zebra") == [] and machine.search("pays late")


def test_a_pattern_that_only_the_receiver_has_is_applied_on_arrival_and_reaches_the_sender(hub):
    laptop, box = hub.machine(), hub.machine()
    box.home.configure('redact = ["Zebra Corp"]')
    laptop.home.transcript().prompt("Call Zebra Corp.").title("Zebra Corp")
    laptop.read_transcripts()
    laptop.save("Zebra Corp pays late.")
    laptop.sync()
    box.sync()
    assert box.texts() == ["Call [REDACTED].", "[REDACTED] pays late."]
    hub.settle()
    laptop.leader.catch_up()
    assert "Zebra" not in hub.text() and laptop.home.files_holding("Zebra") == [] and laptop.texts() == box.texts()


def test_a_page_ends_at_its_limit_of_bytes_and_still_takes_one_row_that_is_larger(hub):
    hub.machine(share=True)
    for number, megabytes in enumerate((1, 1, 3, 1)):
        hub.insert("dana", "notes", str(number), "x" * (megabytes << 20))
    with hub.connect("dana") as connection:
        stream = max(tables.streams(connection), key=lambda stream: stream.head)
        pages = [tables.page(connection, stream, after, only_tombstones=False) for after in (0, stream.head - 2)]
    assert [[row.id for row in page] for page in pages] == [["0", "1"], ["2"]]


def test_a_project_that_opts_out_is_neither_sent_nor_taken_until_it_opts_in(hub):
    laptop, box = hub.machine(join=False), hub.machine()
    laptop.save("Recorded before the opt-out.")
    box.save("From the box.")
    (choice := laptop.home.project / ".local-recall.json").write_text('{"record": false}', encoding="utf-8")
    laptop.join()
    hub.settle()
    assert "before the opt-out" not in hub.text() and laptop.texts() == ["Recorded before the opt-out."]
    choice.write_text('{"record": true}', encoding="utf-8")
    hub.settle()
    assert laptop.texts() == box.texts() == ["From the box.", "Recorded before the opt-out."]


def test_a_job_takes_and_gives_only_the_project_that_it_names(hub):
    laptop, job = hub.machine(remote="git@git.example.com:acme/other.git"), hub.machine(join=False)
    laptop.save("Of another project.")
    (box := hub.machine()).save("Of this project.")
    (elsewhere := job.home.root / "elsewhere").mkdir()
    job.home.transcript(elsewhere).prompt("Not for the hub.")
    job.read_transcripts()
    job.join([job.caller.project])
    job.save("Learned in the job.")
    hub.settle()
    assert job.texts() == ["Learned in the job.", "Not for the hub.", "Of this project."]
    assert "Learned in the job." in box.texts() and "Not for the hub" not in hub.text()


def test_a_buffer_is_sent_once_it_is_complete(hub):
    laptop, box = hub.machine(), hub.machine()
    laptop.save("First half.", buffer="report", parts=2)
    hub.settle()
    assert box.memories() == []
    laptop.save("Second half.", buffer="report", parts=2)
    hub.settle()
    assert box.texts() == laptop.texts() and len(box.texts()) == 1


def test_a_sync_costs_what_changed(hub):
    laptop, box = hub.machine(), hub.machine()
    talk = laptop.home.transcript()
    for number in range(30):
        talk.prompt(f"Question {number}?")
    laptop.read_transcripts()
    assert (laptop.sync().sent, box.sync().received) == (31, 31)
    talk.reply("One more.")
    laptop.read_transcripts()
    assert [machine.sync()[-2:] for machine in (laptop, box, laptop, box)] == [(1, 0), (0, 1), (0, 0), (0, 0)]


def test_a_store_that_has_left_has_no_triggers_and_keeps_its_memories(hub):
    laptop = hub.machine()
    laptop.save("Kept.")
    laptop.sync()
    laptop.leave()
    laptop.save("Saved after leaving.")
    assert laptop.home.rows("SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name LIKE 'hub%'") == []
    assert laptop.home.rows("SELECT * FROM hub_outbox") == []
    assert len(laptop.texts()) == 2 and "Kept." in hub.text()
