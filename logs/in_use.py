"""Deleting and replacing files on Windows, which refuses while any process has them open.

Our own readers open a file only for a moment, as do virus scanners and backup programs, so it is enough to try again.
"""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

BLOCKS_REMOVAL = sys.platform == "win32"
"""Whether a file that is open or mapped cannot be deleted. Nothing may then keep a replaceable file open."""
_PAUSES = (0.002, 0.01, 0.03, 0.06, *[0.1] * 19)


def when_free(action: Callable[[], T]) -> T:
    """Do something to a file, and keep trying for 2 s while Windows refuses it."""
    for pause in _PAUSES if BLOCKS_REMOVAL else ():
        try:
            return action()
        except PermissionError:
            time.sleep(pause)
    return action()


def remove_file(path: Path) -> None:
    """Delete a file, if it exists."""
    when_free(lambda: path.unlink(missing_ok=True))


def remove_folder(folder: Path) -> None:
    when_free(lambda: shutil.rmtree(folder))
