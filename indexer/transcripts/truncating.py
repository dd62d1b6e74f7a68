"""Reads a JSON Lines file whose client rewinds by cutting the file short at a prompt."""

from collections.abc import Callable, Iterator

from indexer.transcripts.events import Abandoned, Acted, Edited, Event, Ran, Said, Where
from indexer.transcripts.jsonl import JsonlReader

_BEGINNING, _END = "1970-01-02T00:00:00Z", "9999-01-01T00:00:00Z"


class TruncatingReader(JsonlReader):
    """Marks the turns that the file has lost: those whose time lies in a gap before a prompt, or after its end."""

    def events(self, budget_bytes: int, begin: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
        progress = self._progress
        if not progress.rewound:
            yield from super().events(budget_bytes, begin)
            return
        state = progress.state
        for offset, event in super().events(budget_bytes, begin):
            yield offset, event
            if isinstance(event, Said | Ran | Edited | Acted):
                if isinstance(event, Said) and event.kind == "prompt":
                    yield offset, _gap(event.where, state.get("latest", _BEGINNING), event.where.timestamp)
                if isinstance(event, Said) or not event.refused:
                    # The file may have been read while the client was writing it anew.
                    yield offset, Abandoned(event.where, [event.key], abandoned=False)
                state["latest"] = max(state.get("latest", _BEGINNING), event.where.timestamp)
        if self.at_end and "cwd" in self.labels:
            where = Where(self._transcript.session_id, "", self.labels["cwd"], None, "")
            yield progress.offset, _gap(where, state.get("latest", _BEGINNING), _END)


def _gap(where: Where, after: str, before: str) -> Abandoned:
    return Abandoned(where, between=(after, before), in_every_thread=True)
