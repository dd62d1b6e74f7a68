"""Makes the changes of `install` and `uninstall`, client by client. A client that fails does not stop the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from logs.errors import BadInput, RecallError
from recall.install.checks import files_mention_local_recall
from recall.install.daemon_service import local_service
from recall.install.installer import InstallOptions, InstallPlan, SettingsChange
from recall.install.registry import INSTALLERS

_ALWAYS_INSTALLED = "claude-code"


@dataclass
class Outcome:
    """What a command has changed or, in a dry run, would change."""

    dry_run: bool
    on_change: Callable[[SettingsChange], None]
    """Is told of each change once it is made, so that what it prints is still true after an interruption."""
    changes: list[SettingsChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[RecallError] = field(default_factory=list)

    def carry_out(self, make_plan: Callable[[], InstallPlan]) -> None:
        """Make one plan's changes, up to the first that fails."""
        try:
            plan = make_plan()
            for change in plan.changes:
                if not self.dry_run:
                    _apply(change)
                self.changes.append(change)
                self.on_change(change)
            self.notes += plan.notes
        except RecallError as error:
            self.failures.append(error)


def found_clients() -> list[str]:
    return [name for name, installer in INSTALLERS.items() if installer.is_found()]


def install(outcome: Outcome, client: str | None, options: InstallOptions, *, with_service: bool) -> None:
    """Install local-recall in one client or, for None, in Claude Code and every other that is found."""
    for name in [client] if client else dict.fromkeys([_ALWAYS_INSTALLED, *found_clients()]):
        outcome.carry_out(partial(_plan_install, name, options))
    if outcome.changes and not outcome.dry_run:
        outcome.notes.append("Recording starts with the next window you open. `local-recall uninstall` undoes this.")
    if with_service:
        outcome.carry_out(local_service().plan_install)


def uninstall(outcome: Outcome, client: str | None) -> None:
    """Remove local-recall from one client or, for None, from all and from the services."""
    for name in [client] if client else INSTALLERS:
        outcome.carry_out(partial(_plan_uninstall, name))
    if client is None:
        outcome.carry_out(local_service().plan_uninstall)


def _plan_install(client: str, options: InstallOptions) -> InstallPlan:
    return INSTALLERS[client]().plan_install(options)


def _plan_uninstall(client: str) -> InstallPlan:
    try:
        return INSTALLERS[client]().plan_uninstall()
    except BadInput as error:
        if files_mention_local_recall(INSTALLERS[client]):
            raise
        # There is nothing of ours to remove, so this is no failure.
        return InstallPlan([], [str(error)])


def _apply(change: SettingsChange) -> None:
    try:
        change.apply()
    except OSError as error:
        raise RecallError(f"cannot change {change.path}: {error.strerror}") from error
