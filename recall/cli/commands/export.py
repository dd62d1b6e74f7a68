from typing import Any

import click

from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.cli.output import json_option, print_json
from recall.text import counted, plain


@click.command("export")
@click.argument("folder", metavar="DIR")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "jsonl", "graph"], case_sensitive=False),
    default="markdown",
    help="markdown (the default): notes, as a memory folder. jsonl: everything, with sessions, history and "
    "tombstones. graph: the reference memory server's memory.jsonl.",
)
@click.option("--project", help="A project's path, or `all`. This project by default.")
@json_option
def command(folder: str, form: str, project: str | None, as_json: bool) -> None:
    """Write memories to a folder that `import` reads back.

    \b
    Examples:
      local-recall export notes
      local-recall export ~/to-laptop --format jsonl --project all
    """
    from recall.service import exports
    from recall.service.graph.files import export_graph

    caller = current_caller()
    if form == "graph" and project:
        raise BadInput("--project does not apply to a graph: choose one by setting MEMORY_FILE_PATH")
    scope, target = caller.scope(project), exports.prepare(caller, folder)
    report: dict[str, Any]
    if form == "graph":
        if (written := export_graph(caller, target)) is None:
            raise BadInput("there is no knowledge graph to export")
        report, what = {"path": str(written)}, "the graph"
    else:
        write = exports.write_markdown if form == "markdown" else exports.write_jsonl
        report = write(caller, target, scope) | {"project": scope or "all"}
        nouns = ("note", "notes") if form == "markdown" else ("memory", "memories")
        what = f"{counted(report['memories'], *nouns)} of {scope or 'all projects'}"
    if as_json:
        print_json({"format": form, **report})
    else:
        click.echo(plain(f"Wrote {what} to {report['path']}."))
