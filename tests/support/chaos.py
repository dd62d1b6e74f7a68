"""Trouble made on purpose, beside the work under test."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def leaders_being_killed(home):
    done, killed = threading.Event(), []

    def kill():
        while not killed or not done.wait(1.5):
            killed.append(home.signal_leader(signal.SIGKILL))
            home.await_leader(other_than=killed[-1])

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill)
        try:
            yield killed
        finally:
            done.set()
        killing.result()
