"""Starts the product's processes by forking an interpreter that has already imported it.

Importing is most of what a short-lived process costs. A forked process is a real one, with its own PID,
environment, locks and signals. It differs from a new interpreter in three ways, which the acceptance tests cover:
every module is already imported, its parent is the fork server, and it ends without the interpreter's clean-up.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

IS_AVAILABLE = sys.platform == "linux"
MESSAGE_BYTES = 1 << 20


@contextmanager
def fork_server(env):
    """Run a fork server, and yield the address of its socket. Whatever it has started ends with it."""
    with tempfile.TemporaryDirectory(prefix="forks-") as folder:
        address = os.path.join(folder, "socket")
        command = [sys.executable, "-m", "tests.support.fork_server", address]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=env, cwd=Path(__file__).parents[2], stdin=pipe, stdout=pipe) as server:
            assert server.stdout.readline() == b"ready\n", "the fork server could not import the product"
            yield address


def _ask(address, request, descriptors=()):
    """Return the open connection, and the server's first answer."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(address)
    socket.send_fds(connection, [json.dumps(request).encode()], descriptors)
    return connection, json.loads(connection.recv(4096))


def started_by(address, pid):
    """Return the PIDs of the running processes that the server forked for this one: the leader of a window."""
    connection, pids = _ask(address, {"started_by": pid})
    connection.close()
    return pids


class Forked:
    """A forked process, with the part of `subprocess.Popen`'s interface that the tests and the product use."""

    def __init__(
        self, address, args, *, stdin, stdout, stderr, cwd, env=None, start_new_session=False, creationflags=0
    ):
        self.args = args
        request = {
            "args": args,
            "cwd": str(cwd),
            "env": dict(os.environ if env is None else env),
            "new_session": start_new_session,
            "requester": os.getpid(),
        }
        with ExitStack() as child_ends:
            streams = [_stream(*wanted, child_ends) for wanted in ((stdin, "wb"), (stdout, "rb"), (stderr, "rb"))]
            (self.stdin, self.stdout, self.stderr), descriptors = zip(*streams, strict=True)
            self._connection, self.pid = _ask(address, request, descriptors)
        self.returncode = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
            with suppress(OSError):
                pipe.close()
        self.wait()
        self._connection.close()

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._connection], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            # The answer is left in the socket, since another thread may be waiting for it too.
            self.returncode = json.loads(self._connection.recv(4096, socket.MSG_PEEK))
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _stream(wanted, mode, child_ends):
    """Return our end of one standard stream, if it is a pipe, and the descriptor that the child gets."""
    if wanted == subprocess.DEVNULL:
        return None, child_ends.enter_context(open(os.devnull, "r+b")).fileno()
    if wanted != subprocess.PIPE:
        return None, wanted if isinstance(wanted, int) else wanted.fileno()
    reading, writing = os.pipe()
    ours, theirs = (writing, reading) if mode == "wb" else (reading, writing)
    child_ends.callback(os.close, theirs)
    return open(ours, mode), theirs
