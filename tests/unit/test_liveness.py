"""Who counts as alive: the lock decides, and PIDs, start times and clocks do not."""

import os
import time

import psutil
import pytest

from leader import lock, members
from leader.probe import is_locked
from leader.records import ProcessId, write_record
from leader.stamp import LOCK_FILE, holder
from leader.timings import Timings
from logs.inbox import queue
from logs.inbox.requests import Opened
from logs.store import Store
from recall.service.problems import leader_problems
from tests.support.posing import Poser

ELSEWHERE = ProcessId(pid=1, started=12345, since_boot=-1)


@pytest.mark.parametrize(("silence", "stuck_seconds"), [(50, 0), (0, 50)])
def test_a_stall_is_judged_by_the_timings_given(tmp_path, silence, stuck_seconds):
    leader = Poser(tmp_path).lead(silence=silence, stuck_seconds=stuck_seconds)
    assert holder(tmp_path).state == "stalled"
    assert holder(tmp_path, Timings(stalled_after=100, hung_after=200, stall_patience=200)).state == "idle"
    leader.lock.release()
    assert holder(tmp_path) is None, "its process still runs, but that does not make it the leader"


def test_start_times_that_shift_as_on_macos_change_nothing(tmp_path, monkeypatch):
    leader = Poser(tmp_path).lead()
    members.join(tmp_path, "daemon", "1.0.0")
    true_time = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: true_time(process) + 1)
    members.prune(tmp_path)
    assert holder(tmp_path).state == "idle" and leader.lock.is_held()
    assert [member.pid for member in members.outranking(tmp_path, "window", "1.0.0")] == [os.getpid()]


def test_the_repair_never_tells_the_user_to_signal_a_pid_from_elsewhere(tmp_path):
    leader = Poser(tmp_path, process=ELSEWHERE).lead(silence=50)
    (problem,) = leader_problems(Store(tmp_path), holder(tmp_path))
    assert "container" in problem.repair and "kill" not in problem.repair and leader.lock.is_held()


def test_a_dead_leaders_stamp_does_not_pass_for_its_successors(tmp_path):
    Poser(tmp_path, "first").lead().lock.release()
    successor = Poser(tmp_path, "second")
    assert successor.lock.try_acquire()
    successor.beat()
    assert holder(tmp_path) is None


def test_a_process_suspended_in_a_probe_is_no_leader_and_blocks_none(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr(lock, "_PROBE_PATIENCE_SECONDS", 0.02)
    with open(tmp_path / LOCK_FILE, "w") as probing:
        fcntl.flock(probing, fcntl.LOCK_SH)
        assert not is_locked(tmp_path / LOCK_FILE)
        leader = Poser(tmp_path).lead()
        assert not lock.KernelLock(tmp_path / LOCK_FILE).try_acquire()
        assert leader.lock.is_held()


@pytest.mark.parametrize("clock_step", [-3600, 3600])
def test_each_member_gets_one_handover_whatever_the_clock_did(tmp_path, monkeypatch, clock_step):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() + clock_step)
        members.join(tmp_path, "daemon", "1.0.0")
    assert members.claim_handover(tmp_path, "daemon", "1.0.0") is None
    assert members.claim_handover(tmp_path, "window", "1.0.0").pid == os.getpid()
    assert members.claim_handover(tmp_path, "window", "1.0.0") is None


def test_members_of_an_earlier_release_are_listed_while_they_run(tmp_path):
    (tmp_path / "members").mkdir()
    for who in (ProcessId.of(os.getpid()), ELSEWHERE):
        record = {"pid": who.pid, "started": who.started, "since_boot": who.since_boot, "joined": 0}
        write_record(
            tmp_path / "members" / str(who.pid), record | {"mode": "window", "version": "0.1.0", "project": ""}
        )
    members.prune(tmp_path)
    assert [str(member.pid) for member in members.alive(tmp_path)] == os.listdir(tmp_path / "members") != []


def test_a_request_follows_those_that_wait_though_the_clock_was_set_back(home):
    (store := Store(home.store)).create()
    (store.inbox / (first := f"{time.time_ns() + 3600 * 10**9:020d}-earlier.json")).write_text("{}")
    second = queue.submit(store, Opened({}))
    assert [name == first or second in name for name in queue.waiting(store)] == [True, True]
    assert queue.waiting(store)[0] == first
