"""Sessions that use a memory file, and record it the way Claude Code does."""

import difflib
import os
import re
from datetime import UTC, datetime, timedelta


class MemoryFile:
    """One file and one clock, which starts an hour ago."""

    def __init__(self, home, name="MEMORY.md", folder=None, project=None):
        self.home, self.project = home, project or home.project
        self.path = (folder or home.transcript(self.project).path.parent / "memory") / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.moment = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)

    def tick(self, seconds=10):
        self.moment += timedelta(seconds=seconds)
        return self.moment

    def text(self):
        return self.path.read_text(encoding="utf-8") if self.path.exists() else None

    def put(self, text, seconds=10):
        """As a person does."""
        self.path.write_bytes(text.encode())
        os.utime(self.path, (at := self.tick(seconds).timestamp(), at))

    def session(self, name, *, loads=True, records="all", **fields):
        """`records` is `all`, `patch` as for a large file, or `nothing` as for a subagent."""
        session = Session(self, name, records, {"version": "2.1.358"} | fields)
        if loads and self.text():
            loaded = {"path": str(self.path), "type": "AutoMem", "content": self.text().strip()}
            session.attach(type="instructions", files=[loaded])
        return session


class Session:
    def __init__(self, file, name, records, fields):
        self.file, self.records = file, records
        self.transcript = file.home.transcript(file.project, session_id=name, began=file.tick(), **fields)
        self.transcript.prompt("carry on")

    def attach(self, **attachment):
        self.transcript.moment = self.file.tick()
        self.transcript.append(self.transcript.record("attachment", "", attachment=attachment))
        return self

    def call(self, tool, arguments, output="ok", result=None, seconds=10):
        # The file changes a little before the transcript says so.
        self.transcript.moment = self.file.tick(seconds) - timedelta(seconds=1.99)
        self.transcript.tool(tool, arguments, output, result=None if self.records == "nothing" else result)
        return self

    def read(self, limit=None):
        lines = self.file.text().split("\n")[:limit]
        output = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
        arguments = {"file_path": str(self.file.path), "limit": limit}
        return self.call("Read", arguments, output, {"type": "text", "file": {"content": "\n".join(lines)}})

    def write(self, text, *, over=None, seconds=10):
        """`over` is what the call found, if the file changed again before it wrote."""
        return self._change("Write", {"content": text}, over or self.file.text(), text, seconds)

    def edit(self, old, new):
        before = self.file.text()
        assert old in before
        return self._change("Edit", {"old_string": old, "new_string": new}, before, before.replace(old, new, 1), 10)

    def _change(self, tool, arguments, before, after, seconds):
        self.file.put(after, seconds)
        result = {"originalFile": before if self.records == "all" else None, "structuredPatch": hunks(before, after)}
        if tool == "Write":
            result |= {"type": "create" if before is None else "update", "content": after}
        return self.call(tool, {"file_path": str(self.file.path), **arguments}, result=result, seconds=0)


def hunks(before, after):
    found = []
    if before is not None:
        for line in list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]:
            if header := re.match(r"@@ \S+ \+(\d+)(?:,(\d+))? @@", line):
                found.append({"newStart": int(header[1]), "newLines": int(header[2] or 1), "lines": []})
            else:
                found[-1]["lines"].append(line)
    return found
