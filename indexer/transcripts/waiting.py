"""Keeps track of transcripts that end in an unfinished message, which can be finished without their token changing."""

import time

from indexer.transcripts.source import Transcript

_MOST_KEPT = 256
_FIRST_DELAY_SECONDS = 2.0


class WaitingTranscripts:
    """Says when to read each again. The delay doubles, because a client that was killed never finishes its message."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Transcript, float, float]] = {}
        """Each transcript, with its delay and the time at which it is due."""

    def add(self, transcript: Transcript) -> None:
        earlier, delay, due = self._waiting.pop(transcript.path, (None, 0.0, 0.0))
        now = time.monotonic()
        if earlier != transcript:
            delay, due = _FIRST_DELAY_SECONDS, now + _FIRST_DELAY_SECONDS
        elif due <= now:
            delay, due = 2 * delay, now + 2 * delay
        self._waiting[transcript.path] = transcript, delay, due
        if len(self._waiting) > _MOST_KEPT:
            del self._waiting[next(iter(self._waiting))]

    def discard(self, transcript: Transcript) -> None:
        self._waiting.pop(transcript.path, None)

    def holds(self, transcript: Transcript) -> bool:
        return transcript.path in self._waiting

    def due(self) -> list[Transcript]:
        now = time.monotonic()
        return [transcript for transcript, _, due in self._waiting.values() if due <= now]
