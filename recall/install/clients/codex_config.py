"""Edits our server's table in the text of Codex's `config.toml`, and keeps the other lines as they are."""

import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Item, Table

from recall.install.server_entry import NAME
from recall.install.settings_file import SettingsFile

_SERVERS = "mcp_servers"


def with_server(config: SettingsFile, table: dict[str, Any] | None) -> str:
    """Return the file's text with this as our server's table or, for None, without that table.

    The result is parsed again, and refused unless every other setting is unchanged.
    """
    servers = {name: entry for name, entry in config.table(_SERVERS).items() if name != NAME}
    with suppress(TOMLKitError, tomllib.TOMLDecodeError):
        text = _remove_server(config.text, config.newline)
        if table is not None:
            servers[NAME] = table
            text = _append_server(text, table, config.newline)
        if {_SERVERS: {}} | tomllib.loads(text) == config.data | {_SERVERS: servers}:
            return text
    raise config.refusal("give each server a [mcp_servers.<name>] table, or put `codex` on PATH")


def _append_server(text: str, table: dict[str, Any], newline: str) -> str:
    """Return the text with the table at its end, after a blank line.

    tomlkit would put it directly after the other servers, and so between the next table and the comment above that.
    """
    addition = tomlkit.dumps({_SERVERS: {NAME: table}})
    if text:
        addition = f"\n{addition}" if text.endswith("\n") else f"\n\n{addition.rstrip()}"
    return text + addition.replace("\n", newline)


def _remove_server(text: str, newline: str) -> str:
    """Return the text without our server, and without the blank line that set it apart."""
    document = tomlkit.parse(text)
    # The servers are several items of the document if other tables come between them.
    for key, servers in document.body:
        if key and key.key == _SERVERS and isinstance(servers, Table):
            entries = servers.value.body
            for index, (name, entry) in enumerate(entries):
                if name and name.key == NAME:
                    # `del` would also delete the comment above the next table, which tomlkit counts as part of ours.
                    entries[index] = (None, tomlkit.ws(_trailing_comments(entry).removeprefix(newline)))
    remaining = document.as_string()
    if remaining.endswith("\n" + newline) and not text.endswith("\n" + newline):
        remaining = remaining.removesuffix(newline)
    return remaining if text.endswith("\n") else remaining.rstrip("\r\n")


def _trailing_comments(item: Item) -> str:
    """Return the comments and blank lines that follow the last key of a table or of its last subtable."""
    trailing = ""
    for key, child in reversed(item.value.body) if isinstance(item, Table) else ():
        if key is not None:
            return _trailing_comments(child) + trailing
        trailing = child.as_string() + trailing
    return trailing
