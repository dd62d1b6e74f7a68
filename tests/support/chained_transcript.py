"""Writes a Claude Code transcript whose lines name their parents, with a queue and rewinds."""

from tests.support.transcript import Transcript

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


class ChainedTranscript(Transcript):
    def __init__(self, home, **fields):
        plain = home.transcript(**fields)
        super().__init__(plain.path.parent, plain.cwd, plain.session_id, **plain.fields)
        self.last = None

    def record(self, kind, content, **fields):
        record = super().record(kind, content, parentUuid=self.last, **fields)
        self.last = record["uuid"]
        return record

    def go_back(self, parent):
        self.last = parent
        return self

    def system(self, subtype, content=None):
        return self.append(self.record("system", None, subtype=subtype) | {"content": content})

    def queue(self, operation, content=None, **fields):
        time = super().record("queue-operation", None)["timestamp"]
        return self.append(
            {"type": "queue-operation", "operation": operation, "timestamp": time, "content": content} | fields
        )

    def attach(self, text):
        return self.append(self.record("attachment", None, attachment={"type": "queued_command", "prompt": text}))
