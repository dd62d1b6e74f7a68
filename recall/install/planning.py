"""Collects the changes that `install` and `uninstall` make, from every client and from the daemon's service."""

from recall.install.clients import INSTALLERS
from recall.install.daemon_service import check_supported, local_service
from recall.install.installer import InstallOptions, InstallPlan


def plan_install(client: str | None, options: InstallOptions, *, with_service: bool, dry_run: bool) -> InstallPlan:
    """Return the changes that install local-recall in one client or, for None, in the default ones."""
    plan = InstallPlan([], [])
    for name, installer in INSTALLERS.items():
        if name == client or (client is None and installer.is_default_target()):
            plan.extend(installer().plan_install(options))
    if plan.changes and not dry_run:
        plan.notes.append("Recording starts with the next window you open. `local-recall uninstall` undoes this.")
    if with_service:
        check_supported()
        plan.extend(local_service().plan_install())
    return plan


def plan_uninstall(client: str | None) -> InstallPlan:
    """Return the changes that remove local-recall from one client or, for None, from all and from the services."""
    plan = InstallPlan([], [])
    for name, installer in INSTALLERS.items():
        if client in (None, name):
            plan.extend(installer().plan_uninstall())
    if client is None:
        plan.extend(local_service().plan_uninstall())
    return plan
