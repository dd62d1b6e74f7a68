"""Writes a command as a line for the system's shell, which on Windows is PowerShell, and reads such a line back."""

import re
import shlex
import sys
from collections.abc import Iterable

# PowerShell takes each of the typographic single quotes for a plain one.
_QUOTE = "['\u2018-\u201b]"
_POWERSHELL_WORD = re.compile(rf"\s+(?:([\w-]+)|'((?:(?!{_QUOTE}).|{_QUOTE}{{2}})*)')", re.DOTALL)


def is_windows() -> bool:
    return sys.platform == "win32"


def command_line(argv: list[str]) -> str:
    """Return a line that runs exactly these words: for PowerShell on Windows, and for a POSIX shell elsewhere."""
    if not is_windows():
        return shlex.join(argv)
    # Without `&`, PowerShell would print a quoted path, and not run it.
    return " ".join(["&", *map(_for_powershell, argv)])


def quote(word: str) -> str:
    """Return a word as the shell needs it to be written."""
    return _for_powershell(word) if is_windows() else shlex.quote(word)


def join(words: Iterable[str]) -> str:
    """Return these arguments as the shell needs them to be written."""
    return " ".join(map(quote, words))


def in_folder(folder: str, command: str) -> str:
    """Return a line that runs a command in a folder, and runs nothing if the folder is missing."""
    if is_windows():
        # The PowerShell that comes with Windows has no `&&`.
        return f"cd -LiteralPath {quote(folder)}; if ($?) {{ {command} }}"
    return f"cd {quote(folder)} && {command}"


def after_making(folder: str, command: str) -> str:
    """Return a line that makes a folder, and then runs a command."""
    return f"mkdir -Force {quote(folder)}; {command}" if is_windows() else f"mkdir -p {quote(folder)} && {command}"


def words_of(line: str) -> list[str]:
    """Return the words of a line in either form, or none if it cannot be parsed."""
    if line.startswith("& "):
        if _POWERSHELL_WORD.sub("", line) != "&":
            return []
        return [bare or re.sub(f"({_QUOTE}){_QUOTE}", r"\1", text) for bare, text in _POWERSHELL_WORD.findall(line)]
    try:
        return shlex.split(line)
    except ValueError:
        return []


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"-{0,2}[A-Za-z][A-Za-z-]*", word):
        return word
    return "'" + re.sub(_QUOTE, r"\g<0>\g<0>", word) + "'"
