"""What the clients' sources cost: python -m bench.clients [--corpus CORPUS --baseline OLDER_COMMAND]

It measures a leader beside a large Cursor database and, with a corpus, the backfill against an older command's.
"""

import argparse
import json
import random
import resource
import sqlite3
import statistics
import threading
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from bench.harness import cpu_percent, heading, median_ms, row, seconds, throwaway_home
from tests.support.conversations.cursor import CursorConversation
from tests.support.home import wait_until

BUBBLES_PER_CHAT, MESSAGES, IDLE_SECONDS = 60, 20, 60


def fill(home, megabytes):
    """Returns the newest chat of a database of this size. As in a real one, most of it is tool output and state."""
    generator = random.Random(1)
    words = ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(5000)]
    filler = " ".join(generator.choices(words, k=20_000))
    template = CursorConversation(home)
    with template.database() as db:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        while db.execute(size).fetchone()[0] < megabytes * 1e6:
            chat_id, headers = uuid.uuid4(), []
            for number in range(BUBBLES_PER_CHAT):
                headers.append(header := {"bubbleId": str(uuid.uuid4()), "type": 2 if number % 10 else 1})
                bubble = header | {"createdAt": template.tick(), "context": filler[:2000]}
                if number % 2:
                    call = {"name": "read_file", "status": "completed", "rawArgs": '{"target_file": "kiln.py"}'}
                    bubble["toolFormerData"] = call | {"result": json.dumps({"contents": filler[:8000]})}
                else:
                    bubble["text"] = " ".join(generator.choices(words, k=40))
                key = f"bubbleId:{chat_id}:{header['bubbleId']}"
                db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(bubble)))
            state = {"fullConversationHeadersOnly": headers, "status": "completed", "state": filler[:90_000]}
            record = json.dumps(template.record | state)
            db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (f"composerData:{chat_id}", record))
    template.session_id = str(chat_id)
    template.headers += headers
    template.record["state"] = filler[:90_000]
    return template


@contextmanager
def editor_saving_its_state(path):
    """Writes to the database once a second, as an open editor does though nobody chats."""
    done = threading.Event()

    def save():
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            while not done.wait(1):
                db.execute("INSERT INTO ItemTable VALUES ('workbench.state', ?)", (str(time.time()),))

    (thread := threading.Thread(target=save)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def idle_leader(home):
    window = home.window()
    leader = psutil.Process(home.await_leader().pid)
    time.sleep(10)
    return window, leader, cpu_percent(leader, IDLE_SECONDS)


def large_cursor_database(megabytes):
    with throwaway_home() as empty:
        *_, without_cursor = idle_leader(empty)
    with throwaway_home() as home:
        chat = fill(home, megabytes)
        size, took = chat.path.stat().st_size / 1e6, seconds(lambda: home.run("index"))
        chats, memories = (home.rows(f"SELECT count(*) FROM {table}")[0][0] for table in ("sessions", "memories"))
        row(f"Backfill of a {size:.0f} MB Cursor database: {chats:,} chats, {memories:,} memories", f"{took:.1f} s")
        row("`status` beside it", f"{median_ms(lambda _: home.run('status'), range(5)) / 1000:.2f} s")
        window, leader, idle = idle_leader(home)
        row("An idle leader beside it", f"{idle:.2f}% CPU", f"with no transcripts: {without_cursor:.2f}%")
        with editor_saving_its_state(chat.path):
            row("The same, while the editor writes once a second", f"{cpu_percent(leader, IDLE_SECONDS):.2f}% CPU")
            window.search("warm up")
            before, delays = leader.io_counters().read_chars, []
            for number in range(MESSAGES):
                time.sleep(random.random())
                chat.prompt(word := f"fresh{number}x")
                delays.append(seconds(lambda word=word: wait_until(lambda: window.search(f'"{word}"'))))
            read = (leader.io_counters().read_chars - before) / 1e6 / MESSAGES
        row("A new message is found", f"median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s")
        row("All that the leader reads, for each new message", f"{read:.1f} MB", f"the database: {size:.0f} MB")


def backfill(corpus, baseline, count):
    """Takes turns between the two commands, so that both meet the same load."""
    runs = {None: [], baseline: []}
    for command in [None, baseline] * count:
        with throwaway_home(corpus) as home:
            if command:
                home.command = command
                # It would make the older command run this code.
                home.env.pop("PYTHONPATH", None)
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            took = seconds(lambda: home.run("index"))
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            runs[command].append((took, cpu, home.rows("SELECT count(*) FROM memories")[0][0]))
    medians = (map(statistics.median, zip(*times, strict=True)) for times in runs.values())
    row(f"Backfill of `{corpus.name}`", *("{:.2f} s, {:.2f} s of CPU, {:,} memories".format(*m) for m in medians))


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--megabytes", type=int, default=500, help="the size of the Cursor database; 0 skips it")
parser.add_argument("--corpus", type=lambda path: Path(path).resolve())
parser.add_argument("--baseline", help="the local-recall command of an older installation")
parser.add_argument("--runs", type=int, default=7, help="how many backfills each command makes")
arguments = parser.parse_args()
if bool(arguments.corpus) != bool(arguments.baseline):
    parser.error("--corpus and --baseline go together")
heading()
if arguments.corpus:
    backfill(arguments.corpus, arguments.baseline, arguments.runs)
if arguments.megabytes:
    large_cursor_database(arguments.megabytes)
