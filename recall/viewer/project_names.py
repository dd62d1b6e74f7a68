"""Short names for projects that tell namesakes apart."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath


class ProjectNames:
    def __init__(self, projects: Iterable[str]) -> None:
        self._projects = set(projects)
        self._sharing = Counter(ending for project in self._projects for ending in _endings(project))

    def of(self, project: str) -> str:
        """Returns the shortest end of a project's path that no other project's path ends with."""
        itself = 1 if project in self._projects else 0
        return next((ending for ending in _endings(project) if self._sharing[ending] == itself), project)


def _endings(project: str) -> list[str]:
    parts = PurePath(project).parts
    return [str(PurePath(*parts[-count:])) for count in range(1, len(parts) + 1)]
