"""Changes the product as a real process imports it, so that the product needs no test hooks.

TEST_TIMINGS holds the fields of the `Timings` that the process runs with.

TEST_HOOK_SECONDS replaces a hook's deadline, and the time that `install` tells a client to wait for a hook.

TEST_FAULT makes a function fail: at the `call`-th call of `target` (`module:qualified.name`) whose arguments
mention `containing`, do `action`, before or after it. It fires at most `times` times across all processes.
"""

import errno
import functools
import importlib.machinery
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time

PLAN = json.loads(os.environ.get("TEST_FAULT", "null"))


def compute(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        sum(range(1000))


def use_processor(seconds):
    deadline = time.thread_time() + seconds
    while time.thread_time() < deadline:
        sum(range(1000))


def crawl():
    """Work at the lowest priority, on one core with a busy process, for longer than a leader may hang."""
    seconds = sys.modules["leader.timings"].TIMINGS.hung_after + 3
    thread = threading.get_native_id()
    os.sched_setaffinity(thread, {min(os.sched_getaffinity(thread))})
    # A child, because Linux may weigh priorities only within a session.
    busy = f"import time\nend = time.monotonic() + {seconds}\nwhile time.monotonic() < end: pass"
    with subprocess.Popen([sys.executable, "-I", "-c", busy]):
        os.setpriority(os.PRIO_PROCESS, thread, 19)
        compute(seconds)


def poll_for_ever():
    while True:
        time.sleep(0.05)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


ACTIONS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "abort": lambda: os._exit(134),
    "stop": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "hang": lambda: time.sleep(3600),
    "spin": lambda: re.match(r"(a+)+b", "a" * 100),
    "compute": lambda: compute(2 * sys.modules["leader.timings"].TIMINGS.stalled_after),
    "loop": lambda: use_processor(3600),
    "poll": poll_for_ever,
    "crawl": crawl,
    "raise": lambda: 1 / 0,
    "full": fill_disk,
}


def fire(arguments):
    with open(PLAN["tally"], "ab") as tally:
        if tally.tell() >= PLAN["times"]:
            return
        tally.write(b".")
    if PLAN["action"] != "note epoch":
        ACTIONS[PLAN["action"]]()
    elif arguments[0]._db.in_transaction:
        with open(PLAN["tally"] + ".epochs", "a") as epochs:
            print(arguments[0].epoch, file=epochs)


def sabotaged(function):
    calls = 0

    @functools.wraps(function)
    def wrapper(*arguments, **options):
        nonlocal calls
        calls += (is_counted := not PLAN["containing"] or PLAN["containing"] in repr(arguments))
        is_due = is_counted and calls >= PLAN["call"]
        if is_due and PLAN["when"] == "before":
            fire(arguments)
        result = function(*arguments, **options)
        if is_due and PLAN["when"] == "after":
            fire(arguments)
        return result

    return wrapper


def plant_fault(module):
    *owners, attribute = PLAN["target"].partition(":")[2].split(".")
    owner = functools.reduce(getattr, owners, module)
    setattr(owner, attribute, sabotaged(getattr(owner, attribute)))


def set_timings(module):
    module.TIMINGS = module.Timings(**json.loads(os.environ["TEST_TIMINGS"]))


def set_hook_seconds(module):
    module.SECONDS = module.CLIENT_TIMEOUT_SECONDS = int(os.environ["TEST_HOOK_SECONDS"])


class AfterImport:
    """Changes one module as soon as it has run, before any other can import a name from it."""

    def __init__(self, name, change):
        self._name, self._change = name, change

    def find_spec(self, name, path, target=None):
        if name != self._name:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_change(module):
            execute(module)
            self._change(module)

        spec.loader.exec_module = execute_and_change
        return spec


if PLAN:
    sys.meta_path.insert(0, AfterImport(PLAN["target"].partition(":")[0], plant_fault))
if "TEST_TIMINGS" in os.environ:
    sys.meta_path.insert(0, AfterImport("leader.timings", set_timings))
if "TEST_HOOK_SECONDS" in os.environ:
    sys.meta_path.insert(0, AfterImport("recall.hooks.deadline", set_hook_seconds))
