"""The rules of the election that need no second process."""

import sys
import threading
import time

import pytest

from leader.backoff import Backoff
from leader.timings import Timings
from leader.watchdog import Watchdog
from logs.db.connection import Writer, set_meta
from logs.errors import Fenced
from logs.store import Store


def test_a_later_epoch_fences_an_earlier_writer(home):
    store = Store(home.store)
    store.create()
    earlier, later = (Writer(store, "daemon", lambda: True) for _ in range(2))
    with pytest.raises(Fenced), earlier.transaction() as db:
        set_meta(db, "writer", "earlier")
    with later.transaction() as db:
        set_meta(db, "writer", "later")
    assert home.rows("SELECT value FROM meta WHERE key = 'writer'") == [("later",)]


def test_backoff_grows_with_failures_and_spares_a_healthy_leader():
    state, delays = Backoff(), []
    for _ in range(10):
        state = state.after(lived=0.1, weight=1, cause="crash", now=1000)
        delays.append(next(tenth / 10 for tenth in range(200) if state.is_over(1000 + tenth / 10)))
    assert delays == [0, 0, 0.5, 1, 2, 4, 8, 15, 15, 15]
    assert state.after(lived=60, weight=1, cause="crash", now=1000).is_over(1000)
    assert state.is_over(900), "a clock set back must not prolong the wait"


def test_only_beats_count_towards_a_stall():
    watchdog = Watchdog()
    with watchdog.watching("merge"):
        assert [watchdog.beat().stuck_seconds for _ in range(3)] == [1, 2, 3]
        watchdog.advance()
        assert watchdog.beat().stuck_seconds == 1
    assert watchdog.beat().stuck_seconds == 0


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not reveal a thread's processor time")
def test_a_long_step_that_only_waits_does_not_hide_an_endless_loop():
    watchdog = Watchdog(Timings(beat=0.01, stalled_after=0.05))
    is_waiting, may_end = threading.Event(), threading.Event()

    def wait_in_a_long_step():
        with watchdog.watching("merge"), watchdog.computing():
            is_waiting.set()
            may_end.wait()

    threading.Thread(target=wait_in_a_long_step, daemon=True).start()
    is_waiting.wait()
    with watchdog.watching("inbox"):
        for _ in range(15):
            until = time.thread_time() + 0.02
            while time.thread_time() < until:
                pass
            beat = watchdog.beat()
    may_end.set()
    assert beat.stuck_seconds > 0.05
