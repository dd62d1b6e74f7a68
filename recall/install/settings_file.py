"""A client's settings file, changed with its links, permissions and layout kept."""

import codecs
import json
import os
import stat
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from logs import jsonc
from logs.durable import write_durably
from logs.errors import BadInput

NOTHING_CHANGED = ", so nothing was changed"


class TextFile:
    """A file as it was when read. A missing file has no text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = Path(os.path.realpath(path))
        self.raw = self._read()
        """The file's bytes, or None if it does not exist."""
        try:
            self.text = (self.raw or b"").decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.refusal("it is not UTF-8 text") from error
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    def refusal(self, cause: str) -> BadInput:
        """Return the error that says why this file cannot be used."""
        return BadInput(f"cannot use {self.path}{NOTHING_CHANGED}: {cause}")

    def check_writable(self) -> None:
        """Refuse a read-only file. Replacing a file needs no permission on it, so nothing else would."""
        if self.raw is not None and not self._target.stat().st_mode & stat.S_IWUSR:
            raise self.refusal("it is read-only")

    def encode(self, text: str) -> bytes:
        """Return text as UTF-8, with a byte order mark if this file has one."""
        mark = codecs.BOM_UTF8 if (self.raw or b"").startswith(codecs.BOM_UTF8) else b""
        return mark + text.encode(errors="backslashreplace")

    def replace(self, content: bytes | None) -> None:
        """Write the file, or remove it for None, unless another program has changed it since it was read."""
        if self._read() != self.raw:
            raise BadInput(f"{self.path} was changed by another program meanwhile: run this command again")
        if content is None:
            self.path.unlink(missing_ok=True)
            return
        self._target.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if self.raw is None else stat.S_IMODE(self._target.stat().st_mode)
        write_durably(self._target, content)
        self._target.chmod(mode)

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(str(error.strerror)) from error


class SettingsFile(TextFile):
    """A JSON or TOML file, by its suffix. A missing or blank file has no settings."""

    def __init__(self, path: Path, *, is_strict: bool = False) -> None:
        """JSON may have comments and trailing commas, unless `is_strict` says that the client would reject them."""
        super().__init__(path)
        self._is_strict = is_strict
        parse: Callable[[str], Any]
        if path.suffix == ".toml":
            parse, form = tomllib.loads, "TOML"
        elif is_strict:
            parse, form = json.loads, "JSON, which has no comments or trailing commas"
        else:
            parse, form = jsonc.loads, "JSON"
        try:
            self.data: dict[str, Any] = parse(self.text) if self.text.strip() else {}
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it is not valid {form} ({error})") from error
        if not isinstance(self.data, dict):
            raise self.refusal("it must hold one object")

    def read_again(self) -> "SettingsFile":
        return SettingsFile(self.path, is_strict=self._is_strict)

    def table(self, *keys: str) -> dict[str, Any]:
        """Return the object that these keys lead to, which is empty if a key is missing."""
        found = self.data
        for depth, key in enumerate(keys, 1):
            if not isinstance(found := found.get(key, {}), dict):
                raise self.refusal(f'"{".".join(keys[:depth])}" must be an object')
        return found

    def with_data(self, data: dict[str, Any]) -> bytes:
        """Return this JSON file's content with these settings. What they do not change stays byte for byte."""
        return self.encode(jsonc.with_value(self.text, data, self.newline))
