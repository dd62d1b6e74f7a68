"""Measures the hub, on a throwaway PostgreSQL: python -m bench.hub CORPUS

Twenty stores each record a project of their own, with text from the corpus, and have one project in common.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import msgspec
import psutil

from bench.harness import heading, median_ms, row, seconds, throwaway_home
from indexer.hub.client import POLL_SECONDS
from indexer.hub.requests import SyncWithHub
from indexer.hub.server import address, tables
from indexer.hub.server.connection import connect
from logs.db import memory_log, session_log
from logs.db.connection import Writer, snapshot
from logs.inbox import queue
from logs.memory import derived_id
from logs.store import Store
from recall.service.caller import Caller
from recall.service.leader_client import await_result
from recall.service.notes import Author, NoteArguments, submit_note
from tests.support.home import wait_until
from tests.support.machines import Hub, make_clone
from tools.postgres import Postgres

PEOPLE, PROJECTS_EACH, TEAM_SIZE = 1000, 20, 20
POLLS = 500
SIZE = "SELECT count(*), pg_total_relation_size('local_recall.records') FROM local_recall.records"
COPY_OUT = "COPY (SELECT id, body FROM local_recall.records) TO STDOUT"


def turns_of(corpus):
    with throwaway_home(corpus) as home:
        home.run("index")
        with snapshot(Store(home.store)) as db:
            return list(memory_log.stored(db, "WHERE kind != 'note' ORDER BY seq"))


def fill(home, project, turns, count):
    """Stores `count` of the turns under new ids, as a backfill would have."""
    (store := Store(home.store)).create()
    writer = Writer(store, "index", lambda: True)
    with writer.transaction() as db:
        for number, turn in enumerate(islice(cycle(turns), count)):
            session_id = derived_id(project, turn.session_id, number // len(turns))
            copy = msgspec.structs.replace(turn, id=derived_id(project, number), session_id=session_id, project=project)
            memory_log.append(db, copy)
            session_log.add_turn(db, copy, number)
            session_log.extend(db, copy, copy, project)
    writer.empty_wal()


def timed_sync(home, server):
    """Returns the seconds, the CPU seconds here and on the server, and the peak MB of one process and of all."""
    server_before, began, process = cpu_of_server(server), time.perf_counter(), home.start("sync")
    cpu, largest, total = {}, 0, 0
    while process.poll() is None:
        sizes = []
        for each in home.processes():
            with suppress(psutil.Error):
                sizes.append((each.memory_full_info().pss, each.memory_info().rss))
                cpu[each.pid] = sum(each.cpu_times()[:2])
        largest, total = max([largest, *(rss for _, rss in sizes)]), max(total, sum(pss for pss, _ in sizes))
        time.sleep(0.25)
    assert process.returncode == 0
    took = time.perf_counter() - began
    return took, sum(cpu.values()), cpu_of_server(server) - server_before, largest / 1e6, total / 1e6


def cpu_of_server(server):
    """Returns the CPU seconds that the server's processes have used, those that have ended included."""
    parent = psutil.Process(server.process.pid)
    spent = sum(parent.cpu_times()[:4])
    for child in parent.children():
        with suppress(psutil.NoSuchProcess):
            spent += sum(child.cpu_times()[:2])
    return spent


def report_first_sync(label, records, measured, copy_seconds):
    took, cpu, server_cpu, largest, total = measured
    rate = (
        f"{records / took:,.0f} records/s ({took:.0f} s, with {cpu:.0f} s of CPU and {server_cpu:.0f} s on the server)"
    )
    row(
        label,
        f"{rate}; {total:.0f} MB in all, {largest:.0f} MB RSS at most",
        f"`COPY`: {records / copy_seconds:,.0f}/s",
    )


def bare_copy(hub):
    """Returns the seconds that `COPY` takes to read every record, and to write them to a table without an index."""
    with hub.connect() as connection, tempfile.TemporaryFile() as file:

        def read():
            with connection.cursor().copy(COPY_OUT) as copy:
                file.writelines(copy)

        def write():
            with connection.cursor().copy("COPY bare FROM STDIN") as copy:
                while data := file.read(1 << 20):
                    copy.write(data)

        reading = seconds(read)
        file.seek(0)
        connection.execute("CREATE TABLE bare (id text, body text)")
        writing = seconds(write)
        connection.execute("DROP TABLE bare")
    return reading, writing


def backends(hub):
    query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'local-recall' AND datname = current_database()"
    return [psutil.Process(pid) for (pid,) in hub.sql(query)]


@contextmanager
def cpu_of(processes, spent):
    """Appends the CPU seconds that these processes use within the block."""
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    yield
    spent.append(sum(sum(process.cpu_times()[:2]) for process in processes) - before)


def measure_live(hub, homes, saves):
    """Measures stores that all have a leader: what they cost when idle, and how soon a save is found on another."""
    for home in homes:
        home.start("daemon")
    leaders = [psutil.Process(home.await_leader(seconds=300).pid) for home in homes]
    writer, *readers = (home.window() for home in (homes[0], homes[1], homes[-1]))
    for home in homes:
        home.run("sync")
    for reader in readers:
        reader.search("warm up")
    connected, server_cpu, leader_cpu, idle = backends(hub), [], [], 3 * POLL_SECONDS
    with cpu_of(connected, server_cpu), cpu_of(leaders, leader_cpu):
        time.sleep(idle)
    private = statistics.mean(process.memory_full_info().uss for process in connected) / 1e6
    row(f"Connections of {len(homes)} idle stores", f"{len(backends(hub))}, each with {private:.1f} MB on the server")
    share = 100 / idle / len(homes)
    row(
        "CPU of an idle store",
        f"{leader_cpu[0] * share:.2f}% in its leader, {server_cpu[0] * share:.3f}% on the server",
    )

    def until_found(reader, word):
        wait_until(lambda: any(word in hit["content"] for hit in reader.search(word)), 120)

    delays = []
    with cpu_of(connected, server_cpu):
        for number in range(saves):
            word, began = f"marker{number}x", time.perf_counter()
            writer.save(f"The release is called {word}.")
            until_found(readers[number % 2], word)
            delays.append(time.perf_counter() - began)
    row(
        f"A save is found on another machine, with {len(homes)} fetching it",
        f"{statistics.median(delays):.2f} s, worst of {saves} {max(delays):.2f} s",
    )
    row(
        "The server's CPU for one save",
        f"{1000 * server_cpu[1] / saves / len(homes):.1f} ms for each of those machines",
    )
    small, large = (median_ms(lambda _, home=home: save_and_sync(home), range(7)) for home in (homes[1], homes[-1]))
    sizes = [home.json("status")["memories"]["total"] for home in (homes[-1], homes[1])]
    row(f"`sync` of one note, {sizes[0]:,} memories", f"{large:.0f} ms", f"{sizes[1]:,} memories: {small:.0f} ms")
    for home in homes:
        home.close()


def save_and_sync(home):
    """Times what `sync` asks of the leader, without the start of an interpreter."""
    store = Store(home.store)
    submit_note(Caller(store, str(home.project)), NoteArguments("", f"Saved at {time.time()}."), Author("bench"))
    assert await_result(store, queue.submit(store, SyncWithHub(seconds=120)), 120) == {}


def measure_poll(hub):
    """Measures one poll, before and after the hub gets the streams of `PEOPLE` people."""

    def cost_of_poll():
        given = address.parse(hub.url("dana"))
        with connect(given.public, given.secrets, 60) as connection:
            with cpu_of([psutil.Process(connection.info.backend_pid)], spent := []):
                for _ in range(POLLS):
                    tables.greet(connection)
                    tables.streams(connection)
            return f"{1000 * spent[0] / POLLS:.1f} ms"

    alone = cost_of_poll()
    hub.sql(
        "INSERT INTO local_recall.streams (author, project, part, sharing) "
        "SELECT 'person' || p, (p / %s) || ' ' || n, part, (part = 'notes')::int FROM generate_series(1, %s) p, "
        "generate_series(1, %s) n, unnest(ARRAY['notes', 'conversation', 'private']) part",
        *(TEAM_SIZE, PEOPLE, PROJECTS_EACH),
    )
    # The one who polls is in a team, and shares every project with it.
    hub.sql(
        "INSERT INTO local_recall.streams (project, part) SELECT '1 ' || n, 'notes' FROM generate_series(1, %s) n",
        PROJECTS_EACH,
        role="dana",
    )
    hub.sql("UPDATE local_recall.streams SET sharing = 1 WHERE author = 'dana' AND project LIKE '1 %'; ANALYZE")
    label = f"The server's CPU for a poll: {PEOPLE:,} people, in teams of {TEAM_SIZE} with {PROJECTS_EACH} projects"
    row(label, cost_of_poll(), f"one person: {alone}")


def main(corpus, stores, memories, saves):
    turns = turns_of(corpus)
    with Postgres() as server, tempfile.TemporaryDirectory(prefix="recall-bench-") as folder:
        hub, empty = Hub(server, Path(folder).resolve()), Hub(server, Path(folder).resolve())
        try:
            homes = [hub.home() for _ in range(stores + 1)]
            for number, home in enumerate(homes[:-1]):
                own = make_clone(home.root / "own", f"git@git.example.com:acme/project-{number}.git")
                fill(home, str(own), turns, memories // stores)
                home.run("hub", "join", hub.url("dana"), "--project", own, "--project", home.project)
                home.run("sync")
            ((records, size),) = hub.sql(SIZE)
            reading, writing = bare_copy(hub)
            (whole := homes[-1]).run("hub", "join", hub.url("dana"))
            measured = timed_sync(whole, server)
            report_first_sync(f"First sync of an empty store, {records:,} records", records, measured, reading)
            assert whole.json("status")["memories"]["total"] == memories // stores * stores
            text = whole.rows("SELECT avg(length(CAST(content AS BLOB))) FROM memories")[0][0]
            row("A record at the hub, with its indexes", f"{size / records:,.0f} bytes", f"its text: {text:,.0f} bytes")
            measure_live(hub, homes[1:], saves)
            measure_poll(hub)
            whole.run("hub", "join", empty.url("dana"))
            measured = timed_sync(whole, server)
            ((records, _),) = empty.sql(SIZE)
            report_first_sync(f"First sync to an empty hub, {records:,} records", records, measured, writing)
        finally:
            hub.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=lambda path: Path(path).resolve())
    parser.add_argument("--stores", type=int, default=20)
    parser.add_argument("--memories", type=int, default=200_000)
    parser.add_argument("--saves", type=int, default=30)
    heading()
    main(**vars(parser.parse_args()))
