"""Forgetting reaches the hub and every machine, and no machine brings the text back."""

from indexer.consolidation.requests import Consolidate
from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import MemoryRecord
from indexer.privacy import erasure
from logs.db import erase
from recall.service.forget import forget
from tests.support.bare_store import fields

DUPLICATE = "Zebra Corp is invoiced on the first day of every month."


def assert_gone(hub, text="Zebra"):
    assert text not in hub.text()
    for machine in hub.machines:
        machine.leader.catch_up()
        assert machine.home.files_holding(text) == []


def test_a_machine_that_was_away_erases_it_and_does_not_bring_it_back(hub):
    laptop, away, teammate = hub.machine(share=True), hub.machine(), hub.machine("eli", share=True)
    laptop.share(conversation=True)
    talk = laptop.home.transcript().prompt("Call Zebra Corp.").reply("Done.").title("Zebra Corp")
    talk.tool("Read", {"file_path": "/src/Zebra.txt"})
    laptop.read_transcripts()
    key = laptop.save("Zebra Corp pays late.").id
    hub.settle()
    # Meanwhile it changes the note, and makes another from it.
    away.save("They pay on time.", supersedes=key)
    with away.context.db.transaction() as db:
        lesson = fields(1, away.caller.project, origin="distilled", content="Zebra is slow.", sources=[key])
        RecordMerger(away.context, db).add(MemoryRecord(**lesson))
    laptop.forget(matching="Zebra")
    hub.settle(laptop, teammate)
    assert "Zebra" not in hub.text()

    away.sync()
    assert "Zebra" not in hub.text()
    hub.machine()
    hub.settle()
    assert_gone(hub)
    assert {tuple(machine.texts()) for machine in hub.machines} == {("Done.", "They pay on time.")}


def test_a_session_that_is_forgotten_loses_its_title_at_the_hub(hub):
    laptop, box = hub.machine(), hub.machine()
    talk = laptop.home.transcript().prompt("A question.").title("Zebra Corp")
    talk.tool("Read", {"file_path": "/src/Zebra.txt"})
    laptop.read_transcripts()
    hub.settle()
    box.forget(session=talk.session_id)
    box.sync()
    assert "Zebra" not in hub.text()
    hub.settle()
    assert_gone(hub)


def test_what_is_forgotten_before_it_was_sent_is_never_sent(hub):
    laptop = hub.machine()
    key = laptop.save("Zebra Corp pays late.").id
    # The request to forget is still in the inbox.
    forget(laptop.caller, laptop.plan(key))
    laptop.sync()
    assert "Zebra" not in hub.text()


def test_what_was_forgotten_before_joining_is_erased_everywhere(hub):
    laptop, teammate = hub.machine(share=True), hub.machine("eli", share=True)
    key = laptop.save("Zebra Corp pays late.").id
    hub.settle()
    laptop.leave()
    laptop.forget(key)
    laptop.join()
    hub.settle()
    assert teammate.texts() == []
    assert_gone(hub)


def test_a_project_that_opted_out_still_passes_on_and_takes_forgetting(hub):
    laptop, box = hub.machine(), hub.machine()
    one, other = (laptop.save(f"Zebra Corp, {number}.").id for number in range(2))
    hub.settle()
    (laptop.home.project / ".local-recall.json").write_text('{"record": false}', encoding="utf-8")
    laptop.forget(one)
    box.forget(other)
    hub.settle()
    assert_gone(hub)


def test_a_teammates_merge_goes_from_the_hub_while_that_teammate_is_away(hub):
    dana, eli = hub.machine(share=True), hub.machine("eli", share=True)
    key = dana.save(DUPLICATE + " Zebra likes that.").id
    eli.save(DUPLICATE)
    hub.settle()
    (merge,) = eli.ask(Consolidate(None))["merges"]
    hub.settle()
    assert eli.get(merge)["author"] == "dana" and dana.get(merge)["author"] == "eli"
    dana.forget(key)
    dana.sync()
    assert "likes that" not in hub.text()
    hub.settle()
    assert dana.texts() == eli.texts() == [DUPLICATE]


def test_what_one_machine_lets_expire_stays_on_the_others(hub):
    laptop, box = hub.machine(), hub.machine()
    laptop.home.transcript().prompt("An old question.").title("Old")
    laptop.read_transcripts()
    hub.settle()
    with box.context.db.transaction() as db:
        erasure.erase(box.context, db, erase.next_expired(db, ["prompt"], "9999"), derived_too=False, expired=True)
    hub.settle()
    assert (laptop.texts(), box.texts()) == (["An old question."], [])
    assert laptop.home.rows("SELECT title FROM sessions") == [("Old",)]
