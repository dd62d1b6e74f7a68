"""A throwaway home, and the processes started in it."""

import json
import os
import pkgutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec
import psutil

from indexer.transcripts.sources import SOURCES
from leader.records import LOCKED_BYTES
from leader.stamp import holder
from leader.timings import TIMINGS
from tests.support import forked
from tests.support.transcript import Transcript
from tests.support.window import Window

COMMAND = str(Path(sys.executable).with_name("local-recall.exe" if sys.platform == "win32" else "local-recall"))
CLIENT_VARIABLES = {
    name for source in SOURCES.values() for name in (source.home_variable, *source.other_variables) if name
}
INHERITED_PREFIXES = (
    "CLAUDE",
    "ANTHROPIC",
    "CODEX",
    "COPILOT",
    "CURSOR",
    "GEMINI",
    "OPENCODE",
    "PI_",
    "QWEN",
    "LOCAL_RECALL",
    "MEMORY_FILE_PATH",
    "XDG_",
    "PG",
    *CLIENT_VARIABLES,
)
# Worked out before any test replaces HOME, so that the model is downloaded once.
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path(__file__).parents[2] / ".cache" / "huggingface")
_SQLITE_LOCKS_END = 136
FAULTS = str(Path(__file__).with_name("faults"))
# An interpreter reads these as it starts, so a process that sets one cannot be forked.
_START_UP_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "PYTHONUTF8", "PYTHONIOENCODING", "PYTHONCOERCECLOCALE")


def wait_until(condition, seconds=30, what=None):
    """Return the first true value of `condition`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"timed out waiting for {what or condition}"
        time.sleep(min(0.01 + waited / 20, 0.25))
    return value


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _readable_bytes(path):
    """Return a file's bytes, without those of its locks: Windows lets nobody else read a locked byte."""
    with path.open("rb", buffering=0) as file:
        if sys.platform == "win32" and (path.suffix in (".lock", ".db-shm") or path.parent.name == "members"):
            file.seek(_SQLITE_LOCKS_END if path.suffix == ".db-shm" else LOCKED_BYTES)
        return file.read()


def _text_of(file):
    file.seek(0)
    return file.read().decode(errors="surrogateescape").replace("\r\n", "\n")


class Home:
    fork_server = None
    """The address of the server that forks the processes. Without one, each is the installed command."""
    timings = TIMINGS
    """What the processes that start from now on run with."""

    def __init__(self, root: Path):
        self.root = root
        self.command = COMMAND
        self.store = root / "store"
        self.claude = root / ".claude"
        self.codex = root / ".codex"
        self.project = root / "my shop"
        self.project.mkdir(parents=True, exist_ok=True)
        # The other clients' variables are removed, which leaves their folders below this home.
        self.own_env = {
            "HOME": str(root),
            "USERPROFILE": str(root),
            "APPDATA": str(root / "AppData" / "Roaming"),
            "LOCALAPPDATA": str(root / "AppData" / "Local"),
            "LOCAL_RECALL_HOME": str(self.store),
            "CLAUDE_CONFIG_DIR": str(self.claude),
            "CODEX_HOME": str(self.codex),
            "LOCAL_RECALL_EMBEDDER": "off",
            "HF_HOME": MODEL_CACHE,
            "TZ": "UTC",
        }
        dropped = (*INHERITED_PREFIXES, "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | self.own_env
        self._started = []
        self.cleanup = ExitStack()

    def run(self, *arguments, check=True, input=None, cwd=None, env=None):
        with ExitStack() as stack:
            given, *printed = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            given.write((input or "").encode(errors="surrogateescape"))
            given.seek(0)
            process = self._launch(arguments, cwd, env, stdin=given, stdout=printed[0], stderr=printed[1])
            stack.enter_context(process)
            stack.callback(process.kill)
            done = subprocess.CompletedProcess(process.args, process.wait(600), *map(_text_of, printed))
        assert not check or done.returncode == 0, f"{arguments} exited {done.returncode}: {done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def search(self, query, *flags, **options):
        return self.json("search", query, *flags, **options)["results"]

    def start(self, *arguments, cwd=None, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._started.append(process := self._launch(arguments, cwd, env, **(pipes | options)))
        return process

    def environment(self, changes=None):
        """Return the variables that a new process gets."""
        env = self.env | (changes or {})
        if self.timings != TIMINGS:
            env["TEST_TIMINGS"] = msgspec.json.encode(self.timings).decode()
        if env.keys() & {"TEST_TIMINGS", "TEST_FAULT", "TEST_HOOK_SECONDS"}:
            env["PYTHONPATH"] = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), FAULTS)))
        return env

    def _launch(self, arguments, cwd, env, **streams):
        command, env = [self.command, *map(str, arguments)], self.environment(env)
        starts_alike = all(env.get(name) == os.environ.get(name) for name in _START_UP_VARIABLES)
        if self.fork_server and self.command == COMMAND and starts_alike:
            return forked.Forked(self.fork_server, command, env=env, cwd=cwd or self.project, **streams)
        return subprocess.Popen(command, env=env, cwd=cwd or self.project, **streams)

    def window(self, *flags, **options):
        return self.windows(1, *flags, **options)[0]

    def windows(self, count, *flags, **options):
        """Started together."""
        starting = [Window(self.start("serve", *flags, **options)) for _ in range(count)]
        return [window.ready() for window in starting]

    def leader(self):
        """The stamp of whoever leads now, or None."""
        current = holder(self.store)
        return current and current.stamp

    def leader_state(self):
        current = holder(self.store, self.timings)
        return current and current.state

    def await_leader(self, other_than=None, seconds=30):
        def new_leader():
            stamp = self.leader()
            return stamp if stamp and (other_than is None or stamp.epoch != other_than.epoch) else None

        return wait_until(new_leader, seconds, "a leader")

    def signal_leader(self, number):
        """Signals the leader once there is one, after checking that it is one of our own processes."""
        stamp = self.await_leader()
        for process in self.processes():
            if process.pid == stamp.pid:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        return stamp

    def processes(self):
        found = []
        for started in self._started:
            with suppress(psutil.NoSuchProcess):
                if started.poll() is None:
                    leaders = forked.started_by(self.fork_server, started.pid) if self.fork_server else []
                    for parent in map(psutil.Process, (started.pid, *leaders)):
                        found += [parent, *parent.children(recursive=True)]
        return found

    def transcript(self, cwd=None, **options):
        cwd = cwd or self.project
        folder = "".join(letter if letter.isalnum() and letter.isascii() else "-" for letter in str(cwd))
        return Transcript(self.claude / "projects" / folder, cwd, **options)

    def configure(self, toml):
        self.store.mkdir(exist_ok=True)
        (draft := self.root / "config.toml").write_text(toml, encoding="utf-8")
        draft.replace(self.store / "config.toml")

    def rows(self, query, *parameters):
        with closing(sqlite3.connect(f"{(self.store / 'recall.db').as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(query, parameters).fetchall()

    def contents(self):
        return [content for (content,) in self.rows("SELECT content FROM memories ORDER BY seq")]

    def files_holding(self, text):
        """The store's files that have these bytes, in any case."""
        holding = []
        for path in self.store.rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file() and text.lower().encode() in _readable_bytes(path).lower():
                    holding.append(path.name)
        return holding

    def fault(self, target, action="kill", when="before", call=1, times=1, containing=""):
        """Environment that makes a function fail in the processes that get it. See `faults/sitecustomize.py`."""
        pkgutil.resolve_name(target)  # a function that was renamed fails here, and not as a leader that never starts
        plan = {"target": target, "action": action, "when": when, "call": call, "times": times}
        plan |= {"containing": containing, "tally": str(self.root / "faults fired")}
        return {"TEST_FAULT": json.dumps(plan)}

    def faults_fired(self):
        tally = self.root / "faults fired"
        return tally.stat().st_size if tally.exists() else 0

    def close(self):
        self.cleanup.close()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        while self._started:
            # Leaving the block closes its pipes and waits for it.
            with suppress(BrokenPipeError), self._started.pop():
                pass
