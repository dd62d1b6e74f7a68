"""Tells the leader at once that someone waits on the inbox. The leader also finds every request without it.

Linux alone has sockets that are neither a file in the store nor a network port.
"""

import hashlib
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from logs.store import Store

IS_AVAILABLE = sys.platform == "linux"


def _address(store: Store) -> str:
    return "\0local-recall-" + hashlib.sha256(os.fsencode(os.path.realpath(store.home))).hexdigest()[:32]


def ring(store: Store) -> None:
    if sys.platform == "linux":
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as bell:
            bell.sendto(b".", socket.MSG_DONTWAIT, _address(store))


def listen(store: Store, on_ring: Callable[[], object]) -> None:
    """Call back whenever the doorbell rings, until the process ends.

    Raise `OSError` if a former leader still listens.
    """
    if sys.platform == "linux":
        bell = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        bell.bind(_address(store))

        def answer() -> None:
            while True:
                bell.recv(1)
                on_ring()

        threading.Thread(target=answer, name="doorbell", daemon=True).start()
