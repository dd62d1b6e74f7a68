"""Runs a command for only as long as the process that started this one holds its standard input open.

A leader can be killed at any moment, and no portable setting takes its children with it. Run as a script.
The first line of input is the command's own input, as a JSON string.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

CANNOT_START = 126

_kill_lock = threading.Lock()


def _end_descendants_on_close() -> None:
    while os.read(0, 64):
        pass
    _kill_lock.acquire()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    os._exit(1)


def _supervise(command: list[str]) -> int:
    text = json.loads(sys.stdin.buffer.readline())
    try:
        child = subprocess.Popen(command, stdin=subprocess.PIPE)
    except OSError as error:
        print(error.strerror, file=sys.stderr, flush=True)
        return CANNOT_START
    threading.Thread(target=_end_descendants_on_close, daemon=True).start()
    child.communicate(text.encode())
    # The command's death must not end this process before its children are killed too.
    with _kill_lock:
        return child.returncode


if __name__ == "__main__":
    os._exit(_supervise(sys.argv[1:]))
