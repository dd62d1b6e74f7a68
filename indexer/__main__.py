"""The leader that a window or a command starts as its child: `python -m indexer HOME MODE HOST_PID`."""

import os
import signal
import sys
from pathlib import Path

from indexer.lead import lead
from leader.child import EXIT_LOCK_HELD, EXIT_REFUSED, NONCE_VARIABLE
from leader.host import when_host_closes
from leader.stamp import Mode
from leader.tenure import Tenure
from logs.errors import RecallError
from logs.event_log import start_logging
from logs.settings import load_settings
from logs.store import Store
from logs.version import VERSION


def main(home: str, mode: Mode, host_pid: int) -> int:
    os.umask(0o077)
    store = Store(Path(home))
    nonce = os.environ.pop(NONCE_VARIABLE, "")
    tenure = Tenure(store.home, mode, VERSION, None if mode == "index" else host_pid, nonce=nonce)
    when_host_closes(lambda: tenure.end("its host closed"))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: tenure.end("it was told to stop"))
    try:
        start_logging(store, "leader", load_settings(store))
        if not tenure.try_begin():
            return EXIT_LOCK_HELD
        lead(store, tenure)
    except (RecallError, OSError) as error:
        print(error, file=sys.stderr, flush=True)
        return EXIT_REFUSED
    return 0


if __name__ == "__main__":
    modes: dict[str, Mode] = {"window": "window", "daemon": "daemon"}
    # Every step is safe to interrupt, so there is no reason to wait for the lanes' threads.
    os._exit(main(sys.argv[1], modes.get(sys.argv[2], "index"), int(sys.argv[3])))
