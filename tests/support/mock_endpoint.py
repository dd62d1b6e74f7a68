"""A loopback stand-in for an OpenAI-compatible endpoint."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockEndpoint(ThreadingHTTPServer):
    """Gives the `answers` in turn, then no notes. One is a list of notes, raw text, or a status with headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.calls = [], []
        self.refuses_max_tokens = False
        self.gate = threading.Event()
        """Clear it to hold the answers back."""
        self.gate.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def said(self):
        """The texts of the messages in each call."""
        records = (json.loads(call["messages"][1]["content"].partition("\n")[2]) for call in self.calls)
        return [[message["text"] for message in record["messages"]] for record in records]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "max_tokens" in body and self.server.refuses_max_tokens:
            self._send(400, {}, {"error": {"message": "Use 'max_completion_tokens' instead.", "param": "max_tokens"}})
            return
        answer = self.server.answers.pop(0) if self.server.answers else []
        self.server.calls.append(body | {"path": self.path, "authorization": self.headers["Authorization"]})
        self.server.gate.wait()
        status, headers = answer if isinstance(answer, tuple) else (200, {})
        content = answer if isinstance(answer, str) else json.dumps({"notes": answer})
        choice = {"message": {"content": content}, "finish_reason": "stop" if content else "length"}
        self._send(status, headers, {"choices": [choice], "usage": {"total_tokens": 700}})

    def _send(self, status, headers, body):
        reply = json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(reply)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *_):
        pass
