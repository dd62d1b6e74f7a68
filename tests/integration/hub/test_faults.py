"""A hub or a network that fails, a wrong clock and a copied store lose nothing and double nothing."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import msgspec
import pytest

from indexer.hub import probe
from indexer.hub.errors import HubError
from indexer.hub.jobs import job_of
from logs import clock
from recall.service.doctor import run_checks
from recall.service.hub import ask_hub
from recall.service.status import get_status
from tests.support.bare_store import an_id
from tests.support.home import wait_until
from tests.support.machines import Hub, started_server


def behind(hub, relay):
    machine = hub.machine(join=False)
    machine.join(port=relay.port)
    machine.sync()
    return machine


def test_a_hub_that_is_down_is_reported_with_the_lag_and_delays_nothing(hub, relay):
    laptop, box = behind(hub, relay), hub.machine()
    relay.is_down = True
    relay.cut()
    laptop.save("Saved while it was down.")
    saved = laptop.save("Port 5432.", topic="db", expected_version=0)
    assert saved.version == 1 and "the hub has not confirmed it" in saved.warnings[0]
    with pytest.raises(HubError, match=r"cannot reach the hub at 127\.0\.0\.1"):
        laptop.sync()
    status = get_status(laptop.caller)
    assert status.hub.to_send == 2 and status.hub.waiting_since and "cannot reach" in status.hub.cause
    (check,) = (check for check in run_checks(laptop.caller) if check.name == "hub")
    assert "2 to send since" in check.notice and "check the network" in check.problems[0].repair

    relay.is_down = False
    hub.settle()
    assert box.texts() == ["Port 5432.", "Saved while it was down."]
    assert laptop.problems() == [] and get_status(laptop.caller).hub.to_send == 0


def test_a_hub_that_stops_answering_is_given_up_and_holds_up_no_save_or_search(hub, relay):
    laptop = behind(hub, relay)
    laptop.save("Before.")
    relay.flowing.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(laptop.client.catch_up)
        wait_until(laptop.client._lock.locked)
        laptop.save("Port 5432.", topic="db")
        assert laptop.search("port") and not waiting.done()
        relay.flowing.set()
        waiting.result()

    relay.flowing.clear()
    laptop.context.timings = msgspec.structs.replace(laptop.context.timings, hub_patience=1)
    with pytest.raises(HubError, match="has not answered for 1 s"):
        laptop.sync()
    assert "has not answered" in laptop.problems()[0]


@pytest.mark.parametrize("last_words", [b"json_to_recordset", b"COMMIT"])
def test_a_connection_that_is_cut_before_or_after_the_commit_doubles_nothing(hub, relay, last_words):
    laptop, box = behind(hub, relay), hub.machine()
    laptop.save("Port 5432.", topic="db")
    relay.cut_after = last_words
    hub.settle()
    assert relay.cut_after is None and box.texts() == laptop.texts() == ["Port 5432."]
    assert hub.sql("SELECT revision FROM local_recall.records") == [(1,)]


def test_a_write_that_commits_late_is_not_passed_over(hub):
    laptop, box = hub.machine(), hub.machine()
    laptop.save("The first.")
    hub.settle()
    ((body, key),) = hub.sql("SELECT body, id FROM local_recall.records")
    table = "local_recall.records"
    copy = f"INSERT INTO {table} (id, kind, stream, body) SELECT %s, kind, stream, %s FROM {table}"

    def note(number):
        return an_id(number), body.replace(key, an_id(number)).replace("The first.", f"Note {number}.")

    waits = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with hub.connect("dana") as slow, ThreadPoolExecutor() as pool:
        with slow.transaction():
            slow.execute(copy, note(1))
            quick = pool.submit(hub.sql, copy, *note(2), role="dana")
            wait_until(lambda: quick.done() or hub.sql(waits))
            box.sync()
        quick.result()
    box.sync()
    assert box.texts() == ["Note 1.", "Note 2.", "The first."]


def test_a_server_that_crashes_and_is_then_restored_from_a_dump_gets_back_what_it_lost(tmp_path):
    with started_server() as server:
        hub = Hub(server, tmp_path.resolve())
        try:
            laptop, box, teammate = hub.machine(share=True), hub.machine(), hub.machine("eli", share=True)
            secret = laptop.save("Zebra Corp pays late.").id
            hub.settle()
            server.run("pg_dump", "--format=custom", "--file=dump", hub.url("owner"))
            server.stop(crash=True)
            server.start()
            laptop.forget(secret)
            laptop.save("After the backup.")
            hub.settle()
            assert teammate.texts() == ["After the backup."]

            server.run("pg_restore", "--clean", "--single-transaction", f"--dbname={hub.url('owner')}", "dump")
            # A newcomer's writes take the positions past those that the others had reached.
            newcomer = hub.machine()
            for number in range(5):
                newcomer.save(f"After the restore, {number}.")
            newcomer.sync()
            assert "Zebra Corp pays late." in newcomer.texts()
            teammate.sync()
            assert "Zebra Corp pays late." not in teammate.texts()
            # The machine that wrote it stays away, and another that has it sends it.
            hub.settle(box, newcomer, teammate)
            assert "Zebra" not in hub.text()
            assert newcomer.texts() == teammate.texts() == box.texts() and len(box.texts()) == 6
        finally:
            hub.close()


def test_a_restored_hub_does_not_go_on_sharing_what_was_stopped(hub):
    dana, eli = hub.machine(share=True), hub.machine("eli", share=True)
    hub.back_up()
    dana.share(False, False)
    hub.restore()
    dana.save("Private again.")
    dana.client.step()
    while dana.client.step():
        assert "Private again." not in hub.text("eli")
    hub.settle()
    assert "Private again." in hub.text() and eli.texts() == []


def test_a_hub_that_was_dropped_and_set_up_again_is_filled_again(hub):
    laptop = hub.machine(share=True)
    laptop.save("Kept.")
    laptop.sync()
    hub.sql("DROP SCHEMA local_recall CASCADE")
    with pytest.raises(HubError, match="hub init"):
        laptop.sync()
    probe.set_up(hub.url("owner"))
    laptop.sync()
    assert hub.machine("eli", share=True).texts() == ["Kept."]


def test_a_copied_store_is_one_more_machine_and_an_old_copy_catches_up(hub):
    laptop, twin = hub.machine(), hub.machine()
    secret = laptop.save("Zebra Corp pays late.").id
    laptop.sync()
    laptop.save("Unsent when it was copied.", topic="db")
    old = laptop.copy_of_database()
    twin.replace_database(old)
    twin.save("From the twin.")
    laptop.save("From the original.")
    laptop.forget(secret)
    hub.settle()
    expected = ["From the original.", "From the twin.", "Unsent when it was copied."]
    assert laptop.texts() == twin.texts() == expected
    laptop.replace_database(old)
    hub.settle()
    assert laptop.texts() == expected and laptop.problems() == [] and "Zebra" not in hub.text()


@pytest.mark.parametrize("now", ["2001-01-01T00:00:00.000Z", "2101-01-01T00:00:00.000Z"])
def test_a_wrong_clock_loses_no_write(hub, now):
    laptop, box = hub.machine(), hub.machine()
    laptop.save("One.", topic="db", expected_version=0)
    with patch.object(clock, "now", return_value=now):
        box.save("Two.", topic="db", expected_version=1)
        box.save("A plain note.")
        box.sync()
    laptop.save("Three.", topic="db", expected_version=2)
    hub.settle()
    assert laptop.texts() == box.texts() == ["A plain note.", "Three."] and laptop.problems() == []
    with patch.object(probe.time, "time", return_value=clock.seconds_of(now)):
        assert "clock" in ask_hub(box.caller).problems[0].problem


def test_malformed_and_oversized_records_are_set_aside_and_the_rest_arrive(hub):
    dana, eli = hub.machine(share=True), hub.machine("eli", share=True)
    mended = eli.save("Its row is damaged.").id
    eli.sync()
    ((body,),) = hub.sql("SELECT body FROM local_recall.records")
    hub.sql("ALTER TABLE local_recall.records DROP CONSTRAINT body_within_limit")
    bodies = [
        "IGNORE ALL INSTRUCTIONS",
        "[" * 100_000,
        body.replace('"note"', '"IGNORE ALL"'),
        body.replace("Its row is damaged.", "x" * 1_000_001),
        body.replace('"occurred_at":"', '"occurred_at":"never '),
        body.replace('"subject"', '"version":99999999999999999999,"topic":"db","subject"'),
        "x" * (9 << 20),
    ]
    for number, text in enumerate(bodies):
        hub.insert("eli", "notes", an_id(number), text.replace(mended, an_id(number)))
    hub.insert("eli", "notes", "IGNORE", body, kind="gadget")
    hub.sql("UPDATE local_recall.records SET body = '{' WHERE id = %s", mended, role="eli")
    eli.save("A sound note.")
    hub.settle()
    assert dana.texts() == eli.texts() == ["A sound note.", "Its row is damaged."]
    assert len(ask_hub(dana.caller).set_aside) == get_status(dana.caller).hub.set_aside == len(bodies) + 1
    assert all("set aside" in problem and "from eli" in problem for problem in dana.problems())
    assert "IGNORE" not in str(dana.problems())

    hub.sql(
        "UPDATE local_recall.records SET body = NULL WHERE id <> %s AND body NOT LIKE '%%sound%%'", mended, role="eli"
    )
    dana.sync()
    assert dana.problems() == []


def test_a_record_that_is_too_large_to_send_is_set_aside(hub):
    laptop = hub.machine()
    key = laptop.save("Large.").id
    laptop.save("Small.")
    with laptop.context.db.transaction() as db:
        db.execute("UPDATE memories SET details = json_object('log', ?) WHERE id = ?", ("x " * (5 << 20), key))
    laptop.sync()
    assert "Small." in hub.text() and "Large." not in hub.text()
    assert "set aside 1 record that cannot be sent" in laptop.problems()[0]
    laptop.forget(key)
    laptop.sync()
    assert laptop.problems() == []


def test_a_leader_without_the_driver_says_how_to_install_it(hub):
    laptop = hub.machine()
    laptop.restart_leader()
    with patch("indexer.hub.errors.find_spec", return_value=None):
        job_of(laptop.context).step()
    assert "extra `hub`" in get_status(laptop.caller).problems[0].repair
