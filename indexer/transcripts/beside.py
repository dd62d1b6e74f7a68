"""Reads the small files that a client keeps beside its transcripts, and only when they have changed."""

from collections.abc import Callable
from typing import TypeVar

from logs.signature import FileSignature, file_signature

_T = TypeVar("_T")


def cached_by_file(parse: Callable[[str], _T]) -> Callable[[str], _T | None]:
    """Decorate a function of a file's path, so that it runs again only once that file has changed.

    The decorated function returns None if there is no such file.
    """
    results: dict[str, tuple[FileSignature, _T]] = {}

    def cached(path: str) -> _T | None:
        if (signature := file_signature(path)) is None:
            results.pop(path, None)
            return None
        result = results.get(path)
        if result is None or result[0] != signature:
            result = results[path] = signature, parse(path)
        return result[1]

    return cached
