"""Short names for projects, long enough to tell apart folders of the same name."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath


class ProjectNames:
    def __init__(self, projects: Iterable[str]) -> None:
        self._projects = set(projects)
        self._suffix_counts = Counter(suffix for project in self._projects for suffix in _suffixes(project))

    def short_name(self, project: str) -> str:
        """Return the shortest end of a project's path that no other project's path ends with."""
        own_count = 1 if project in self._projects else 0
        return next((suffix for suffix in _suffixes(project) if self._suffix_counts[suffix] == own_count), project)


def _suffixes(project: str) -> list[str]:
    parts = PurePath(project).parts
    return [str(PurePath(*parts[-count:])) for count in range(1, len(parts) + 1)]
