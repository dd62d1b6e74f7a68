"""`make demo`: three windows, a search, a killed leader and the takeover, all in a throwaway home."""

import signal
import tempfile
import time
from pathlib import Path

from tests.support.home import Home, wait_until


def invent_sessions(home):
    checkout = home.transcript().title("Checkout times out under load")
    checkout.prompt("Checkout times out whenever we run a sale. Can you find out why?")
    checkout.bash("pytest tests/load", "TimeoutError: connection pool exhausted after 30 s", failed=True)
    checkout.edit("shop/db.py", "pool_size=5", "pool_size=20, pool_pre_ping=True")
    checkout.reply("The connection pool held five connections, and each order kept one. I raised it to twenty.")
    prices = home.transcript().title("Rounding in prices").prompt("Totals are off by a cent now and then.")
    prices.reply("Prices were floats. They are now whole cents, rounded once, after tax.")
    home.transcript().prompt("Which mail service did we settle on?").reply("Plain SMTP, with a retry queue.")


def show(home, heading, *command):
    print(f"\n== {heading}\n$ local-recall {' '.join(command)}\n{home.run(*command).stdout.rstrip()}", flush=True)


def demonstrate(home):
    invent_sessions(home)
    windows = home.windows(3)
    wait_until(lambda: windows[0].call("recall_status")["memories"]["total"] == 8)
    home.run("index")
    show(home, "Three windows are open, and one leader serves them all", "status")
    show(home, "Any of them can search the sessions", "search", "connection pool", "-n", "2")

    killed = home.signal_leader(signal.SIGKILL)
    began = time.monotonic()
    windows[1].save("Load tests need the staging database.", subject="Load tests")
    successor = home.await_leader(other_than=killed)
    print(f"\n== kill -9 {killed.pid}, while a window saves a note")
    print(f"PID {successor.pid} took over after {time.monotonic() - began:.2f} s.")
    home.run("index")
    show(home, "The new leader", "status")
    show(home, "The note was kept", "search", "staging")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="recall-demo-") as folder:
        home = Home(Path(folder).resolve())
        try:
            demonstrate(home)
        finally:
            home.close()
