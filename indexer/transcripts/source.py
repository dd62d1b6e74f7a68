"""`Source`, which finds one client's transcripts, and `TranscriptReader`, which reads one from its cursor."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from indexer.transcripts.events import Event, Skipped
from logs import limits, shell
from logs.db.processed_log import FileState, Progress

BAD_JSON = Skipped("not JSON", kind="not-JSON")
BAD_SHAPE = Skipped("of an unknown shape", kind="unknown-shape")
TOO_DEEP = Skipped("nested too deeply")
SET_ASIDE = Skipped("set aside, because reading it kept failing")

NOT_UNDERSTOOD = "it is damaged, or of an unknown format"
AWAIT_CLIENT = "open its client; the file is read once that has released or repaired it"
"""The repair for an `UnreadableTranscript`."""

SHAPE_ERRORS = (KeyError, IndexError, TypeError, AttributeError, ValueError, OverflowError)
"""What a source raises when it meets a record of a shape that it does not expect."""

_HEAD_EVENTS = 100


class Transcript(NamedTuple):
    """One session's record: a file, or that session's rows in a database."""

    path: str
    """Its name in the processed-log. Within a database, that is the database's path and then the session's id."""
    client: str
    seen: FileState
    """Its change token, which is cheap to get and is the same in every process."""
    file: str
    session_id: str = ""
    """The session's id, if that is known without reading."""


class UnreadableTranscript(OSError):
    """A client's file is damaged, half-written or of an unknown format. It is tried again when it changes."""

    def __init__(self, path: str, cause: str) -> None:
        """`cause` is stored and shown, so it must not quote the file."""
        super().__init__(None, cause, path)

    def __str__(self) -> str:
        return f"{self.strerror}: {self.filename}"


class BusyTranscript(UnreadableTranscript):
    """A client's database is locked, or changed while it was read. It is tried again soon."""


@contextmanager
def understood(path: str) -> Iterator[None]:
    """Turn the errors that come of an unexpected shape into `UnreadableTranscript`."""
    try:
        yield
    except (*SHAPE_ERRORS, RecursionError) as error:
        raise UnreadableTranscript(path, NOT_UNDERSTOOD) from error


class TranscriptReader(ABC):
    """Yields a transcript's events and advances its cursor, which the caller commits together with the memories.

    The cursor is the transcript's `Progress`. Its `offset` grows, in a unit that the reader chooses.
    """

    at_end = False
    is_waiting = False
    """Whether reading stopped at a message that the client has not finished."""
    labels: dict[str, str]
    """As in `ReadingContext`."""
    other_folders: Sequence[str] = ()
    """The other folders of the session's workspace. If one of them is left out, so is the session."""

    def is_rewritten(self) -> bool:
        """Tell whether the cursor has lost its meaning, because what was already read has been replaced."""
        return False

    def is_changed_in_place(self, before: FileState) -> bool:
        """Tell whether all must be read again, though the cursor holds. `before` is the last reading's token."""
        return False

    @abstractmethod
    def events(self, budget_bytes: int, begin: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
        """Yield the events of about `budget_bytes` of the transcript, each with the offset of its line or message.

        `begin` is told each offset before any work on it, and returns False to have it skipped.
        """


class Source(ABC):
    """Finds and reads one client's transcripts. Most sources extend `JsonlSource` or `ChatSource`."""

    client: str
    """The client's name, such as `claude-code`. It is stored with each memory and is part of its id."""
    version: int
    """Raise it when the source finds more than before: every transcript is then read again."""
    home_variable: str | None = None
    """The environment variable that moves the client's folder, if it has one."""
    other_variables: tuple[str, ...] = ()
    """Every other variable that `folders` depends on."""
    resume_command = ""
    """The command that resumes a session when its id is added: directly after a final `=`, or else as a new word."""
    keeps_copies = False
    """Whether the client keeps a session in several forms that share no ids. Only the first to be read then counts."""

    @abstractmethod
    def home(self) -> Path:
        """Return the client's own folder, such as `~/.codex`, by this process's environment."""

    @abstractmethod
    def folders(self) -> list[Path]:
        """Return the folders that can hold transcripts, by this process's environment. A database may stand for one.

        The leader may have another environment, so the methods that find and read transcripts must not consult it.
        """

    @abstractmethod
    def open(self, transcript: Transcript, progress: Progress) -> AbstractContextManager[TranscriptReader]:
        """Return a reader that starts at `progress`."""

    def is_transcript(self, path: str) -> bool:
        """Tell, by its path alone, whether a file below one of the folders is a transcript."""
        return path.endswith(".jsonl")

    def transcripts(self, folder: str, unreadable: list[OSError]) -> Iterator[Transcript]:
        """Yield every transcript in a folder, and add the errors of what cannot be listed to `unreadable`."""
        return self.transcripts_among(files_below(folder, unreadable), unreadable)

    def transcripts_among(self, paths: Iterable[str], unreadable: list[OSError]) -> Iterator[Transcript]:
        for path in filter(self.is_transcript, paths):
            try:
                if found := self.transcript_at(path):
                    yield found
            except OSError as error:
                unreadable.append(error)

    def transcript_at(self, path: str) -> Transcript | None:
        """Return the transcript in a file. Return None if it is gone, or is a pipe or device, which may never end."""
        try:
            found = os.stat(path)
        except FileNotFoundError:
            return None
        seen = FileState(found.st_size, found.st_mtime_ns, self.version)
        return Transcript(path, self.client, seen, path) if stat.S_ISREG(found.st_mode) else None

    def watched(self, folder: str) -> list[str]:
        """Return the folders whose file events to ask for. Leave out what is large and holds mostly other files."""
        return [folder]

    def poll(self, folder: str) -> Iterable[Transcript]:
        """Return the transcripts that may have changed since the last call, among those that are not watched.

        The leader calls this more than once a second. It may miss changes, which the next scan then finds.
        """
        return ()

    def is_read_last(self, transcript: Transcript) -> bool:
        """Tell whether a transcript is a subagent's or a fork's. Those wait, so that originals own shared history."""
        return False

    def first_position(self, transcript: Transcript) -> int:
        """Return the position of a transcript's start within its session, for a session that spans several."""
        return 0

    def launch_folder(self, transcript: Transcript) -> str | None:
        """Return the folder that a session was started in, or None if its first events name none."""
        with self.open(transcript, Progress()) as reader:
            for _, event in islice(reader.events(limits.LINE_BYTES, lambda _: True), _HEAD_EVENTS):
                if folder := reader.labels.get("launched_in"):
                    return folder
                if not isinstance(event, Skipped) and event.where.cwd:
                    return event.where.cwd
        return None

    def resume(self, session_id: str, cwd: str) -> str | None:
        """Return the shell command that resumes a session, or None if there is none."""
        # Quotes do not keep a client from taking such an id for an option.
        if not self.resume_command or session_id.startswith("-"):
            return None
        separator = "" if self.resume_command.endswith("=") else " "
        command = f"{self.resume_command}{separator}{shell.quote(session_id)}"
        return shell.in_folder(cwd, command) if cwd else command


def files_below(top: str, unreadable: list[OSError]) -> Iterator[str]:
    """Yield the path of every file below a folder. The errors of folders that cannot be listed go to `unreadable`."""
    folders = [top]
    visited = set()
    while folders:
        folder = folders.pop()
        try:
            found = os.stat(folder)
        except OSError as error:
            _note(error, unreadable)
            continue
        # A link may lead back to a folder above it.
        if (identity := (found.st_dev, found.st_ino)) in visited:
            continue
        visited.add(identity)
        for entry in entries_of(folder, unreadable):
            try:
                is_folder = entry.is_dir()
            except OSError as error:
                _note(error, unreadable)
                continue
            if is_folder:
                folders.append(entry.path)
            else:
                yield entry.path


def entries_of(folder: str, unreadable: list[OSError]) -> list[os.DirEntry[str]]:
    """Return what a folder holds, which is nothing if it does not exist. Any other error goes to `unreadable`."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        _note(error, unreadable)
        return []


def _note(error: OSError, unreadable: list[OSError]) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        unreadable.append(error)
