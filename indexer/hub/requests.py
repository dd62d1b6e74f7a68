"""The requests that concern the hub. None holds a password."""

from logs.inbox.requests import Create, Request


class JoinHub(Request, tag="hub_join"):
    address: str
    role: str
    projects: list[str] | None = None
    """A folder of each project to replicate, or None for all."""
    project: str | None = None
    """The caller's folder, as in `SyncWithHub`."""


class LeaveHub(Request, tag="hub_leave"):
    pass


class ShareOnHub(Request, tag="hub_share"):
    """Chooses what teammates are given of a project. None leaves a part as it is."""

    project: str
    notes: bool | None = None
    conversation: bool | None = None


class SyncWithHub(Request, tag="hub_sync"):
    """Asks the leader to answer once the store and the hub have all of each other's records."""

    project: str | None = None
    """The caller's folder, which is looked at first, so that its project's records are stored under it."""
    seconds: float | None = None
    """If set, how long to try at most. What was fetched may then not be indexed yet."""


class CreateCheckedAtHub(Request, tag="hub_create"):
    """Saves a note whose `expected_version` is checked against what every machine has sent."""

    create: Create
    seconds: float
    """How long to try the hub, before the check is made against this store alone."""
