import click

from indexer.daemon import Daemon
from logs.store import Store
from recall.service import leader_client


@click.command("daemon")
def command() -> None:
    """Lead in the foreground, until Ctrl-C.

    A window's leader hands over to it. Behind another daemon it stands by.

    \b
    Example:
      local-recall daemon
    """
    store = Store.locate()
    leader_client.enrol(store, "daemon")
    Daemon(store, lambda news: click.echo(news, err=True)).run()
