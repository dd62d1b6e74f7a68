"""The server behind `forked.py`: it imports the product once, and forks for each process that it is asked to start.

It has one thread and opens no store, so a child inherits no lock and no database connection.
"""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import time
import traceback
from typing import NamedTuple

from tests.support.forked import MESSAGE_BYTES, Forked

PACKAGES = ("recall", "indexer", "leader", "logs")
# These decide which code is imported, and how `faults/sitecustomize.py` changes it.
IMPORT_VARIABLES = ("PYTHONPATH", "TEST_FAULT", "TEST_TIMINGS")


class Child(NamedTuple):
    pid: int
    requester: int
    connection: socket.socket


def import_product():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for package in map(importlib.import_module, PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    assert len(os.listdir("/proc/self/task")) == 1, "an import started a thread, which a fork would not copy"
    gc.freeze()


def serve(address):
    """Answer requests until standard input closes."""
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen(64)
    print("ready", flush=True)
    children = {}  # by a descriptor that becomes readable when the child ends
    while True:
        connections = {child.connection: child for child in children.values()}
        ready = select.select([*children, *connections, listener, sys.stdin], [], [])[0][0]
        if ready in children:
            _reap(children.pop(ready))
            os.close(ready)
        elif ready in connections:
            # Its requester has died. This stands in for the signal that a child gets when its parent dies.
            os.kill(connections[ready].pid, signal.SIGKILL)
        elif ready is listener:
            _answer(listener.accept()[0], children, address)
        else:
            for child in children.values():
                os.kill(child.pid, signal.SIGKILL)
            return


def _answer(connection, children, address):
    message, descriptors, _, _ = socket.recv_fds(connection, MESSAGE_BYTES, 3)
    request = json.loads(message or '{"started_by": null}')
    if "started_by" in request:
        with connection:
            _send(connection, [child.pid for child in children.values() if child.requester == request["started_by"]])
        return
    if (pid := os.fork()) == 0:
        _become(request, descriptors, address)
    for descriptor in descriptors:
        os.close(descriptor)
    children[os.pidfd_open(pid)] = Child(pid, request["requester"], connection)
    _send(connection, pid)


def _reap(child):
    with child.connection:
        _send(child.connection, os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1]))


def _send(connection, value):
    try:
        connection.send(json.dumps(value).encode())
    except ConnectionError:
        return  # the requester was killed


def _become(request, descriptors, address):
    """Turn this child into the process that was asked for. Never returns."""
    code = 1
    try:
        _take_streams(descriptors)
        _take_environment(request)
        _fork_leaders_too(address)
        _run(request["args"])
        code = 0
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


def _take_streams(descriptors):
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
    # The server's socket objects stay referenced by the frames above, so nothing closes these numbers again.
    os.closerange(3, 4096)
    sys.stdin = open(0, encoding="utf-8", errors=sys.stdin.errors, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding="utf-8", errors=sys.stdout.errors, closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115


def _take_environment(request):
    if request["new_session"]:
        os.setsid()
    os.chdir(request["cwd"])
    is_imported_alike = all(os.environ.get(name) == request["env"].get(name) for name in IMPORT_VARIABLES)
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    if not is_imported_alike:
        _forget_product()


def _forget_product():
    """Have the product imported again, from this process's path and with its fault. The libraries stay loaded."""
    for name in [name for name in sys.modules if name.partition(".")[0] in (*PACKAGES, "sitecustomize")]:
        del sys.modules[name]
    sys.meta_path[:] = [finder for finder in sys.meta_path if type(finder).__module__ != "sitecustomize"]
    sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
    importlib.import_module("sitecustomize")


def _fork_leaders_too(address):
    class Popen(subprocess.Popen):
        def __new__(cls, args, **options):
            if _module_of(args) == "indexer":
                return Forked(address, args, **options)
            return super().__new__(cls)

    subprocess.Popen = Popen


def _module_of(args):
    return args[args.index("-m") + 1] if args[0] == sys.executable and "-m" in args else None


def _run(args):
    if module := _module_of(args):
        sys.orig_argv, sys.argv = args, args[args.index("-m") + 1 :]
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        sys.orig_argv, sys.argv = [sys.executable, *args], args
        importlib.import_module("recall.__main__").main()


if __name__ == "__main__":
    import_product()
    serve(sys.argv[1])
    os._exit(0)
