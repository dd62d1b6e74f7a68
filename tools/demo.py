"""`make demo`: three windows, a search, a killed leader and the takeover, all in a throwaway home."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import mcp
import psutil

COMMAND = str(Path(sys.executable).with_name("local-recall"))
Message = tuple[str, str | list[dict[str, Any]]]


def reply(text: str) -> Message:
    return "assistant", [{"type": "text", "text": text}]


def tool_call(name: str, arguments: dict[str, str], output: str, *, failed: bool = False) -> list[Message]:
    key = f"toolu_{uuid.uuid4().hex}"
    return [
        ("assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments}]),
        ("user", [{"type": "tool_result", "tool_use_id": key, "content": output, "is_error": failed}]),
    ]


POOL_EDIT = {"file_path": "shop/db.py", "old_string": "pool_size=5", "new_string": "pool_size=20, pool_pre_ping=True"}
POOL_ERROR = "TimeoutError: connection pool exhausted after 30 s"
SESSIONS: list[list[Message]] = [
    [
        ("user", "Checkout times out whenever we run a sale. Can you find out why?"),
        *tool_call("Bash", {"command": "pytest tests/load"}, POOL_ERROR, failed=True),
        *tool_call("Edit", POOL_EDIT, "The file was updated."),
        reply("The connection pool held five connections, and each order kept one. I raised it to twenty."),
    ],
    [
        ("user", "Totals are off by a cent now and then."),
        reply("Prices were floats. They are now whole cents, rounded once, after tax."),
    ],
    [
        ("user", "Pick a store for the carts."),
        reply("We will keep the carts in Redis, because it expires them for us."),
    ],
    [("user", "Look into the outage."), reply("Dropped Redis: it evicted keys under load. It is all in Postgres now.")],
]


class Demo:
    def __init__(self, home: Path) -> None:
        self._transcripts = home / ".claude" / "projects" / "shop"
        self._project = home / "shop"
        self._project.mkdir()
        # Nothing else is inherited, so no variable can point at a real store or real transcripts.
        inherited = {name: os.environ[name] for name in ("PATH", "LANG", "SYSTEMROOT") if name in os.environ}
        self._env = inherited | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "LOCAL_RECALL_HOME": str(home / "store"),
            "LOCAL_RECALL_EMBEDDER": "off",
        }

    async def perform(self) -> None:
        for number, messages in enumerate(SESSIONS):
            self._write_transcript(messages, datetime.now(UTC) - timedelta(weeks=len(SESSIONS) - number))
        server = mcp.StdioServerParameters(command=COMMAND, args=["serve"], env=self._env, cwd=self._project)
        async with AsyncExitStack() as stack:
            windows = [await stack.enter_async_context(mcp.Client(server)) for _ in range(3)]
            first = await await_leader(windows[0], lambda leader: True)
            self._run("index")
            self._show("Three windows are open, and one leader serves them all", "status")
            self._show("Any of them can ask a question", "ask", "where do we keep the carts?", "--max-tokens", "110")
            self._show("Or search the sessions", "search", "connection pool", "-n", "2")

            (leader,) = (child for child in psutil.Process().children(recursive=True) if child.pid == first["pid"])
            leader.kill()
            began = time.monotonic()
            await call(windows[1], "episodic_create", subject="Load tests", content="They need the staging database.")
            successor = await await_leader(windows[0], lambda leader: leader["pid"] != first["pid"])
            print(f"\n== kill -9 {first['pid']}, while a window saves a note")
            print(f"PID {successor['pid']} took over after {time.monotonic() - began:.2f} s.")
            self._run("index")
            self._show("The new leader", "status")
            self._show("The note was kept", "search", "staging")

    def _write_transcript(self, messages: list[Message], when: datetime) -> None:
        """Write a session as Claude Code does."""
        session_id = str(uuid.uuid4())
        shared = {"sessionId": session_id, "cwd": str(self._project), "timestamp": when.isoformat()}
        records = (
            shared | {"type": role, "uuid": str(uuid.uuid4()), "message": {"role": role, "content": content}}
            for role, content in messages
        )
        self._transcripts.mkdir(parents=True, exist_ok=True)
        (self._transcripts / f"{session_id}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    def _run(self, *arguments: str) -> str:
        return subprocess.check_output([COMMAND, *arguments], env=self._env, cwd=self._project, encoding="utf-8")

    def _show(self, heading: str, *arguments: str) -> None:
        print(f"\n== {heading}\n$ local-recall {shlex.join(arguments)}\n{self._run(*arguments).rstrip()}", flush=True)


async def call(window: mcp.Client, tool: str, **arguments: str) -> Any:
    result = await window.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content[0].text)
    return json.loads(result.content[0].text)


async def await_leader(window: mcp.Client, is_wanted: Callable[[Any], bool]) -> Any:
    async with asyncio.timeout(60):
        while not ((leader := (await call(window, "recall_status"))["leader"]) and is_wanted(leader)):
            await asyncio.sleep(0.02)
    return leader


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="recall-demo-") as folder:
        asyncio.run(Demo(Path(folder).resolve()).perform())
