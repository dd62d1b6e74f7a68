"""How the hub fails, and the import of its driver, which is optional."""

from importlib.util import find_spec

from logs.errors import RecallError
from logs.problem import Problem

NOT_JOINED = "this store has not joined a hub: run `local-recall hub join URL`"
PROBLEM_KEY = "hub"
"""The key under which the leader reports why it cannot use the hub."""
RETRIES = "; nothing is lost, and it is tried again by itself"
"""Ends the repair of a fault that can pass."""


class HubError(RecallError):
    """The hub cannot be used just now. Nothing is lost: what was to be sent stays in the outbox."""

    def __init__(self, problem: str, repair: str, *, is_timeout: bool = False) -> None:
        super().__init__(f"{problem}; {repair}")
        self.is_timeout = is_timeout
        self.problem = Problem(problem, repair)

    def without_retry(self) -> "HubError":
        """Return this error as it is for `hub init` and `hub join`, which nothing tries again."""
        return HubError(self.problem.problem, self.problem.repair.removesuffix(RETRIES))


def require_driver() -> None:
    """Raise unless psycopg is installed. Call this before importing anything of `indexer.hub.server`."""
    if find_spec("psycopg") is None:
        raise HubError(
            "the hub needs psycopg, which is not installed",
            'install local-recall with its extra `hub`, as in: pip install ".[hub]"',
        )
