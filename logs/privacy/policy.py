"""What may be recorded, by the settings as they stand for one round of reading."""

import os
from functools import cache

from logs import clock
from logs.errors import BadInput
from logs.privacy import opt_outs
from logs.privacy.redaction import Redactor
from logs.projects import project_of, real_path
from logs.settings import Settings
from logs.spelling import is_within, local_form
from logs.store import Store


class Policy:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.settings = settings
        self.redactor = Redactor(settings.redact)
        self.kept_since = clock.shifted(clock.now(), -86400 * settings.keep_days) if settings.keep_days else ""
        self.unreadable: dict[str, str] = {}
        """The error for each project whose file could not be read."""
        self.label = cache(self.redactor.text)
        self.place = cache(self._place)
        self.store = store
        self._left_out: set[tuple[str, str]] = set()

    def records(self, folder: str) -> bool:
        if reason := self.why_not_recorded(folder):
            self._left_out.add((folder, folder))
        return reason is None

    def why_not_recorded(self, folder: str) -> str | None:
        try:
            return opt_outs.why_not_recorded(self.store, self.settings, folder)
        except BadInput as error:
            # The file may be trying to opt out, so the project waits until it can be read.
            self.unreadable[folder] = str(error)
            return str(error)

    def remember_opt_outs(self) -> None:
        """Record the opt-outs that this policy has met, so that they outlive their folders."""
        for project, cwd in self._left_out:
            opt_outs.remember(self.store, project, cwd)

    def _place(self, cwd: str, launched_in: str) -> tuple[str, str | None]:
        """Return the project of a directory, and the folder that keeps it from being recorded, if any."""
        own = project = project_of(cwd)
        # Outside a repository, or once it is gone, a `cd` into a subfolder starts no new project.
        if is_within(local_form(cwd), local_form(launched_in)) and not os.path.exists(os.path.join(own, ".git")):
            project = project_of(launched_in)
        if left_out := next((folder for folder in (project, own) if not self.records(folder)), None):
            self._left_out.add((left_out, real_path(cwd)))
            return project, left_out
        # Once a repository is gone, its folders resolve to any repository around it.
        opt_out = opt_outs.outliving(self.store, real_path(cwd))
        return project, opt_out.folder if opt_out else None
