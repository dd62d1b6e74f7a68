"""The `projects` command."""

import sys

import click

from logs.shell import quote
from recall.cli.environment import current_caller
from recall.cli.output import bold, dim, json_option, one_line, print_json, warn
from recall.cli.paging import paged
from recall.service.dates import local
from recall.service.projects.listing import ProjectOverview, ProjectSummary, get_projects
from recall.service.projects.merging import merge_projects, split_folder
from recall.service.projects.restoring import RESTORED_SUFFIX, RestoredMemory, restore_stranded
from recall.service.projects.stranded import StrandedMemory
from recall.text import counted, plain


@click.group("projects", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the projects with their folders, and suggest merges for folders that are gone.

    \b
    Examples:
      local-recall projects
      local-recall projects merge ~/old/shop ~/code/shop
      local-recall projects split ~/code/shop-fork
    """
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
    elif as_json:
        print_json(get_projects(current_caller()))
    else:
        with paged():
            _print_overview(get_projects(current_caller()))


@command.command("merge")
@click.argument("old", nargs=-1, required=True)
@click.argument("new")
@click.option("--for-confined", is_flag=True, help="Let agents that `confine` keeps to NEW read OLD too.")
@json_option
def merge(old: tuple[str, ...], new: str, for_confined: bool, as_json: bool) -> None:
    """Join the history of each OLD folder to the project of NEW. `projects split` undoes it.

    \b
    Example:
      local-recall projects merge ~/old/shop .
    """
    caller = current_caller()
    merged = merge_projects(caller, old, new, for_confined=for_confined)
    if as_json:
        print_json(merged)
        return
    click.echo(f"Merged {counted(len(merged.merged), 'folder')}." if merged.merged else "They are one project already.")
    _print_project(merged.project)
    if topics := merged.topics_in_several:
        warn(f"Kept apart, since several folders have a topic of that name: {one_line(', '.join(topics))}")
    if merged.stranded_memory:
        _print_stranded(merged.stranded_memory)
        if sys.stdin.isatty() and click.confirm("Restore them now?", err=True):
            _print_restored(restore_stranded(caller, merged.project.project))


@command.command("split")
@click.argument("path")
@json_option
def split(path: str, as_json: bool) -> None:
    """Make a folder a project of its own, with what was recorded in it.

    \b
    Example:
      local-recall projects split ~/code/shop-fork
    """
    parts = split_folder(current_caller(), path)
    if as_json:
        print_json(parts)
    else:
        click.echo("These are separate projects now.")
        _print_project(parts.folder)
        _print_project(parts.rest)


@command.command("restore")
@click.option("--project", help="A path, or all. Default: this project.")
@click.option("--dry-run", is_flag=True, help="Only list the files.")
@json_option
def restore(project: str | None, dry_run: bool, as_json: bool) -> None:
    """Bring back the MEMORY.md that Claude Code left under a renamed folder's old name.

    \b
    Example:
      local-recall projects restore --dry-run
    """
    restored = restore_stranded(current_caller(), project, dry_run=dry_run)
    if as_json:
        print_json(restored)
    else:
        _print_restored(restored)


def _print_overview(overview: ProjectOverview) -> None:
    if not overview.projects:
        warn("No project has memories yet. Try `local-recall index`.")
    for project in overview.projects:
        _print_project(project)
    if overview.suggested_merges:
        click.echo(f"\n{bold('Suggested merges, for folders that are gone')}")
    for merge in overview.suggested_merges:
        click.echo(plain(merge.command))
        click.echo(dim(f"  because {merge.reason}"))
    _print_stranded(overview.stranded_memory)


def _print_project(project: ProjectSummary) -> None:
    facts = [counted(project.sessions, "session"), counted(project.notes, "note")]
    facts += filter(None, [project.last_active and f"last {local(project.last_active)}", project.remote])
    gone = "" if project.folders[0].exists else "  (gone)"
    click.echo(f"{bold(one_line(project.project))}{gone}  {dim(one_line(', '.join(facts)))}")
    for folder in project.folders[1:]:
        gone = "" if folder.exists else "  (gone)"
        click.echo(f"  {one_line(folder.path)}{gone}  {dim(counted(folder.sessions, 'session'))}")
    if project.left_out:
        click.echo(dim(f"  not recorded, because {one_line(project.left_out)}"))


def _print_stranded(stranded: list[StrandedMemory]) -> None:
    for found in stranded:
        click.echo(f"\nClaude Code no longer loads {one_line(', '.join(found.files))} in {one_line(found.old_folder)},")
        click.echo("because the project's folder has another name now. To restore them:")
        click.echo(f"  local-recall projects restore --project {plain(quote(found.project))}")


def _print_restored(result: RestoredMemory) -> None:
    for found in result.restored:
        verb = "Would restore" if result.dry_run else "Restored"
        click.echo(one_line(f"{verb} {', '.join(found.files)} from {found.old_folder} to {found.new_folder}"))
    for warning in result.warnings:
        warn(warning)
    if not result.restored:
        click.echo("No memory file is left under an old name.")
    elif not result.dry_run:
        click.echo(f"The old files are kept, with {RESTORED_SUFFIX} added to their names.")
