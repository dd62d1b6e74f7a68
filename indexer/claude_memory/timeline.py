"""The versions of one file, from transcripts and from disk, in the order in which they happened."""

from bisect import bisect_right
from functools import cached_property

from msgspec import Struct

# How long after a file changed its transcript may say so: hooks run in between.
_LAG_SECONDS = 60
_MOMENT = 0.0001


class Version(Struct, dict=True, omit_defaults=True):
    """The file as a call left it or, without a session, as it was found on disk."""

    at: float
    after: list[int]
    before: list[int] | None = None
    is_whole: bool = True
    """If not, `before` and `after` hold only what an Edit changed."""
    is_edit: bool = False
    call: str = ""
    session_id: str = ""
    thread: str = ""
    project: str = ""
    is_copy: bool = False

    @cached_property
    def holds(self) -> frozenset[int]:
        return frozenset(self.after)

    @cached_property
    def found(self) -> frozenset[int]:
        return frozenset(self.before or ())

    @property
    def added(self) -> frozenset[int]:
        return self.holds - self.found


def timeline(versions: list[Version]) -> list[Version]:
    """Those from disk must be given in the order in which they were found."""
    originals: dict[str, Version] = {}
    for version in sorted(versions, key=lambda version: (version.is_copy, version.session_id)):
        if version.session_id:
            originals.setdefault(version.call, version)
    calls = sorted(originals.values(), key=lambda call: (call.at, call.call))
    found = _aligned([version for version in versions if not version.session_id], calls)
    return sorted([*calls, *found], key=lambda version: version.at)


def _aligned(found: list[Version], calls: list[Version]) -> list[Version]:
    """Put each version from disk just behind the call that made it, whatever the file's own time says."""
    aligned: list[Version] = []
    for number in reversed(range(len(found))):
        version = found[number]
        at = min(version.at, aligned[-1].at - 2 * _MOMENT) if aligned else version.at
        start = max(bisect_right(calls, at, key=lambda call: call.at) - 1, 0)
        near = calls[start : bisect_right(calls, at + _LAG_SECONDS, key=lambda call: call.at)]
        makers = [call.at for call in near if _may_have_made(call, version, found[number - 1] if number else None)]
        if makers:
            at = min((abs(made - at), made) for made in makers)[1] + _MOMENT
        aligned.append(Version(min(at, aligned[-1].at) if aligned else at, version.after))
    return aligned[::-1]


def _may_have_made(call: Version, version: Version, previous: Version | None) -> bool:
    was_there_already = previous is not None and call.added and call.added <= previous.holds
    return call.is_whole and call.holds == version.holds and not was_there_already
