"""The `share` command."""

import click

from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json, warn
from recall.service import sharing
from recall.text import counted, plain


@click.command("share")
@click.option("--stop", is_flag=True, help="Stop writing and reading the folder. Its files and your memories stay.")
@click.option("--restore", is_flag=True, help="Also write again the files of your notes that the folder has lost.")
@click.option("--status", "status_only", is_flag=True, help="Only say whether this project shares.")
@json_option
def command(stop: bool, restore: bool, status_only: bool, as_json: bool) -> None:
    """Keep this project's notes in its memory folder, to share them through git.

    Writes the notes you have and each new one, never conversation, and reads the ones that you pull.

    \b
    Example:
      local-recall share && git add local-recall && git commit -m "Share project notes"
    """
    if stop + restore + status_only > 1:
        raise BadInput("give only one of --stop, --restore and --status")
    caller = current_caller()
    if stop:
        status = sharing.stop_sharing(caller)
    elif status_only:
        status = sharing.get_sharing_status(caller)
    else:
        started = sharing.start_sharing(caller, restore=restore)
        status = started.status
        for failure in started.failures:
            warn(f"{one_line(failure.file)}: {one_line(failure.cause)}")
    if as_json:
        print_json(status)
    else:
        click.echo(plain(_describe(status)))


def _describe(status: sharing.SharingStatus) -> str:
    if not status.trusted:
        return f"{status.project} does not share, and its memory folder is not read."
    if status.paused:
        paused = f"Paused: {status.folder} is not kept in step, because {status.paused}."
        return f"{paused} What you forget is still taken out of it." if status.sharing else paused
    contents = counted(status.shared, "memory", "memories")
    if not status.sharing:
        return f"{status.folder} is read and never written: {contents}."
    if status.imported:
        contents += f", {status.imported:,} of them just read from it"
    return f"Sharing through {status.folder}: {contents}. Commit the folder to pass them on."
