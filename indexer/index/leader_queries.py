"""Lets the leader embed every window's queries, so that only one process needs the model and its runtime.

They talk over a Unix socket, or a named pipe on Windows. Each side proves that it can read the key in the store.
"""

import json
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from leader.records import read_record
from logs.durable import atomic_file
from logs.errors import RecallError, describe

_RECEIPT_SECONDS = 0.6
"""How long a window waits for the leader to say that it has the query."""
_REPLY_SECONDS = 3
"""How long it then waits for the vector, for which the leader may have to load the model."""
_LONGEST_MESSAGE = 1 << 20

Vector = NDArray[np.float32]
EmbedQuery = Callable[[str, str, str], Vector]
"""Takes the paths of a model's network and tokenizer, and a query."""

log = logging.getLogger(__name__)


class _Endpoint(msgspec.Struct, frozen=True):
    address: str
    key: bytes


class QueryServer:
    """The leader's side. It serves until the process ends."""

    def __init__(self, record: Path, embed: EmbedQuery) -> None:
        self._record, self._embed = record, embed
        self._is_started = False
        self._endpoint: _Endpoint | None = None

    def offer(self) -> None:
        """Start to listen, and keep the address in the store. Call it before the thread's priority is lowered."""
        try:
            if not self._is_started:
                self._is_started = True
                self._listen()
            if self._endpoint and read_record(self._record, _Endpoint) != self._endpoint:
                with atomic_file(self._record, sync=False) as file:
                    file.write(msgspec.json.encode(self._endpoint))
        except OSError as error:
            self._endpoint = None
            log.warning("cannot take queries, so each window embeds its own: %s", describe(error))

    def _listen(self) -> None:
        from multiprocessing.connection import Listener

        earlier, endpoint = read_record(self._record, _Endpoint), _Endpoint(_new_address(), os.urandom(32))
        # A leader that is killed leaves its socket's file behind.
        if earlier and earlier.address.startswith("/") and Path(earlier.address).is_socket():
            Path(earlier.address).unlink(missing_ok=True)
        listener = Listener(endpoint.address, backlog=64)
        threading.Thread(target=self._accept, args=(listener, endpoint.key), name="queries", daemon=True).start()
        self._endpoint = endpoint

    def _accept(self, listener: Any, key: bytes) -> None:
        try:
            with listener:
                while True:
                    # Even the handshake is on a thread of its own, since a window can be stopped in the middle of it.
                    threading.Thread(target=self._answer, args=(listener.accept(), key), daemon=True).start()
        except (OSError, RuntimeError) as error:
            log.warning("stopped taking queries, so each window embeds its own: %s", describe(error))

    def _answer(self, connection: Any, key: bytes) -> None:
        from multiprocessing import AuthenticationError
        from multiprocessing.connection import answer_challenge, deliver_challenge

        # A window whose connection ends embeds the query itself, and so meets and reports any fault of the model.
        with connection, suppress(EOFError, OSError, AuthenticationError, RecallError):
            deliver_challenge(connection, key)
            answer_challenge(connection, key)
            while True:
                request = json.loads(connection.recv_bytes(_LONGEST_MESSAGE))
                connection.send_bytes(b"received")
                connection.send_bytes(self._embed(*request).tobytes())


class QueryClient:
    """A window's side. Only one thread may use it at a time."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._link: _Link | None = None

    def embed(self, network: str, tokenizer: str, query: str) -> Vector | None:
        """Return the leader's vector for a query, or None if no leader gives one promptly."""
        if (endpoint := read_record(self._record, _Endpoint)) is None:
            return None
        if self._link is None or self._link.endpoint != endpoint:
            self.close()
            self._link = _Link(endpoint)
        reply = self._link.ask(json.dumps([network, tokenizer, query]).encode())
        return np.frombuffer(reply, np.float32) if reply else None

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None


class _Link:
    """A connection to one leader. It has no time limits of its own, so each exchange runs on a daemon thread."""

    def __init__(self, endpoint: _Endpoint) -> None:
        self.endpoint = endpoint
        self._connection: Any = None
        self._last: Future[bytes] = Future()
        self._last.set_result(b"")

    def ask(self, request: bytes) -> bytes:
        """Return the reply, or nothing. A leader that still owes a reply is stuck, and is not waited for again."""
        if not self._last.done():
            return b""
        reply, received = Future[bytes](), threading.Event()
        self._last = reply
        threading.Thread(target=lambda: reply.set_result(self._exchange(request, received)), daemon=True).start()
        is_answered = wait([reply], _RECEIPT_SECONDS).done or (received.is_set() and wait([reply], _REPLY_SECONDS).done)
        return reply.result() if is_answered else b""

    def close(self) -> None:
        self._last.add_done_callback(lambda _: self._disconnect())

    def _exchange(self, request: bytes, received: threading.Event) -> bytes:
        from multiprocessing import AuthenticationError
        from multiprocessing.connection import Client

        try:
            self._connection = self._connection or Client(self.endpoint.address, authkey=self.endpoint.key)
            self._connection.send_bytes(request)
            self._connection.recv_bytes(_LONGEST_MESSAGE)
            received.set()
            return bytes(self._connection.recv_bytes(_LONGEST_MESSAGE))
        except (EOFError, OSError, ValueError, AuthenticationError):
            # The leader has ended, or is on another system or in a container. That is no fault.
            self._disconnect()
            return b""

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _new_address() -> str:
    name = f"local-recall-{os.urandom(8).hex()}"
    if sys.platform == "win32":
        return rf"\\.\pipe\{name}"
    return f"\0{name}" if sys.platform == "linux" else os.path.join(tempfile.gettempdir(), name)
