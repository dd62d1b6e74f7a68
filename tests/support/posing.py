"""Makes the test's own process look like a leader, without running one."""

import os
import time

from leader.lock import KernelLock
from leader.records import ProcessId, write_record
from leader.stamp import HEARTBEAT_FILE, LOCK_FILE, Heartbeat, Stamp


class Poser:
    def __init__(self, folder, nonce="posing", process=None):
        self.lock = KernelLock(folder / LOCK_FILE)
        self._folder, self._nonce, self._process = folder, nonce, process or ProcessId.of(os.getpid())

    def lead(self, **health):
        assert self.lock.try_acquire()
        self.beat(**health)
        me = self._process
        self.lock.write(Stamp(me.pid, me.started, me.since_boot, None, "window", 1, "", "1.0.0", self._nonce))
        return self

    def beat(self, silence=0, stuck_seconds=0):
        at, wall_time = time.monotonic() - silence, time.time() - silence
        # Processor time far below the true one, so that no busy machine explains a silence.
        beat = Heartbeat(self._process.pid, at, False, stuck_seconds, "x", {}, self._nonce, -1000, wall_time)
        write_record(self._folder / HEARTBEAT_FILE, beat)
