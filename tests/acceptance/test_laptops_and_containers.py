"""Sleep, a clock that is set, and windows that cannot see each other's processes."""

import shlex
import signal
import struct
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.home import COMMAND, wait_until
from tests.support.programs import require
from tests.support.timings import IMPATIENT, QUICK

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses LD_PRELOAD and namespaces")

HOUR = 3600
UNSHARE = "unshare --map-root-user --pid --fork --kill-child --mount-proc --time --monotonic 100000"


@pytest.fixture
def set_clock(home):
    """A function that shifts the wall clock of every process that the test starts by some seconds."""
    library, shift = home.root / "clock.so", home.root / "clock"
    source = Path(__file__).parents[1] / "support" / "shifted_clock.c"
    subprocess.run([require("gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    home.env |= {"LD_PRELOAD": str(library), "TEST_CLOCK_FILE": str(shift)}
    shift.write_bytes(bytes(8))

    def set_clock(seconds):
        with shift.open("r+b") as file:
            file.write(struct.pack("q", seconds))

    return set_clock


@pytest.fixture
def container(home):
    """A function that calls one of `home`'s, which then runs the command with PIDs and a monotonic clock of its own."""
    if subprocess.run(f"{UNSHARE} true", shell=True, capture_output=True, check=False).returncode:
        pytest.skip("this system does not let the user make namespaces")
    script = home.root / "in a container"
    script.write_text(f'#!/bin/sh\nexec {UNSHARE} {shlex.quote(COMMAND)} "$@"\n')
    script.chmod(0o700)

    def inside(function, *arguments):
        home.command = str(script)
        try:
            return function(*arguments)
        finally:
            home.command = COMMAND

    return inside


def test_periodic_work_goes_on_after_a_long_sleep_and_after_the_clock_is_set_back(home, set_clock):
    home.timings = QUICK
    window = home.window()
    leader = home.await_leader()
    process = psutil.Process(leader.pid)
    note = window.save("a secret", wait=True)["id"]
    cpu_before = sum(process.cpu_times()[:2])
    set_clock(365 * 24 * HOUR)
    home.run("forget", note, "--yes")
    assert home.files_holding("a secret") == []
    assert sum(process.cpu_times()[:2]) - cpu_before < 10, "it went through the runs that it had missed"
    wait_until(lambda: home.leader_state() == "idle")
    set_clock(-HOUR)
    home.run("status")
    # No event announces a client's first folder: only the interval of a lane finds it.
    home.transcript().prompt("said an hour earlier")
    wait_until(lambda: home.contents() == ["said an hour earlier"])
    assert home.leader() == leader
    daemon = home.start("daemon")
    assert home.await_leader(other_than=leader).pid == daemon.pid


def test_a_container_works_with_the_leader_outside_and_takes_over_from_it(home, container):
    home.timings = QUICK
    outside = home.window()
    first = home.await_leader()
    inside = container(home.window)
    note = inside.save("saved in a container", wait=True)["id"]
    wait_until(lambda: inside.call("recall_status")["leader"]["state"] == "idle")
    assert len(inside.call("recall_status")["windows"]) == len(home.json("status")["windows"]) == 2
    container(home.run, "forget", note, "--yes")
    assert home.files_holding("saved in a container") == []
    assert home.rows("SELECT epoch FROM leaders") == [(first.epoch,)] and not (home.store / "handovers").exists()
    assert psutil.Process(inside.pid).children(recursive=True)[1:] == [], "it started a leader of its own"
    outside.process.kill()
    assert home.await_leader(other_than=first).host_pid == 1
    assert home.window().save("saved outside", wait=True)["message"] == "Committed."
    assert home.leader_state() != "stalled" and home.leader().epoch == first.epoch + 1


def test_a_stuck_leader_in_a_container_is_reported_outside_and_replaced(home, container):
    home.timings = IMPATIENT
    inside = container(home.window)
    stuck = home.await_leader()
    psutil.Process(inside.pid).children(recursive=True)[1].send_signal(signal.SIGSTOP)
    wait_until(lambda: home.leader_state() == "stalled")
    home.await_leader(other_than=stuck)
