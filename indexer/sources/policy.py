"""What may be recorded, by the settings as they stand for one round of reading."""

import os
from functools import cache

from logs import clock
from logs.errors import BadInput
from logs.projects import project_of
from logs.redaction import Redactor
from logs.settings import Settings, why_not_recorded


class Policy:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.redactor = Redactor(settings.redact)
        self.kept_since = clock.shifted(clock.now(), -86400 * settings.keep_days) if settings.keep_days else ""
        self.unreadable: dict[str, str] = {}
        self.label = cache(self.redactor.text)
        self.place = cache(self._place)

    def records(self, folder: str) -> bool:
        try:
            return why_not_recorded(self.settings, folder) is None
        except BadInput as error:
            # The file may be trying to opt out, so the project waits until it can be read.
            self.unreadable[folder] = str(error)
            return False

    def _place(self, cwd: str, launched_in: str) -> tuple[str, str | None]:
        """The project of a directory, and the folder that keeps it from being recorded, if any."""
        own = project = project_of(cwd)
        # Outside a repository, or once it is gone, a `cd` into a subfolder starts no new project.
        if cwd.startswith(launched_in.rstrip(os.sep) + os.sep) and not os.path.exists(os.path.join(own, ".git")):
            project = project_of(launched_in)
        return project, next((folder for folder in (project, own) if not self.records(folder)), None)
