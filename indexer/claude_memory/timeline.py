"""Orders the versions of one file, from transcripts and from disk, as they happened."""

from bisect import bisect_right
from functools import cached_property

from msgspec import Struct

# How long after a file changed its transcript may say so: hooks run in between.
_TRANSCRIPT_LAG_SECONDS = 60
# A step in time that changes the order of two versions, and nothing else.
_EPSILON_SECONDS = 0.0001


class FileVersion(Struct, dict=True, omit_defaults=True):
    """The file as a call left it or, without a session, as it was found on disk. It is stored as JSON."""

    at: float
    after: list[int]
    """The keys of its entries."""
    before: list[int] | None = None
    """The keys of the entries that the call replaced, if the transcript tells."""
    is_whole: bool = True
    """Whether `before` and `after` cover the whole file, and not only what an Edit changed."""
    is_edit: bool = False
    call: str = ""
    session_id: str = ""
    thread: str = ""
    project: str = ""
    is_copy: bool = False
    """Whether the call is history that a forked session took over."""

    @cached_property
    def after_set(self) -> frozenset[int]:
        return frozenset(self.after)

    @cached_property
    def before_set(self) -> frozenset[int]:
        return frozenset(self.before or ())

    @property
    def added(self) -> frozenset[int]:
        return self.after_set - self.before_set


def in_order(versions: list[FileVersion]) -> list[FileVersion]:
    """Return the versions by time, each call once. Those from disk must be given in the order they were found."""
    originals: dict[str, FileVersion] = {}
    for version in sorted(versions, key=lambda version: (version.is_copy, version.session_id)):
        if version.session_id:
            originals.setdefault(version.call, version)
    calls = sorted(originals.values(), key=lambda call: (call.at, call.call))
    from_disk = _aligned([version for version in versions if not version.session_id], calls)
    return sorted([*calls, *from_disk], key=lambda version: version.at)


def _aligned(from_disk: list[FileVersion], calls: list[FileVersion]) -> list[FileVersion]:
    """Return the versions from disk, each dated just after the call that made it, whatever the file's time says."""
    newest_first: list[FileVersion] = []
    for index in reversed(range(len(from_disk))):
        version, previous = from_disk[index], from_disk[index - 1] if index else None
        at = min(version.at, newest_first[-1].at - 2 * _EPSILON_SECONDS) if newest_first else version.at
        start = max(bisect_right(calls, at, key=lambda call: call.at) - 1, 0)
        end = bisect_right(calls, at + _TRANSCRIPT_LAG_SECONDS, key=lambda call: call.at)
        call_times = [call.at for call in calls[start:end] if _may_have_made(call, version, previous)]
        if call_times:
            _, closest = min((abs(call_time - at), call_time) for call_time in call_times)
            at = closest + _EPSILON_SECONDS
        newest_first.append(FileVersion(min(at, newest_first[-1].at) if newest_first else at, version.after))
    return newest_first[::-1]


def _may_have_made(call: FileVersion, version: FileVersion, previous: FileVersion | None) -> bool:
    was_there_already = previous is not None and call.added and call.added <= previous.after_set
    return call.is_whole and call.after_set == version.after_set and not was_there_already
