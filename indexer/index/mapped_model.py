"""The store's copy of the model, whose weights every window maps in place of loading its own.

It is only a cache: without it, a window loads the model's own file. The leader writes each copy to a folder that is
named for the original file and for the copy's checksum, and never changes it.
"""

import logging
import os
import shutil
import zlib
from pathlib import Path
from typing import NamedTuple

from indexer.index import network
from logs.errors import describe
from logs.freed_memory import release_freed_memory
from logs.signature import FileSignature, file_signature

_NETWORK, _WEIGHTS = "network.onnx", "weights"

log = logging.getLogger(__name__)


class MappedModel(NamedTuple):
    network: str
    signatures: tuple[FileSignature | None, ...]
    """The state of its files. Touching a mapping past its file's end kills the process, so compare them before use."""


def find_copy(models: Path, original: str) -> MappedModel | None:
    """Return the copy of the network in the file `original`, as that file now is."""
    prefix = _prefix(original)
    for name in sorted(os.listdir(models)) if models.is_dir() else ():
        if name.startswith(prefix):
            signatures = tuple(file_signature(models / name / file) for file in (_NETWORK, _WEIGHTS))
            if None not in signatures:
                return MappedModel(str(models / name / _NETWORK), signatures)
    return None


class ModelCopier:
    """Keeps one sound copy in the store. Only the leader uses it."""

    def __init__(self, models: Path) -> None:
        self._models = models
        self._checked: tuple[str, MappedModel | None] | None = None

    def refresh(self, original: str) -> None:
        """Write the copy if it is missing or damaged. A failure is not tried again until a file changes."""
        prefix, found = _prefix(original), find_copy(self._models, original)
        if (prefix, found) == self._checked:
            return
        try:
            folder = Path(found.network).parent if found else None
            is_sound = folder is not None and folder.name.startswith(prefix + _checksum(folder))
            self._remove_all_but(folder if is_sound else None)
            if not is_sound:
                self._write(original, prefix)
                release_freed_memory()
        except Exception as error:  # ONNX Runtime raises plain exceptions
            log.warning("cannot copy the model, so each window loads its own: %s", describe(error))
            self._remove_all_but(None)
        self._checked = (prefix, find_copy(self._models, original))

    def _write(self, original: str, prefix: str) -> None:
        # A new name each time, because Windows keeps a damaged copy for as long as a window maps it.
        unique = os.urandom(4).hex()
        (folder := self._models / f"{unique}.tmp").mkdir(mode=0o700, parents=True)
        network.save_for_mapping(original, str(folder / _NETWORK), _WEIGHTS)
        folder.rename(self._models / f"{prefix}{_checksum(folder)}-{unique}")

    def _remove_all_but(self, kept: Path | None) -> None:
        for folder in set(self._models.glob("*")) - {kept}:
            # What Windows will not delete yet is left to the next leader.
            shutil.rmtree(folder, ignore_errors=True)


def _prefix(original: str) -> str:
    signature = file_signature(original)
    state = (original, signature and (signature.size, signature.mtime_ns))
    return f"{zlib.crc32(ascii(state).encode()):08x}-"


def _checksum(folder: Path) -> str:
    checksum = 0
    for name in (_NETWORK, _WEIGHTS):
        with open(folder / name, "rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
