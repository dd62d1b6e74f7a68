"""Runs one tenure as the leader, in a window's child process or in the daemon."""

import os
import re
import sys
from collections.abc import Callable

from indexer.runtime.crash_marker import remove_markers
from leader.stamp import Mode
from leader.tenure import Tenure
from logs.db.connection import Writer
from logs.errors import Fenced
from logs.store import Store


def child_command(store: Store, mode: Mode) -> list[str]:
    """Return the command line that starts a leader as a child of this process."""
    # Under pythonw.exe, each program that the leader starts would open a console window.
    python = re.sub(r"(?i)w(?=\.exe$)", "", sys.executable)
    # -P: a user's own `indexer.py` in the working directory must not be imported in place of ours.
    return [python, "-P", "-X", "utf8", "-m", "indexer", str(store.home), mode, str(os.getpid())]


def lead(store: Store, tenure: Tenure, on_leading: Callable[[], None] = lambda: None) -> None:
    """Run the leader's work until the tenure is over. The caller must hold the leader lock.

    Raises `RecallError` if the store cannot be written.
    """
    try:
        with tenure.watchdog.watching("opening the database"), tenure.watchdog.computing():
            db = Writer(store, tenure.mode, tenure.lock.is_held)
        tenure.announce(db.epoch)
        on_leading()
        # Imported only now, so that a takeover is seen at once.
        from indexer.engine import Engine

        engine = Engine(store, db, tenure)
        try:
            engine.start()
            while not tenure.over.wait(tenure.timings.beat):
                engine.check_clock()
        finally:
            engine.stop()
        # This is an orderly exit, so the next leader must not blame what the lanes were working on.
        if tenure.lock.is_held():
            remove_markers(store.working)
        if engine.fatal and not isinstance(engine.fatal, Fenced):
            raise engine.fatal
    finally:
        tenure.resign()
