import click

from recall.cli.environment import store_caller
from recall.service.hosting import run_daemon


@click.command("daemon")
def command() -> None:
    """Lead in the foreground, until Ctrl-C.

    A window's leader hands over to it. Behind another daemon it stands by.

    \b
    Example:
      local-recall daemon
    """
    run_daemon(store_caller(), lambda message: click.echo(message, err=True))
