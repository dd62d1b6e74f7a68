"""No write to a topic is lost, and one machine at a time consolidates."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer.consolidation import merging
from indexer.consolidation.requests import Consolidate
from indexer.hub import locking
from indexer.hub.jobs import job_of
from logs.errors import Conflict

DUPLICATE = "The staging database is restored from production every night at two."


def test_the_version_is_checked_at_the_hub_though_this_machine_has_not_synced(hub):
    laptop, box = hub.machine(), hub.machine()
    assert laptop.save("Port 5432.", topic="db", expected_version=0).warnings == []
    with pytest.raises(Conflict, match=r"(?s)version 1.*Port 5432"):
        box.save("Port 1.", topic="db", expected_version=0)
    assert box.save("Port 6432.", topic="db", expected_version=1).version == 2
    with pytest.raises(Conflict, match="Port 6432"):
        laptop.save("Port 2.", topic="db", expected_version=1)
    assert laptop.texts() == box.texts() == ["Port 6432."]


def test_a_counter_that_machines_and_teammates_raise_together_loses_no_step(hub):
    machines = [hub.machine(role, share=True) for role in ("dana", "dana", "eli")]
    machines[0].save("0", topic="count", expected_version=0)
    hub.settle()

    def raise_four_times(machine):
        machine.home.configure("wait_seconds = 300")
        done = 0
        while done < 4:
            (current,) = machine.memories("WHERE state = 'current'")
            try:
                saved = machine.save(str(int(current.content) + 1), topic="count", expected_version=current.version)
            except Conflict:
                continue
            assert saved.warnings == []
            done += 1

    with ThreadPoolExecutor() as pool:
        list(pool.map(raise_four_times, machines))
    hub.settle()
    for machine in machines:
        (current,) = machine.memories("WHERE state = 'current'")
        assert (current.content, current.version, machine.problems()) == ("12", 13, [])


def test_offline_writes_are_all_kept_and_shown_as_a_conflict_until_it_is_settled(hub):
    laptop, box = hub.machine(), hub.machine()
    laptop.save("Port 5432.", topic="db")
    hub.settle()
    lost = laptop.save_offline("Port 6000.", topic="db", expected_version=1).id
    won = box.save_offline("Port 7000.", topic="db", expected_version=1).id
    hub.settle()
    for machine in (laptop, box):
        shown = machine.get(won)
        assert (shown["content"], shown["version"]) == ("Port 7000.", 3)
        assert [(rival["id"], rival["content"]) for rival in shown["conflicts"]] == [(lost, "Port 6000.")]
        assert machine.search("port")[0]["conflicts"] == [lost]
        assert [problem for problem in machine.problems() if "conflict" in problem and won in problem]

    laptop.save("It listens on loopback.", topic="db")
    hub.settle()
    assert box.search("port")[0]["conflicts"] == [lost]
    box.save("Port 6000, on loopback.", topic="db", expected_version=4)
    hub.settle()
    for machine in (laptop, box):
        assert "conflicts" not in machine.search("port")[0] and machine.problems() == []


def test_offline_additions_add_up(hub):
    laptop, box = hub.machine(), hub.machine()
    first = laptop.save("Port 5432.", topic="db").id
    box.save("Backups at two.", topic="db")
    hub.settle()
    (hit,) = laptop.search("port backups")
    assert "Port 5432." in hit["content"] and "Backups at two." in hit["content"] and hit["conflicts"] == [first]
    box.save("Vacuum weekly.", topic="db")
    hub.settle()
    assert "conflicts" not in laptop.search("port")[0]


def test_only_the_machine_with_the_lock_consolidates(hub):
    dana, eli = hub.machine(share=True), hub.machine("eli", share=True)
    dana.save(DUPLICATE)
    eli.save(f"Note that {DUPLICATE.lower()}")
    hub.settle()
    with locking.elected(dana.context, job_of(dana.context).client, dana.caller.project, 30):
        assert hub.sql("SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database "
                       "WHERE locktype = 'advisory' AND datname = current_database()") == [(1,)]  # fmt: skip
        assert merging.consolidate(eli.context, None) == []
    # Each has a third copy that the other has not seen, so they would otherwise make different merges.
    for machine in (dana, eli):
        machine.save(DUPLICATE)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda machine: machine.ask(Consolidate(None)), (dana, eli)))
    hub.settle()
    assert dana.texts() == eli.texts() and len(dana.texts()) == 1
