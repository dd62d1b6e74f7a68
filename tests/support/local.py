"""The service layer and a stepped leader on one throwaway store, all in the test's process."""

import msgspec

from logs.db.connection import close_idle_readers
from logs.store import Store
from recall.service import memories
from recall.service.caller import Caller
from recall.service.forget import Selection, forget, plan_forget
from recall.service.notes import Author, NoteArguments, submit_note
from recall.service.search import search
from recall.service.search_arguments import SearchArguments
from recall.service.status import get_status
from tests.support.leader import SteppedLeader


class Local:
    def __init__(self, home):
        self.store = Store(home.store)
        self.caller = Caller(self.store, str(home.project))
        self._home = home
        home.cleanup.callback(close_idle_readers, self.store)
        self.restart_leader()

    def restart_leader(self):
        self.leader = SteppedLeader(self.store)
        self._home.cleanup.callback(self.leader.close)

    def submit(self, content, subject="", **arguments):
        return submit_note(self.caller, NoteArguments(subject, content, **arguments), Author("test"))

    def queue(self, content, **arguments):
        """Saves a note, and leaves it in the inbox."""
        return self.submit(content, **arguments).result()

    def save(self, content, **arguments):
        submitted = self.submit(content, **arguments)
        self.leader.commit()
        return submitted.result()

    def plan(self, *ids, **conditions):
        return plan_forget(self.caller, Selection(list(ids), **conditions))

    def forget(self, *ids, **conditions):
        forgotten = forget(self.caller, self.plan(*ids, **conditions)).forgotten
        self.leader.catch_up()
        return forgotten

    def search(self, query, **arguments):
        return msgspec.to_builtins(search(self.caller, SearchArguments(query, **arguments)).results)

    def get(self, key, **arguments):
        return msgspec.to_builtins(memories.get_memory(self.caller, memories.GetArguments(key, **arguments)))

    def problems(self):
        return [found.problem for found in get_status(self.caller).problems]
