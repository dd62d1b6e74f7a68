"""One editor window: an MCP server on stdio, spoken to in raw JSON-RPC."""

import json
import subprocess


class ToolFailed(Exception):
    """The server answered a call with an error, or closed its output."""


class Window:
    def __init__(self, process: subprocess.Popen):
        self.process = process
        self.pid = process.pid
        self._last_id = 0
        self._early = {}
        self._hello = self.send(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo={"name": "window", "version": "0"},
        )

    def ready(self):
        self.greeting = self.receive(self._hello)
        self._write({"method": "notifications/initialized"})
        return self

    def send(self, method, /, **params):
        self._last_id += 1
        self._write({"id": self._last_id, "method": method, "params": params})
        return self._last_id

    def receive(self, request):
        while request not in self._early:
            if not (line := self.process.stdout.readline()):
                raise ToolFailed("the server closed its output")
            message = json.loads(line)
            if "method" not in message:
                self._early[message["id"]] = message
        reply = self._early.pop(request)
        if "error" in reply:
            raise ToolFailed(reply["error"]["message"])
        if reply["result"].get("isError"):
            raise ToolFailed(reply["result"]["content"][0]["text"])
        return reply["result"]

    def text(self, tool, /, _meta=None, **arguments):
        extra = {"_meta": _meta} if _meta else {}
        content = self.receive(self.send("tools/call", name=tool, arguments=arguments, **extra))["content"]
        return "".join(block["text"] for block in content)

    def call(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def save(self, content, subject="a note", **arguments):
        return self.call("episodic_create", subject=subject, content=content, **arguments)

    def search(self, query, **arguments):
        return self.call("episodic_search", query=query, **arguments)["results"]

    def close(self):
        self.process.stdin.close()
        self.process.wait(20)

    def _write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
