"""`make demo-hub`: a throwaway PostgreSQL, one person's two machines, and a teammate, all in throwaway homes."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools import postgres

COMMAND = str(Path(sys.executable).with_name("local-recall"))
_WAIT_SECONDS = 60


class Machine:
    def __init__(self, root: Path, name: str, clone: str, password: str) -> None:
        self._name, home = name, root / name.replace(" ", "-").replace("'", "")
        self._project = home / clone
        (self._project / ".git").mkdir(parents=True)
        remote = '[remote "origin"]\n\turl = git@git.example.com:acme/shop.git\n'
        (self._project / ".git" / "config").write_text(remote, encoding="utf-8")
        (home / ".pgpass").write_text(f"127.0.0.1:*:*:*:{password}\n", encoding="ascii")
        (home / ".pgpass").chmod(0o600)
        # Nothing else is inherited, so no variable can point at a real store, real transcripts or a real database.
        inherited = {name: os.environ[name] for name in ("PATH", "LANG", "SYSTEMROOT") if name in os.environ}
        self._env = inherited | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "PGPASSFILE": str(home / ".pgpass"),
            "LOCAL_RECALL_HOME": str(home / "store"),
            "LOCAL_RECALL_EMBEDDER": "off",
        }

    def run(self, *arguments: str) -> str:
        """Run a command, and return what it printed."""
        done = subprocess.run(
            [COMMAND, *arguments],
            env=self._env,
            cwd=self._project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout + done.stderr

    def show(self, *arguments: str) -> None:
        print(f"{self._name} $ local-recall {shlex.join(arguments)}\n{self.run(*arguments).rstrip()}\n", flush=True)

    def await_search(self, query: str, *, found: bool = True) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while ("Nothing found" in self.run("search", query)) == found:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self._name} is still not in step")
        self.show("search", query)

    @contextmanager
    def daemon(self) -> Iterator[None]:
        quiet = subprocess.DEVNULL
        with subprocess.Popen([COMMAND, "daemon"], env=self._env, stdout=quiet, stderr=quiet) as process:
            try:
                yield
            finally:
                process.terminate()


def heading(text: str) -> None:
    print(f"== {text}\n", flush=True)


def perform(root: Path, server: postgres.Postgres) -> None:
    laptop = Machine(root, "dana's laptop", "code/shop", server.password)
    box = Machine(root, "dana's dev box", "work/acme-shop", server.password)
    teammate = Machine(root, "eli's laptop", "shop", server.password)
    url = f"postgresql://{{}}@127.0.0.1:{server.port}/recall".format

    heading("The database's owner sets the hub up, and makes each person a member")
    server.create_database("recall")
    laptop.show("hub", "init", url(postgres.OWNER))
    for role in ("dana", "eli"):
        server.add_role(role)

    heading("One person's machines have the same memory, wherever each keeps its clone")
    laptop.run("add", "Deploys go through staging first.")
    laptop.run("add", "I prefer short answers.", "--applies-to", "user")
    laptop.show("hub", "join", url("dana"))
    laptop.show("sync")
    box.run("hub", "join", url("dana"))
    box.show("sync")
    box.show("search", "staging")

    heading("A teammate gets the project's notes, with their author, and nothing else")
    laptop.show("hub", "share")
    teammate.run("hub", "join", url("eli"))
    teammate.run("hub", "share")
    teammate.show("search", "staging")
    teammate.show("search", "short answers", "--project", "all")

    with laptop.daemon(), teammate.daemon():
        heading("While a window or the daemon is open, nobody has to sync")
        teammate.show("add", "The load tests need the replica, never the primary.")
        laptop.await_search("load tests")

        heading("Forgetting reaches the hub and every machine")
        box.show("forget", "--matching", "through staging", "--yes")
        teammate.await_search("staging", found=False)

        heading("With the hub down, saving and searching go on")
        server.stop()
        laptop.show("add", "Carts live in Postgres since the Redis outage.")
        laptop.show("hub", "status")
        server.start()
        heading("It is back, and the note arrives")
        teammate.await_search("carts")


if __name__ == "__main__":
    if postgres.programs() is None:
        sys.exit(postgres.MISSING)
    with tempfile.TemporaryDirectory(prefix="recall-demo-") as folder, postgres.Postgres() as running:
        perform(Path(folder).resolve(), running)
