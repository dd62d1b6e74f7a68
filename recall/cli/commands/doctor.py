import sys

import click

from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json
from recall.install.checks import installation_problems, is_installed

_NOT_INSTALLED = (
    "local-recall is not installed in any client's settings. To give your agents memory, run "
    "`local-recall install`; the command line works without that."
)


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Check everything, and print how to repair each finding.

    Changes nothing. Exits 1 if it finds a fault.

    \b
    Example:
      local-recall doctor
    """
    from recall.service.doctor import Check, run_checks  # slow to import, and `--help` imports every command
    from recall.service.unknown_records import count_unknown_records, describe_unknown_records

    clients = Check("clients", installation_problems(), None if is_installed() else _NOT_INSTALLED)
    caller = current_caller()
    unknown = count_unknown_records(caller.store)
    checks = [*run_checks(caller), Check("formats", [], describe_unknown_records(unknown)), clients]
    problems = [
        {"check": check.name, "problem": found.problem, "repair": found.repair}
        for check in checks
        for found in check.problems
    ]
    if as_json:
        names, notices = [check.name for check in checks], [check.notice for check in checks if check.notice]
        print_json(
            {"ok": not problems, "checks": names, "problems": problems, "notices": notices, "unknown_records": unknown}
        )
    else:
        for check in checks:
            mark, colour = ("FAIL", "red") if check.problems else ("--", "yellow") if check.notice else ("ok", "green")
            click.echo(f"{click.style(mark.ljust(4), fg=colour)}  {check.name}")
            for line in (check.notice or "").splitlines():
                click.echo(f"      {line}")
            for found in check.problems:
                click.echo(f"      {one_line(found.problem)}\n      repair: {one_line(found.repair)}")
    sys.exit(1 if problems else 0)
