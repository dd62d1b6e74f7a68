"""The `ui` command."""

import threading
import webbrowser

import click

from recall.cli.environment import current_caller


@click.command("ui")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes any free port. Default: 7341, if it is free.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
def command(port: int | None, no_open: bool) -> None:
    """Search, read and correct memories in a browser, until Ctrl-C.

    \b
    Example:
      local-recall ui --port 8080 --no-open
    """
    from recall.viewer.server import Viewer

    viewer = Viewer(current_caller(), port)
    click.echo(viewer.url)
    click.echo("Whoever has this address on this machine can read your memories. Ctrl-C stops the viewer.", err=True)
    if not no_open:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
    viewer.run()
