"""The steps that every client's writer offers."""

import json
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path


def new_id():
    return str(uuid.uuid4())


class Conversation:
    """One session of one client. Each step is finished and on disk when its method returns.

    A subclass sets `path` to the file or database that holds the session, and implements `prompt(text)`,
    `think(text)`, `reply(text)`, `command(command, output, failed=False)`, `edit(path, new_text)`, `title(text)` and
    `unknown()`, which writes a record of a kind that the source does not know.
    """

    client: str
    path: Path
    lacks = frozenset()
    """The steps that this client does not record."""

    def __init__(self, home, cwd=None):
        self.home = home
        self.cwd = cwd or home.project
        self.session_id = new_id()
        self.moment = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)

    def tick(self):
        """Moves the clock on by a second, and returns it in ISO 8601."""
        self.moment += timedelta(seconds=1)
        return self.moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def folder(self, variable, default):
        """The folder that a client's variable names in this home, or else its default below the home folder."""
        return Path(self.home.env.get(variable) or self.home.root / default)

    @property
    def slug(self):
        """The project's path as a folder name."""
        return "".join(letter if letter.isalnum() and letter.isascii() else "-" for letter in str(self.cwd))

    def append(self, *records):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.writelines(json.dumps(record).encode() + b"\n" for record in records)

    def end_turn(self):
        """Writes whatever tells that the agent has stopped, if the client has such a mark."""

    @contextmanager
    def half_written(self, step):
        """Takes a step. Inside the block, the client is still in the middle of writing it."""
        before = self.path.read_bytes() if self.path.exists() else b""
        step()
        after = self.path.read_bytes() if self.path.exists() else b""
        if after == before:
            yield
            return
        start = len(before) if after.startswith(before) else 0
        cut = start + (len(after) - start) * 2 // 3
        with self.path.open("r+b") as file:
            file.truncate(cut)
        yield
        with self.path.open("ab") as file:
            file.write(after[cut:])

    def damage(self):
        """Replaces the session with bytes that are in no client's format."""
        self.path.write_bytes(bytes(range(255, 0, -1)) * 40 + b"\n")
