"""The root command, and how failures reach the terminal."""

import importlib
import io
import os
import sys
from typing import NoReturn

import click

from logs.errors import BadInput, RecallError
from logs.version import VERSION
from recall.cli.paging import NO_PAGER
from recall.text import plain

COMMANDS = {
    "add": "add",
    "ask": "ask",
    "backup": "backup",
    "consolidate": "consolidate",
    "daemon": "daemon",
    "distill": "distill",
    "doctor": "doctor",
    "export": "export",
    "forget": "forget",
    "hook": "hook",
    "hub": "hub",
    "import": "import_",
    "index": "index",
    "install": "install",
    "log": "log",
    "lost": "lost",
    "projects": "projects",
    "rules": "rules",
    "search": "search",
    "serve": "serve",
    "sessions": "sessions",
    "share": "share",
    "show": "show",
    "status": "status",
    "sync": "sync",
    "ui": "ui",
    "uninstall": "uninstall",
}
"""Each command, and its module in `commands/`. To add one, write a module with a `command` and list it here."""


class _Commands(click.Group):
    """Imports only the command that runs, since some take a second to import."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = COMMANDS.get(cmd_name)
        return importlib.import_module(f"recall.cli.commands.{module}").command if module else None


@click.group("local-recall", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="%(prog)s %(version)s")
@click.option("--no-pager", is_flag=True, help="Print long output without a pager.")
@click.pass_context
def root(context: click.Context, no_pager: bool) -> None:
    """Memory for coding agents that is safe with any number of windows open.

    \b
    Examples:
      local-recall install
      local-recall ask "why did we drop the cache?"
      eval "$(_LOCAL_RECALL_COMPLETE=bash_source local-recall)"   # completion; also zsh, fish
    """
    context.meta[NO_PAGER] = no_pager


def run() -> NoReturn:
    """Run the command line, and turn each expected failure into one line and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe or a file its legacy code page.
            is_legacy = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")
    try:
        # On Windows, click would expand `*`, `~` and variables in a note's text or a query.
        sys.exit(root.main(prog_name="local-recall", standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", 130)
    except BrokenPipeError:
        os._exit(1)
    except (RecallError, OSError) as error:
        _fail(str(error), 2 if isinstance(error, BadInput) else 1)


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"local-recall: {plain(message)}", err=True)
    sys.exit(code)
