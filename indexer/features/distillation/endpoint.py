"""The back end for any OpenAI-compatible endpoint, such as Ollama's."""

import json
import os
import re
import time
import urllib.request
from http.client import HTTPException
from typing import Annotated, Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from indexer.features.distillation import prompt
from indexer.features.distillation.failure import CallFailed, failure_for
from logs.settings import Distill

_PATH = "/chat/completions"
_MOST_BYTES = 1_000_000
# Local models often put their reasoning, or a code fence, around the object.
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?|```\s*\Z", re.DOTALL)


class _Message(Struct):
    content: str


class _Choice(Struct):
    message: _Message


class _Usage(Struct):
    total_tokens: Annotated[int, Meta(ge=0, le=10**9)] = 0


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the key to an address that the user never named."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def ask(settings: Distill, text: str) -> tuple[Any, int]:
    """The answer, and the tokens that it took."""
    try:
        body = _send(_request(settings, text), settings.timeout_seconds)
    except HTTPError as error:
        with error:
            wait = error.headers.get("Retry-After", "")
            raise failure_for(error.code, float(wait) if wait.isdecimal() else 0) from error
    except URLError as error:
        raise CallFailed("unsent", f"cannot reach the `endpoint`: {error.reason}") from error
    except TimeoutError as error:
        raise CallFailed("output", f"no answer within `timeout_seconds` ({settings.timeout_seconds:g})") from error
    except ValueError as error:
        raise CallFailed("unsent", "the `endpoint`, or the key that `api_key_env` names, is malformed") from error
    except (HTTPException, OSError) as error:
        raise CallFailed("service", f"the endpoint's answer broke off ({type(error).__name__})") from error
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        output = json.loads(_WRAPPING.sub("", completion.choices[0].message.content))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CallFailed("output", "the model's answer is not JSON") from error
    return output, completion.usage.total_tokens if completion.usage else 0


def _request(settings: Distill, text: str) -> urllib.request.Request:
    address = urlsplit(settings.endpoint.strip())
    if address.scheme not in ("http", "https") or not address.hostname or not settings.model:
        raise CallFailed("unsent", "the openai back end needs a `model`, and an `endpoint` that starts with http(s)://")
    if address.username:
        raise CallFailed("unsent", "the `endpoint` must hold no password: name a variable in `api_key_env`")
    headers = {"Content-Type": "application/json"}
    if settings.api_key_env:
        if not (key := os.environ.get(settings.api_key_env, "").strip()):
            # Not quoted, since people paste the key itself here.
            raise CallFailed("unsent", "the variable that `api_key_env` names is not set in the leader's environment")
        headers["Authorization"] = f"Bearer {key}"
    shape = {"name": "notes", "strict": True, "schema": prompt.SCHEMA}
    body = {
        "model": settings.model,
        "messages": [{"role": "system", "content": prompt.SYSTEM}, {"role": "user", "content": text}],
        "response_format": {"type": "json_schema", "json_schema": shape},
        "max_tokens": prompt.ANSWER_TOKENS,
    }
    path = (address.path.rstrip("/").removesuffix(_PATH) or "/v1") + _PATH
    return urllib.request.Request(address._replace(path=path).geturl(), json.dumps(body).encode(), headers)


def _send(request: urllib.request.Request, seconds: float) -> bytes:
    is_local = urlsplit(request.full_url).hostname in ("localhost", "127.0.0.1", "::1")
    opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))
    deadline, body = time.monotonic() + seconds, b""
    with opener.open(request, timeout=seconds) as response:
        # The socket's own timeout starts again with every byte.
        while piece := response.read1(65536):
            body += piece
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > _MOST_BYTES:
                raise CallFailed("output", f"the endpoint's answer is over {_MOST_BYTES:,} bytes")
    return body
