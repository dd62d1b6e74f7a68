"""A damaged index or database, a full or busy disk, and the commands for them: `doctor` and `backup`."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.home import Home, wait_until
from tests.support.window import ToolFailed


def doctor(home):
    return home.json("doctor", check=False)["problems"]


def repair(home, command):
    env = home.env | {"PATH": f"{sys.exec_prefix}/bin:{home.env['PATH']}"}
    subprocess.run(command, shell=True, env=env, check=True, capture_output=True)


class SmallDisk:
    def __init__(self, folder):
        self._ballast = folder / "ballast"

    def leave_free(self, size):
        self._ballast.unlink(missing_ok=True)
        with self._ballast.open("wb", buffering=0) as file, suppress(OSError):
            while (excess := shutil.disk_usage(self._ballast).free - size) > 0:
                file.write(bytes(min(excess, 1 << 20)))


@pytest.fixture
def small_disk(home):
    """The store is on a file system of 48 MB."""
    (disk := home.root / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", disk], check=False).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    home.store = disk / "store"
    home.env["LOCAL_RECALL_HOME"] = str(home.store)
    yield SmallDisk(disk)
    home.close()
    subprocess.run(["umount", "--lazy", disk], check=True)


def spoil(home, how):
    if how == "deleted":
        shutil.rmtree(home.store / "index")
    for path in (home.store / "index").rglob("*.*"):
        path.write_bytes(b"" if how == "emptied" else b"\x80" * path.stat().st_size)


@pytest.mark.parametrize("how", ["deleted", "emptied", "overwritten"])
def test_search_goes_on_while_a_spoilt_index_is_rebuilt_without_the_transcripts(home, how):
    transcript = home.transcript().prompt("the gearbox whines")
    home.run("index")
    transcript.path.unlink()
    window = home.window()
    assert window.search("gearbox")
    before = home.rows("SELECT name FROM index_parts")
    spoil(home, how)
    assert window.search("gearbox")
    wait_until(lambda: home.rows("SELECT name FROM index_parts") != before)
    assert window.search("gearbox") and doctor(home) == []


def test_doctor_prints_a_command_that_repairs_the_index(home):
    home.transcript().prompt("the gearbox whines")
    home.run("index")
    spoil(home, "overwritten")
    (finding,) = doctor(home)
    assert finding["check"] == "index" and home.run("doctor", check=False).returncode == 1
    repair(home, finding["repair"])
    assert doctor(home) == []


def test_a_damaged_database_is_kept_and_saves_wait_for_its_repair(home):
    home.transcript().prompt("the gearbox whines")
    home.run("index")
    (database := home.store / "recall.db").write_bytes(damaged := b"no database" * 1000)
    failed = home.run("index", check=False)
    assert failed.returncode == 1 and "damaged" in failed.stderr and failed.stderr.count("\n") == 1
    assert "damaged" in home.json("status")["problems"][0]["problem"]
    home.run("add", "saved meanwhile")
    assert database.read_bytes() == damaged
    repair(home, next(found["repair"] for found in doctor(home) if found["check"] == "database"))
    assert sorted(home.contents()) == ["saved meanwhile", "the gearbox whines"]
    assert [path.read_bytes() for path in home.store.glob("damaged.*/recall.db")] == [damaged]


def test_a_busy_database_is_not_taken_for_a_damaged_one(home):
    window = home.window()
    window.save("first", wait=True)
    with closing(sqlite3.connect(home.store / "recall.db", timeout=20, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        saved = window.save("second")["id"]
        problems = wait_until(lambda: window.call("recall_status")["problems"])
        assert "damaged" not in str(problems)
        assert window.search("second")[0]["id"] == saved
    wait_until(lambda: home.contents() == ["first", "second"], 60)
    wait_until(lambda: window.call("recall_status")["problems"] == [])


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's file size limit")
def test_a_full_disk_gives_an_error_and_no_false_acknowledgement_then_recovers(home):
    window = home.window()
    window.save("first", wait=True)
    for process in (processes := home.processes()):
        process.rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))
    with pytest.raises(ToolFailed, match="nothing was saved"):
        window.save("too big " * 1000)
    window.save("small enough")
    home.transcript().prompt("said meanwhile")
    wait_until(lambda: "recall.db" in str(window.call("recall_status")["problems"]))
    assert not list((home.store / "inbox").glob(".*"))
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    wait_until(lambda: sorted(home.contents()) == ["first", "said meanwhile", "small enough"])
    wait_until(lambda: window.call("recall_status")["problems"] == [])


def test_a_store_that_cannot_be_written_says_so(home):
    home.run("add", "first", "--wait")
    failed = home.run("add", "second", check=False, env=home.fault("logs.durable:write_durably", "full"))
    assert failed.returncode == 1 and "nothing was saved" in failed.stderr and "No space left" in failed.stderr
    assert failed.stdout == ""


def test_garbage_in_the_inbox_is_set_aside_and_holds_nothing_up(home):
    home.run("index")
    (home.store / "inbox" / "0.json").write_text("{half a req")
    home.run("add", "behind the garbage", "--wait")
    assert home.contents() == ["behind the garbage"]
    assert (home.store / "rejected" / "0.json").read_text() == "{half a req"
    assert "could not be applied" in home.json("status")["problems"][0]["problem"]


def test_a_request_that_trips_the_leader_is_kept_and_its_sender_told(home):
    fault = home.fault("logs.db.memory_log:append", "raise", "after", times=2)
    failed = home.run("add", "a fact", "--wait", check=False, env=fault)
    assert failed.returncode and "rejected" in failed.stderr
    assert home.contents() == [] and len(home.files_holding("a fact")) == 1


def test_requests_that_keep_ending_leaders_are_stored_plainly_and_hold_nothing_up(home):
    fault = home.fault("indexer.notes.commit:_make_next_version", "abort", times=99)
    window = home.window(env=fault)
    key = window.save("a fact", topic="deadly")["id"]
    window.save("a retry", topic="deadly")
    window.save("behind it")
    wait_until(lambda: home.contents() == ["a fact", "a retry", "behind it"], 120)
    assert home.faults_fired() == 6
    assert any(key in found["problem"] and "died" in found["problem"] for found in home.json("status")["problems"])


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="mounts a small tmpfs")
def test_on_a_small_disk_erasing_needs_little_room_and_a_full_one_loses_nothing(home, small_disk):
    transcript = home.transcript().prompt("the zanzibar account")
    for turn in range(5000):
        transcript.reply(f"turn {turn} " + "padding " * 200)
    window = home.window()
    home.run("index")
    key = window.save("a quokka secret", wait=True)["id"]
    home.run("index")
    assert (home.store / "recall.db").stat().st_size > 8 << 20
    small_disk.leave_free(3 << 20)
    assert home.json("forget", key)["erased"] and home.files_holding("quokka") == []

    small_disk.leave_free(0)
    acknowledged = []
    with pytest.raises(ToolFailed, match=r"nothing was saved.*No space left"):
        for number in range(1000):
            acknowledged.append(window.save(f"note {number} " + "filler " * 1000)["id"])
    home.transcript().prompt("said meanwhile")
    assert window.search("zanzibar")

    small_disk.leave_free(3 << 20)
    wait_until(lambda: "said meanwhile" in home.contents())
    assert home.json("forget", "--session", transcript.session_id, "--yes")["erased"]
    assert home.files_holding("zanzibar") == [] and home.files_holding("padding") == []
    assert [key for (key,) in home.rows("SELECT id FROM memories WHERE kind = 'note' ORDER BY seq")] == acknowledged
    wait_until(lambda: window.call("recall_status")["problems"] == [])


@pytest.mark.parametrize("is_led", [True, False])
def test_a_backup_holds_every_acknowledged_write_and_restores(home, is_led):
    home.transcript().prompt("the gearbox whines")
    home.run("index")
    if is_led:
        home.window()
    home.run("add", "gearbox oil is 75W")
    home.run("backup", copy := home.root / "copy.db")
    assert copy.stat().st_mode & 0o077 == 0
    assert "exists" in home.run("backup", copy, check=False).stderr
    other = Home(home.root / "other")
    other.store.mkdir()
    shutil.copy(copy, other.store / "recall.db")
    other.run("index")
    assert len(other.search("gearbox", "--project", "all")) == 2
    assert doctor(other) == []
