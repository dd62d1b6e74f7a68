"""From an empty database to a working team, with the installed command and the timings that users get."""

import subprocess
import sys

from tests.support.home import Home, wait_until
from tests.support.machines import make_clone, started_server


def test_two_machines_a_teammate_and_a_ci_job(home):
    laptop, box, teammate, job = homes = [Home(home.root / name) for name in ("laptop", "box", "teammate", "job")]
    for machine in homes:
        make_clone(machine.project)
    (diary := laptop.root / "diary").mkdir()
    talk = laptop.transcript().prompt("Which store for the queue?").reply("SQLite suits the queue.").title("Queue")
    laptop.run("add", "I would rather keep bees.", cwd=diary)
    try:
        with started_server() as server:
            server.create_database("recall")
            assert "Created" in laptop.run("hub", "init", server.url("owner", "recall")).stdout
            assert laptop.json("hub", "init", server.url("owner", "recall"))["earlier_format"] == 1
            for role in ("dana", "eli"):
                server.add_role(role)

            shown = laptop.run("hub", "join", server.url("dana", "recall")).stdout
            assert f"{laptop.project}: 0 notes and 2 turns" in shown and f"{diary}: 1 note and 0 turns" in shown
            laptop.run("hub", "share")
            box.run("hub", "join", server.url("dana", "recall"))
            assert box.json("sync")["received"] == 4
            assert box.search("suits")[0]["session_id"] == talk.session_id

            teammate.run("hub", "join", server.url("eli", "recall"))
            teammate.run("hub", "share")
            here, there = laptop.window(), teammate.window()
            key = here.save("Deploys go through staging first.")["id"]
            (found,) = wait_until(lambda: there.search("staging"))
            assert (found["id"], found["author"]) == (key, "dana")
            assert teammate.search("suits", "--project", "all") == teammate.search("bees", "--project", "all") == []

            job.run("hub", "join", server.url("dana", "recall"), "--project", ".")
            job.run("sync")
            assert job.search("staging") and not job.search("bees", "--project", "all")
            job.transcript().prompt("Why did the build fail?").reply("The linker ran out of memory.")
            job.run("sync")
            wait_until(lambda: here.search("linker"))

            box.run("sync")
            box.run("forget", key)
            for machine in (laptop, teammate):
                wait_until(lambda machine=machine: not machine.files_holding("through staging"))
            assert [check for check in box.json("doctor")["problems"] if "hub" in str(check)] == []
            assert laptop.files_holding(server.password) == ["hub-password"]
        assert box.run("sync", check=False).returncode == 1
    finally:
        for machine in homes:
            machine.close()


def test_nothing_of_the_driver_is_loaded_without_a_hub(home):
    program = (
        "import sys, indexer.engine, recall.server.registry, recall.cli.commands.doctor, recall.cli.commands.forget;"
        "sys.exit(any(name.startswith(('psycopg', 'indexer.hub.server')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], env=home.env, check=False).returncode == 0
