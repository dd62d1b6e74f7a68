"""The `export` command."""

from typing import TYPE_CHECKING

import click

from recall.cli.environment import current_caller, warn_if_unknown
from recall.cli.output import json_option, print_json
from recall.text import counted, plain

if TYPE_CHECKING:
    from recall.service.exports import ExportFormat, ExportReport


@click.command("export")
@click.argument("folder", metavar="DIR")
@click.option(
    "--format",
    "export_format",
    type=click.Choice(["markdown", "jsonl", "graph"], case_sensitive=False),
    default="markdown",
    help="markdown (the default): notes, as a memory folder. jsonl: everything, with sessions, history and "
    "tombstones. graph: the reference memory server's memory.jsonl.",
)
@click.option("--project", help="A project's path, or `all`. This project by default.")
@json_option
def command(folder: str, export_format: "ExportFormat", project: str | None, as_json: bool) -> None:
    """Write memories to a folder that `import` reads back.

    \b
    Examples:
      local-recall export notes
      local-recall export ~/to-laptop --format jsonl --project all
    """
    # Imported here, so that `--help` does not load YAML.
    from recall.service.exports import export_memories

    caller = current_caller()
    warn_if_unknown(caller, project)
    report = export_memories(caller, folder, export_format, project)
    if as_json:
        print_json(report)
    else:
        click.echo(plain(f"Wrote {_describe_contents(report)} to {report.path}."))


def _describe_contents(report: "ExportReport") -> str:
    if report.memories is None:
        return "the graph"
    nouns = ("note", "notes") if report.format == "markdown" else ("memory", "memories")
    return f"{counted(report.memories, *nouns)} of {'all projects' if report.project == 'all' else report.project}"
