"""A loopback stand-in for OpenAI's chat and responses APIs and for Gemini's API.

The same script drives every client: a tool is found by the end of its name, and gets those of the scripted
arguments that its schema declares. A request without tools is one for a title or a summary, and takes no step.
"""

import json
import re
import threading
import time
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TITLE = "A mock title"
_POLL_SECONDS = 0.5


class Step(NamedTuple):
    """One answer of the model: a text, or a call of the first tool whose name matches a pattern."""

    text: str = ""
    tool: str = ""
    arguments: dict | None = None
    until: str = ""
    """The step is repeated until a request has this text."""


class MockLlm:
    def __init__(self):
        self.script = deque()
        self.requests = []
        """The bodies of the requests that offered tools, oldest first."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def next_step(self, body, schemas):
        """The next step, with its tool's real name and arguments. `schemas` has each offered tool's, by name."""
        if not schemas:
            return Step(TITLE)
        self.requests.append(body)
        if self.script and self.script[0].until and self.script[0].until in json.dumps(body):
            self.script.popleft()
        step = self.script.popleft() if self.script else Step("Noted.")
        if step.until:
            self.script.appendleft(step)
            time.sleep(_POLL_SECONDS)
        if not step.tool:
            return step
        for name, schema in schemas.items():
            if re.fullmatch(step.tool, name):
                declared = schema.get("properties", {})
                return Step(step.text, name, {key: value for key, value in step.arguments.items() if key in declared})
        return Step(f"No tool matches {step.tool}.")


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _chat(mock, body):
    functions = [tool["function"] for tool in body.get("tools") or [] if "function" in tool]
    step = mock.next_step(body, {function["name"]: function.get("parameters", {}) for function in functions})
    message = {"role": "assistant", "content": step.text}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        message["tool_calls"] = [{"index": 0, "id": _new_id("call"), "type": "function", "function": function}]
    head = {"id": _new_id("chatcmpl"), "created": 0, "model": body["model"]}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    end = {"index": 0, "finish_reason": "tool_calls" if step.tool else "stop"}
    if not body.get("stream"):
        return head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    head["object"] = "chat.completion.chunk"
    last = head | {"choices": [end | {"delta": {}}], "usage": usage}
    return [head | {"choices": [{"index": 0, "delta": message}]}, last, "[DONE]"]


def _responses(mock, body):
    schemas = {}
    for tool in body.get("tools") or []:
        # Codex offers the tools of an MCP server as a namespace.
        for function in tool.get("tools", [tool]):
            namespace = f"{tool['name']} " if "tools" in tool else ""
            schemas[namespace + function.get("name", "")] = function.get("parameters", {})
    step = mock.next_step(body, schemas)
    if step.tool:
        namespace, _, name = step.tool.rpartition(" ")
        item = {"type": "function_call", "call_id": _new_id("call"), "name": name, "namespace": namespace or None}
        item["arguments"] = json.dumps(step.arguments)
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    response = {"id": _new_id("resp"), "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item | {"id": _new_id("item")}},
        {"type": "response.completed", "response": response},
    ]


def _gemini(mock, body):
    functions = [function for tool in body.get("tools") or [] for function in tool.get("functionDeclarations", [])]
    step = mock.next_step(body, {function["name"]: function.get("parametersJsonSchema", {}) for function in functions})
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if step.tool else {"text": step.text}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send({"object": "list", "data": [{"id": "mock-model", "object": "model"}]})

    def do_POST(self):
        mock, body = self.server.mock, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/chat/completions"):
            self._send(_chat(mock, body))
        elif self.path.endswith("/responses"):
            self._send(_responses(mock, body))
        elif ":streamGenerateContent" in self.path:
            self._send([_gemini(mock, body)])
        elif ":generateContent" in self.path:
            self._send(_gemini(mock, body))
        elif ":countTokens" in self.path:
            self._send({"totalTokens": 100})
        else:
            self.send_error(404)

    def _send(self, answer):
        """Send an object as JSON, and a list as server-sent events."""
        if isinstance(answer, list):
            events = (event if isinstance(event, str) else json.dumps(event) for event in answer)
            kind, text = "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        else:
            kind, text = "application/json", json.dumps(answer)
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
