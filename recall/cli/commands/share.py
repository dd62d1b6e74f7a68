from typing import Any

import click

from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import json_option, one_line, print_json, warn
from recall.service import leader_client, sharing
from recall.service.shared_folder import memory_folder
from recall.text import counted, plain


@click.command("share")
@click.option("--stop", is_flag=True, help="Stop writing and reading the folder. Its files and your memories stay.")
@click.option("--restore", is_flag=True, help="Also write again the files of your notes that the folder has lost.")
@click.option("--status", "only_look", is_flag=True, help="Only say whether this project shares.")
@json_option
def command(stop: bool, restore: bool, only_look: bool, as_json: bool) -> None:
    """Keep this project's notes in its memory folder, to share them through git.

    Writes the notes you have and each new one, never conversation, and reads the ones that you pull.

    \b
    Example:
      local-recall share && git add local-recall && git commit -m "Share project notes"
    """
    if stop + restore + only_look > 1:
        raise BadInput("give only one of --stop, --restore and --status")
    caller = current_caller()
    outcome = {}
    if stop:
        with leader_client.leader_present(caller.store) as leader:
            sharing.stop(caller, leader)
    elif not only_look:
        caller.check_recorded("nothing was shared")
        folder, since = memory_folder(caller), sharing.last_stored(caller)
        with leader_client.leader_present(caller.store) as leader:
            result = sharing.use_folder(caller, leader, folder, since, shares=True, write_missing=restore)
        for place, cause in result["failures"]:
            warn(f"{one_line(place)}: {one_line(cause)}")
        outcome = {"imported": result["counts"]["added"], "failed": result["failed"]}
    state = sharing.state(caller) | outcome
    if as_json:
        print_json(state)
    else:
        click.echo(plain(_described(state)))


def _described(state: dict[str, Any]) -> str:
    if not state["trusted"]:
        return f"{state['project']} does not share, and its memory folder is not read."
    held = counted(state["shared"], "memory", "memories")
    if state["paused"]:
        still = " What you forget is still taken out of it." * state["sharing"]
        return f"Paused: {state['folder']} is not kept in step, because {state['paused']}.{still}"
    if not state["sharing"]:
        return f"{state['folder']} is read and never written: {held}."
    fresh = f", {state['imported']:,} of them just read from it" if state.get("imported") else ""
    return f"Sharing through {state['folder']}: {held}{fresh}. Commit the folder to pass them on."
