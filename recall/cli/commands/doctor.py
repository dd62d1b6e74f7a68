import sys

import click

from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Check everything, and print how to repair each finding.

    Changes nothing. Exits 1 if it finds a fault.

    \b
    Example:
      local-recall doctor
    """
    from recall.service.doctor import examine, notices

    findings, remarks = examine(current_caller()), notices()
    problems = [
        {"check": check, "problem": p.problem, "repair": p.repair} for check in findings for p in findings[check]
    ]
    if as_json:
        print_json(
            {"ok": not problems, "checks": list(findings), "problems": problems, "notices": list(remarks.values())}
        )
    else:
        for check, found in findings.items():
            mark, colour = ("FAIL", "red") if found else ("--", "yellow") if check in remarks else ("ok", "green")
            click.echo(f"{click.style(mark.ljust(4), fg=colour)}  {check}")
            if check in remarks:
                click.echo(f"      {remarks[check]}")
            for problem in found:
                click.echo(f"      {one_line(problem.problem)}\n      repair: {one_line(problem.repair)}")
    sys.exit(bool(problems))
