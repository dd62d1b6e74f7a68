"""The hub with real leaders and commands: what they say, what they hold, and what a kill loses."""

import re
import signal

import pytest

from tests.support.home import wait_until
from tests.support.viewer import Viewer


def joined(hub, role="dana", port=None):
    (home := hub.home()).run("hub", "join", hub.url(role, port))
    return home


def test_open_windows_keep_in_step_on_one_connection_each(hub):
    laptop, box = joined(hub), joined(hub)
    here, there = laptop.window(), box.window()
    key = here.save("Deploys go through staging.")["id"]
    wait_until(lambda: there.search("staging"))
    assert there.save("Port 5432.", topic="db", expected_version=0)["version"] == 1
    there.call("memory_forget", id=key)
    wait_until(lambda: not laptop.files_holding("through staging"))
    connections = "SELECT state FROM pg_stat_activity WHERE usename = 'dana' AND datname = current_database()"
    wait_until(lambda: hub.sql(connections) == [("idle",), ("idle",)])
    laptop.run("hub", "leave")
    wait_until(lambda: len(hub.sql(connections)) == 1)
    assert laptop.files_holding(hub.server.password) == [] and laptop.json("status")["hub"] is None


@pytest.mark.parametrize(
    ("target", "is_sender"),
    [
        ("indexer.hub.server.tables:write", True),
        ("logs.db.hub.outbox:acknowledge", True),
        ("indexer.hub.incoming:store_rows", False),
    ],
)
def test_a_leader_that_is_killed_loses_and_doubles_nothing(hub, target, is_sender):
    sender, receiver = hub.machine(), hub.machine()
    for number in range(3):
        sender.save(f"Addition {number}.", topic="db")
    victim = sender if is_sender else receiver
    if not is_sender:
        sender.sync()
    victim.close()
    victim.home.run("sync", env=victim.home.fault(target, when="after"))
    assert victim.home.faults_fired() == 1
    victim.restart_leader()
    hub.settle()
    assert [note.version for note in receiver.memories()] == [1, 2, 3] and receiver.texts() == sender.texts()
    assert hub.sql("SELECT count(*) FROM local_recall.records") == [(3,)]


def test_status_and_the_viewer_show_the_lag_and_the_cause_and_the_daemon_recovers(hub, relay):
    home = joined(hub, port=relay.port)
    relay.is_down = True
    home.run("add", "Saved while it was down.")
    failed = home.run("sync", check=False)
    assert failed.returncode == 1 and "cannot reach the hub" in failed.stderr
    shown = home.run("status").stdout
    assert "1 to send, waiting since" in shown and "cannot reach the hub" in shown
    assert re.findall(r"FAIL +(\w+)", home.run("doctor", check=False).stdout) == ["hub"]
    page = Viewer(home.start("ui", "--no-open", "--port", 0)).get("/health").text
    assert "Failing" in page and "1 to send" in page and "cannot reach the hub" in page

    daemon = home.start("daemon")
    home.await_leader()
    relay.is_down = False
    wait_until(lambda: "while it was down" in hub.text())
    wait_until(lambda: home.json("status")["problems"] == [])
    daemon.send_signal(signal.SIGTERM)
    daemon.wait(20)

    home.run("backup", backup := home.root / "backup.db")
    home.run("export", exported := home.root / "exported", "--format", "jsonl")
    outputs = [
        failed.stderr,
        shown,
        page,
        *(home.run(*command).stdout for command in (["log"], ["hub", "status", "--json"])),
    ]
    outputs += [path.read_bytes().decode("latin-1") for path in (backup, *exported.iterdir())]
    assert not any(hub.server.password in output for output in outputs)
    assert home.files_holding(hub.server.password) == ["hub-password"]


def test_a_hub_that_can_be_read_and_not_written_is_reported_by_hub_status(hub):
    home = joined(hub)
    hub.sql(f"ALTER DATABASE {hub.database} SET default_transaction_read_only = on")
    home.run("add", "A note.")
    assert "is read-only" in home.run("sync", check=False).stderr
    report = home.json("hub", "status")
    (problem,) = report["problems"]
    assert report["reachable"] and "is read-only" in problem["problem"] and "primary" in problem["repair"]


def test_each_mistake_gets_a_message_that_names_the_repair(hub, relay):
    home, server, url = hub.home(), hub.server, hub.url("dana")
    server.add_role("outsider", is_member=False)
    wrong = "wr0ng-p4ssword"

    def refusal(*arguments):
        done = home.run(*arguments, check=False)
        assert done.returncode and "Traceback" not in done.stderr and len(done.stderr.splitlines()) == 1
        assert server.password not in done.stderr and "wr0ng" not in done.stderr and "p4ssword" not in done.stderr
        return done.stderr

    for given, repair in (
        (f"mysql://dana:{wrong}@127.0.0.1/recall", "postgresql://USER@HOST"),
        (url.replace(server.password, "wr0ng@p4ssword"), "%40"),
        (url.replace(server.password, "wr0ng/p4ssword"), "%2F"),
        (url.replace(server.password, wrong), "with the right password in the URL"),
        (url.replace(f":{server.password}", ""), "put the right password in ~/.pgpass"),
        (server.url("dana", "missing"), "create the database"),
        (server.url("dana", "postgres"), "local-recall hub init"),
        (server.url("outsider", hub.database), "GRANT local_recall_member TO outsider"),
    ):
        assert repair in refusal("hub", "join", given)
    relay.is_down = True
    for command in ("init", "join"):
        assert refusal("hub", command, hub.url("dana", relay.port)).endswith("the URL's host and port\n")
    assert "owns the database" in refusal("hub", "init", server.url("dana", "postgres"))
    assert "hub join" in refusal("sync") and not home.store.exists()

    home.run("hub", "join", url)
    hub.sql("UPDATE local_recall.format SET version = 2")
    assert "upgrade local-recall" in refusal("sync")
    assert "upgrade local-recall" in refusal("hub", "init", hub.url("owner"))


def test_a_password_can_come_from_pgpass_and_a_dry_run_joins_nothing(hub):
    home, url = hub.home(), hub.url("dana").replace(f":{hub.server.password}", "")
    (passwords := home.root / "passwords").write_text(f"127.0.0.1:*:*:dana:{hub.server.password}\n", encoding="ascii")
    passwords.chmod(0o600)
    home.run("add", "A note.")
    shown = home.run("hub", "join", url, "--dry-run", env={"PGPASSFILE": str(passwords)}).stdout
    assert "1 note and 0 turns" in shown and home.json("hub", "status")["joined"] is False
    home.run("hub", "join", url, env={"PGPASSFILE": str(passwords)})
    # The leader that sends it need not have the variable.
    assert home.json("sync")["problems"] == [] and "A note." in hub.text()
    assert home.files_holding(hub.server.password) == []
