"""Where the clients keep their transcripts, and which projects will be recorded from them."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from indexer.transcripts import roots
from indexer.transcripts.source import Transcript
from indexer.transcripts.sources import SOURCES
from logs.privacy.policy import Policy
from logs.settings import load_settings
from recall.service.caller import Caller


class ProjectPreview(Struct):
    project: str
    transcripts: int
    left_out: str | None
    """Why the project will not be recorded, or None if it will be."""


def client_folder(client: str) -> Path:
    """Return the folder of a client's settings and transcripts, such as `~/.codex`, as this process sees it."""
    return SOURCES[client].home()


def transcript_folders(client: str) -> list[Path]:
    """Return the folders in which a client's transcripts are looked for, as this process sees them."""
    return SOURCES[client].folders()


def client_home_variables() -> list[str]:
    """Return the environment variables that move the clients' folders."""
    return [source.home_variable for source in SOURCES.values() if source.home_variable]


def preview_projects(caller: Caller) -> list[ProjectPreview]:
    """Return the projects that have transcripts, those with the most first. Nothing is stored."""
    policy = Policy(caller.store, load_settings(caller.store))
    chosen = roots.chosen(roots.own_roots(), policy.settings)
    folders = (_launch_folder(found) for root in chosen for found in roots.transcripts(root))
    counts = Counter(policy.place(folder, folder) for folder in folders if folder)
    return [
        ProjectPreview(project, count, policy.why_not_recorded(excluded) if excluded else None)
        for (project, excluded), count in counts.most_common()
    ]


def _launch_folder(transcript: Transcript) -> str | None:
    try:
        return SOURCES[transcript.client].launch_folder(transcript)
    except OSError:
        # The leader reports a transcript that cannot be read.
        return None
