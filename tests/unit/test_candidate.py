"""What a candidate does about its child, which here is a stand-in for a process."""

import os
import signal
import threading
import time
from types import SimpleNamespace

import pytest

from leader import candidate, members
from leader.backoff import read_backoff
from leader.candidate import Candidate
from leader.child import EXIT_REFUSED
from leader.stamp import holder
from leader.timings import Timings
from tests.support.home import wait_until
from tests.support.posing import Poser

BRIEF = Timings(
    poll=0.005, kill_after=0.02, start_limit=0.02, busy_patience=0.02, wait_for_higher_rank=0.1, backoff_unit=0.0001
)


class FakeChild:
    def __init__(self):
        self.process = SimpleNamespace(pid=os.getpid(), returncode=None, kill=lambda: self.end(-signal.SIGKILL))
        self.ended, self.last_error_line = threading.Event(), ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not self.ended.is_set():
            self.end(0)

    def wrote(self, record):
        return record.nonce == "child"

    def age(self):
        return 0

    def end(self, code, line=""):
        self.process.returncode, self.last_error_line = code, line
        self.ended.set()


@pytest.fixture
def children(monkeypatch):
    """The children that candidates have started. Each is handed to `children.on_start`."""
    children = SimpleNamespace(started=[], on_start=lambda child: None)

    def start(command, folder):
        children.on_start(child := FakeChild())
        children.started.append(child)
        return child

    monkeypatch.setattr(candidate, "LeaderChild", start)
    return children


def test_a_child_that_stays_stalled_is_killed(tmp_path, children):
    leader = Poser(tmp_path, "child")
    children.on_start = lambda child: leader.lead(stuck_seconds=50)
    with Candidate(tmp_path, [], "window", "1.0.0", BRIEF):
        wait_until(lambda: children.started and children.started[0].ended.is_set())
    assert children.started[0].process.returncode == -signal.SIGKILL


def test_a_child_whose_heartbeat_changes_is_kept_whatever_the_clocks_say(tmp_path, children, monkeypatch):
    leader, polls = Poser(tmp_path, "child"), []
    children.on_start = lambda child: leader.lead(silence=5000)

    def beat_and_look(*arguments, **options):
        polls.append(leader.beat(silence=5000))
        return holder(*arguments, **options)

    monkeypatch.setattr(candidate, "holder", beat_and_look)
    with Candidate(tmp_path, [], "window", "1.0.0", BRIEF):
        wait_until(lambda: len(polls) > 5 * BRIEF.polls_in(BRIEF.kill_after))
        assert [child.ended.is_set() for child in children.started] == [False]


def test_a_child_that_never_stamps_is_replaced(tmp_path, children):
    with Candidate(tmp_path, [], "window", "1.0.0", BRIEF):
        wait_until(lambda: len(children.started) > 1)
        assert children.started[0].ended.is_set()


def test_a_refusal_is_passed_on_to_the_command_and_to_other_windows(tmp_path, children):
    children.on_start = lambda child: child.end(EXIT_REFUSED, "the disk is full")
    with Candidate(tmp_path, [], "window", "1.0.0", BRIEF) as standing:
        wait_until(lambda: read_backoff(tmp_path).cause == "the disk is full")
        assert standing.refusal == "the disk is full"


def test_a_command_gives_up_on_leaders_that_keep_crashing(tmp_path, children):
    children.on_start = lambda child: child.end(1, "ZeroDivisionError")
    with Candidate(tmp_path, [], "index", "1.0.0", BRIEF) as standing:
        assert wait_until(lambda: standing.refusal) == "the leader ended with status 1: ZeroDivisionError"
    assert len(children.started) >= 8


def test_a_later_release_gets_the_first_chance_to_lead_but_not_for_ever(tmp_path, children):
    members.join(tmp_path, "window", "2.0.0")
    began, waited = time.monotonic(), []
    children.on_start = lambda child: waited.append(time.monotonic() - began)
    with Candidate(tmp_path, [], "window", "1.0.0", BRIEF):
        assert wait_until(lambda: waited)[0] >= BRIEF.wait_for_higher_rank - BRIEF.poll


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"poll": 0}, "poll must be positive"),
        ({"beat": float("nan")}, "beat must be positive"),
        ({"beat": 3}, "stalled_after.*beat"),
        ({"kill_after": 15}, "hung_after.*kill_after"),
        ({"stall_patience": 18}, "stall_patience.*kill_after"),
        ({"kill_after": 0.1}, "kill_after.*poll"),
        ({"wait_for_higher_rank": 0.1}, "wait_for_higher_rank.*poll"),
        ({"backoff_unit": 20}, "longest_backoff.*backoff_unit"),
    ],
)
def test_timings_that_contradict_each_other_are_refused_by_name(changes, named):
    with pytest.raises(ValueError, match=named):
        Timings(**changes)
