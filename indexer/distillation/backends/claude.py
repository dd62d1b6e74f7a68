"""The back end that runs Claude Code in print mode, with the user's own login."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any

import msgspec

from indexer.distillation import prompt
from indexer.distillation.backends import supervisor
from indexer.distillation.backends.errors import CallFailed, failure_for
from logs.settings import Distill

# No hooks, servers, tools or CLAUDE.md, and no transcript for us to read in turn.
_ISOLATION_FLAGS = (
    "--safe-mode",
    "--tools",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
_ENVIRONMENT = {
    # Otherwise an `@path` in a conversation makes the client read that file and send it.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
}
_TOKEN_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class _ClaudeOutput(msgspec.Struct):
    is_error: bool
    subtype: str = ""
    result: str | None = None
    api_error_status: int | None = None
    structured_output: Any = None
    usage: dict[str, Any] = {}


def ask(settings: Distill, text: str) -> tuple[Any, int]:
    """Return the model's answer, and the tokens that it took."""
    if (program := shutil.which(os.path.expanduser(settings.command))) is None:
        raise CallFailed("unsent", f"the command {settings.command!r} was not found: set `command` to its full path")
    model = settings.model or "haiku"
    command = [os.path.abspath(program), "-p", *_ISOLATION_FLAGS, "--max-turns", "3", "--model", model]
    command += ["--output-format", "json", "--system-prompt", prompt.SYSTEM, "--json-schema", json.dumps(prompt.SCHEMA)]
    process = _run(command, text, settings.timeout_seconds)
    try:
        result = msgspec.json.decode(process.stdout, type=_ClaudeOutput)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        last_error_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if process.returncode == supervisor.CANNOT_START:
            raise CallFailed("unsent", f"cannot run {program}: {last_error_line[:100]}") from error
        hint = ": update Claude Code" if "unknown option" in last_error_line else ""
        raise CallFailed("service", f"{program} gave no result (status {process.returncode}){hint}") from error
    if result.is_error:
        raise _failure(result)
    counts = (result.usage.get(name) for name in _TOKEN_COUNTS)
    return result.structured_output, sum(count for count in counts if isinstance(count, int))


def _failure(result: _ClaudeOutput) -> CallFailed:
    if result.api_error_status:
        return failure_for(result.api_error_status)
    if result.subtype.startswith("error_max"):
        return CallFailed("output", "the model gave no answer of the required shape")
    message = (result.result or "").lower()
    if "limit" in message:
        return CallFailed("rate limit", "the usage limit of the Claude account is reached")
    if "login" in message:
        return CallFailed("unsent", "Claude Code is not logged in")
    return CallFailed("service", "Claude Code could not reach the model")


def _run(command: list[str], text: str, seconds: float) -> "subprocess.CompletedProcess[bytes]":
    """Run a command under the supervisor, which ends it once the pipe is closed."""
    read_end, write_end = os.pipe()
    with (
        tempfile.TemporaryDirectory(prefix="local-recall-", ignore_cleanup_errors=True) as empty_folder,
        open(write_end, "wb") as pipe,
    ):
        with open(read_end, "rb") as child_input:
            # In a session of its own, so that what kills the leader's process group leaves it to tidy up.
            child = subprocess.Popen(
                [sys.executable, "-P", supervisor.__file__, *command],
                stdin=child_input,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=empty_folder,
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,
            )
        with child:
            try:
                pipe.write(json.dumps(text).encode() + b"\n")
                pipe.flush()
                output, errors = child.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise CallFailed("output", f"no answer within `timeout_seconds` ({seconds:g})") from None
            finally:
                pipe.close()
    return subprocess.CompletedProcess(command, child.returncode, output, errors)
