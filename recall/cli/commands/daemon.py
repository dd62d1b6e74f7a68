import click

from indexer.daemon import Daemon
from logs.layout import Store
from recall import leading


@click.command("daemon")
def command() -> None:
    """Lead in the foreground, until Ctrl-C.

    A window's leader hands over to it. Behind another daemon it stands by.

    \b
    Example:
      local-recall daemon
    """
    store = Store.locate()
    leading.enrol(store, "daemon")
    Daemon(store, lambda news: click.echo(news, err=True)).run()
