"""A client's settings file, changed with its links, permissions and layout kept."""

import codecs
import json
import os
import re
import stat
import tomllib
from pathlib import Path
from typing import Any

from logs.durable import write_durably
from logs.errors import BadInput

NOTHING_CHANGED = ", so nothing was changed"

_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


class SettingsFile:
    """A JSON or TOML file, by its suffix, as it was when read. A missing or blank file has no settings."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = Path(os.path.realpath(path))
        self.raw = self._read()
        """The file's bytes, or None if it does not exist."""
        try:
            self.text = (self.raw or b"").decode("utf-8-sig")
            parse = tomllib.loads if path.suffix == ".toml" else json.loads
            self.data: dict[str, Any] = parse(self.text) if self.text.strip() else {}
        except UnicodeDecodeError as error:
            raise self.refusal("it is not UTF-8 text") from error
        except (ValueError, RecursionError) as error:
            form = "TOML" if path.suffix == ".toml" else "JSON, which has no comments or trailing commas"
            raise self.refusal(f"it is not valid {form} ({error})") from error
        if not isinstance(self.data, dict):
            raise self.refusal("it must hold one object")
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    def refusal(self, cause: str) -> BadInput:
        """Return the error that says why this file cannot be used."""
        return BadInput(f"cannot use {self.path}{NOTHING_CHANGED}: {cause}")

    def table(self, key: str) -> dict[str, Any]:
        """Return the object under a top-level key, which is empty if the key is missing."""
        if not isinstance(found := self.data.get(key, {}), dict):
            raise self.refusal(f'"{key}" must be an object')
        return found

    def check_writable(self) -> None:
        """Refuse a read-only file. Replacing a file needs no permission on it, so nothing else would."""
        if self.raw is not None and not self._target.stat().st_mode & stat.S_IWUSR:
            raise self.refusal("it is read-only")

    def as_json(self, data: dict[str, Any]) -> bytes:
        """Return settings as JSON, with this file's indentation and line endings."""
        indent = _INDENT.search(self.text)
        text = json.dumps(data, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        return self.encode(text.replace("\n", self.newline))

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
