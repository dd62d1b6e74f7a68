"""The paths of the store's folder and the files in it."""

import os
from pathlib import Path

from logs.errors import BadInput, StoreUnavailable
from logs.paths import expanded, path_of_uri


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.database = home / "recall.db"
        self.inbox = home / "inbox"
        self.rejected = home / "rejected"
        self.index = home / "index"
        self.models = home / "models"
        self.query_endpoint = home / "query-endpoint"
        self.log = home / "recall.log"
        self.config = home / "config.toml"
        self.roots = home / "roots"
        self.working = home / "working"
        self.opt_outs = home / "opt-outs"
        self.recalled = home / "recalled"
        self.hub_password = home / "hub-password"
        self.is_embedded = False
        """Set by the Python API: this process is someone else's program, so its logging must be left alone."""

    @classmethod
    def locate(cls) -> "Store":
        """Return the store that `LOCAL_RECALL_HOME` names, or else the one in the user's data folder."""
        if not (chosen := os.environ.get("LOCAL_RECALL_HOME")):
            import platformdirs

            return cls(platformdirs.user_data_path("local-recall", appauthor=False))
        return cls.at("LOCAL_RECALL_HOME", chosen)

    @classmethod
    def at(cls, name: str, folder: str) -> "Store":
        """Return the store in a folder that the user gave as the variable or argument `name`."""
        home = expanded(name, path_of_uri(folder) if folder.startswith("file://") else folder).absolute()
        if home.exists() and not home.is_dir():
            raise BadInput(f"{name} must be a folder, and {home} is a file")
        return cls(home)

    def create(self) -> None:
        """Make the store if it is missing, and close it to everyone but its owner."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if (mode := self.home.stat().st_mode) & 0o077:
                self.home.chmod(mode & 0o700)
            self.inbox.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreUnavailable(
                f"cannot create the store at {self.home} (LOCAL_RECALL_HOME): {error.strerror}"
            ) from error
