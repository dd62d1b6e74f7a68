"""What the hook processes of one session must agree on. They keep it in the session's shown-log."""

from logs import clock
from logs.store import Store
from recall.service.shown_log import ShownLog

_ANSWERED, _BRIEF_DUE, _BRIEF_TAKEN = "hook:", "brief-due:", "brief-taken:"


class SessionState:
    def __init__(self, store: Store, session_id: str) -> None:
        # A hook does not create the store, and a log without a session keeps nothing.
        self._is_kept = bool(session_id) and store.home.is_dir()
        self._log = ShownLog(store, session_id if self._is_kept else "")

    def likely_source(self) -> str:
        """Return how the session started, for a client that does not say: it is resumed if a hook has seen it."""
        return "resume" if self._log.keys() else "startup"

    def is_answered_by(self, installed_for: str, event: str) -> bool:
        """Tell whether the hook that was installed for this client answers an event. The first to ask always does."""
        own_key = f"{_ANSWERED}{event}:{installed_for}"
        if own_key in self._log.keys():  # noqa: SIM118
            return True
        return bool(self._log.claim([_ANSWERED + event]) and self._log.claim([own_key]))

    def defer_brief(self, source: str) -> None:
        self._log.claim([f"{_BRIEF_DUE}{clock.now()} {source}"])

    def take_deferred_brief(self) -> str | None:
        """Return how the session last started, if no prompt has had the brief since. Only one caller gets it."""
        keys = self._log.keys()
        # Without any record, the hook at the session's start was late, or ran before there was a store.
        latest = max((key for key in keys if key.startswith(_BRIEF_DUE)), default=f"{_BRIEF_DUE} startup")
        taken = _BRIEF_TAKEN + latest.removeprefix(_BRIEF_DUE)
        is_due = self._is_kept and taken not in keys and self._log.claim([taken])
        return latest.partition(" ")[2] if is_due else None
