"""One folder can be spelled in several ways: in another case, and as Windows or as WSL sees it."""

import os
import re
import sys
import unicodedata
from contextlib import suppress

_DRIVE = re.compile(r"(?:\\\\\?\\)?([A-Za-z]):[\\/]")
_WSL_SHARE = re.compile(r"[\\/]{2}wsl(?:\$|\.localhost)[\\/][^\\/]+", re.IGNORECASE)
_MOUNTED_DRIVE = re.compile(r"/mnt/([a-z])(?:/|$)")


def local_form(path: str) -> str:
    r"""Return a path that Windows or WSL wrote as this system spells it: `C:\Work` is `/mnt/c/Work` under Linux."""
    if sys.platform == "win32":
        drive = _DRIVE.match(path) or _MOUNTED_DRIVE.match(path)
        return f"{drive[1].upper()}:\\{path[drive.end() :]}".replace("/", "\\") if drive else path
    if drive := _DRIVE.match(path):
        return f"/mnt/{drive[1].lower()}/{path[drive.end() :]}".replace("\\", "/")
    if share := _WSL_SHARE.match(path):
        return path[share.end() :].replace("\\", "/") or "/"
    return path.replace("\\", "/") if path.startswith("\\\\") else path


def ignores_case(path: str) -> bool:
    """Tell whether a path is on a volume that ignores case. The path need not exist."""
    if sys.platform == "win32" or _MOUNTED_DRIVE.match(path):
        return True
    return sys.platform == "darwin" and _found_in_other_case(path)


def folded(path: str) -> str:
    """Return a path without the differences in case and in accents' encoding that such a volume ignores."""
    return unicodedata.normalize("NFC", os.path.normcase(path).lower())


def path_key(path: str) -> str:
    """Return a text that is the same for every spelling of an absolute path without links."""
    return folded(path) if ignores_case(path) else path


def is_within(path: str, folder: str) -> bool:
    """Tell whether a path is a folder, or is below it."""
    if ignores_case(path):
        path, folder = folded(path), folded(folder)
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def as_on_disk(path: str) -> str:
    """Return an absolute path without links, in the case that its folders have on disk."""
    real = os.path.realpath(local_form(path))
    # Only on Windows does `realpath` correct the case itself.
    if sys.platform == "win32" or not ignores_case(real):
        return real
    corrected = os.sep
    for name in filter(None, real.split(os.sep)):
        corrected = os.path.join(corrected, _listed_name(corrected, name))
    return corrected


def _listed_name(folder: str, name: str) -> str:
    with suppress(OSError):
        if os.path.lexists(os.path.join(folder, name)) and name not in (names := os.listdir(folder)):
            return next((listed for listed in names if folded(listed) == folded(name)), name)
    return name


def _found_in_other_case(path: str) -> bool:
    """Try the nearest existing folder that has a letter in its name. Without one, assume the default of macOS."""
    while (parent := os.path.dirname(path)) != path:
        name = os.path.basename(path)
        if name.swapcase() != name and os.path.lexists(path):
            other = os.path.join(parent, name.swapcase())
            return os.path.exists(other) and os.path.samefile(path, other)
        path = parent
    return True
