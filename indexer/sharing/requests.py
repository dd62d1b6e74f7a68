"""The requests that start and stop the use of a shared folder."""

from logs.inbox.requests import Request


class TrustFolder(Request, tag="use_folder"):
    """Trusts a shared folder. It is answered once the folder is synced and its notes are searchable."""

    path: str
    project: str
    shares: bool | None = None
    """Whether the project's notes are written to the folder. None leaves that as it is."""
    write_missing: bool = False
    """Whether to write again the files that were written once and are no longer there."""


class UntrustFolders(Request, tag="leave_folders"):
    """Stops reading and writing a project's shared folders. Their files and the stored notes stay."""

    project: str
