"""A leader is its window's own child, and ends with it."""

import signal

import pytest

from tests.support.home import is_running, wait_until


@pytest.mark.parametrize("victim", ["leader", "window"])
def test_another_leads_after_a_kill_without_any_tool_call(home, victim):
    windows = home.windows(3)
    first = home.await_leader()
    if victim == "leader":
        home.signal_leader(signal.SIGKILL)
    else:
        next(window for window in windows if window.pid == first.host_pid).process.kill()
    assert home.await_leader(other_than=first).epoch == first.epoch + 1
    assert not is_running(first.pid)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_its_window(home, ending):
    window = home.window()
    leader = home.await_leader()
    window.process.send_signal(ending) if ending else window.close()
    wait_until(lambda: not is_running(window.pid) and not is_running(leader.pid))
    assert home.json("status")["leader"] is None


def test_a_stopped_leader_dies_with_its_window(home):
    window = home.window()
    stamp = home.signal_leader(signal.SIGSTOP)
    window.process.kill()
    wait_until(lambda: not is_running(stamp.pid))
