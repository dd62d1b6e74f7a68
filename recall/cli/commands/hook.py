import click

from recall.hooks.entry import run_hook


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="EVENT [--client NAME] [--store FOLDER]", type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Print what a client adds to the model's context.

    EVENT is session-start or user-prompt-submit, and the client's JSON comes on stdin.
    --client names the client whose output form is wanted. The default is plain text.
    A hook always exits 0, and gives up after 2 s.

    \b
    Examples:
      local-recall hook session-start
      echo '{"prompt": "why does the deploy time out"}' | local-recall hook user-prompt-submit
    """
    run_hook(list(arguments))
