import sys

import click

from recall.caller import Caller
from recall.cli.output import json_option, one_line, print_json


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Check everything, and print how to repair each finding.

    Changes nothing. Exits 1 if it finds anything.

    \b
    Example:
      local-recall doctor
    """
    from recall.doctor import examine

    findings = examine(Caller.here())
    problems = [
        {"check": check, "problem": p.problem, "repair": p.repair} for check in findings for p in findings[check]
    ]
    if as_json:
        print_json({"ok": not problems, "checks": list(findings), "problems": problems})
    else:
        for check, found in findings.items():
            click.echo(f"{click.style('FAIL', fg='red') if found else click.style('ok  ', fg='green')}  {check}")
            for problem in found:
                click.echo(f"      {one_line(problem.problem)}\n      repair: {one_line(problem.repair)}")
    sys.exit(bool(problems))
