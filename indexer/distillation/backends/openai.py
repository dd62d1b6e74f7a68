"""The back end for any OpenAI-compatible endpoint, such as Ollama's."""

import json
import os
import re
import time
from typing import Annotated, Any, NamedTuple
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
import msgspec
from msgspec import Meta, Struct

from indexer.distillation import prompt
from indexer.distillation.backends.errors import CallFailed, failure_for
from logs.settings import Distill

_PATH = "/chat/completions"
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
_MAX_BYTES = 1_000_000
# Local models often put their reasoning, or a code fence, around the object.
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?|```\s*\Z", re.DOTALL)


class _ChatMessage(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _ChatMessage
    finish_reason: str | None = None


class _Usage(Struct):
    total_tokens: Annotated[int, Meta(ge=0, le=10**9)] = 0


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class _HttpResponse(NamedTuple):
    status: int
    retry_after: str
    body: bytes


def ask(settings: Distill, text: str) -> tuple[Any, int]:
    """Return the model's answer, and the tokens that it took."""
    deadline = time.monotonic() + settings.timeout_seconds
    # Ollama silently ignores the newer name of this limit, so that is used only for a model that asks for it.
    response = _post(settings, _body(settings, text, "max_tokens"), deadline)
    if response.status == 400 and b"max_completion_tokens" in response.body:
        response = _post(settings, _body(settings, text, "max_completion_tokens"), deadline)
    if not 200 <= response.status < 300:
        raise failure_for(response.status, float(response.retry_after) if response.retry_after.isdecimal() else 0)
    return _parse_answer(response.body)


def _body(settings: Distill, text: str, limit_name: str) -> bytes:
    shape = {"name": "notes", "strict": True, "schema": prompt.SCHEMA}
    body = {
        "model": settings.model,
        "messages": [{"role": "system", "content": prompt.SYSTEM}, {"role": "user", "content": text}],
        "response_format": {"type": "json_schema", "json_schema": shape},
        limit_name: prompt.MAX_ANSWER_TOKENS,
    }
    return json.dumps(body).encode()


def _post(settings: Distill, body: bytes, deadline: float) -> _HttpResponse:
    # The client's own messages can quote the key, so only those about the connection are passed on.
    try:
        address = _address(settings)
        transport = httpx2.HTTPTransport(proxy=_proxy_for(address))
        # A redirect would take the key to an address that the user never named.
        with (
            httpx2.Client(transport=transport, timeout=settings.timeout_seconds, follow_redirects=False) as client,
            client.stream("POST", address.geturl(), content=body, headers=_headers(settings)) as response,
        ):
            return _HttpResponse(
                response.status_code, response.headers.get("Retry-After", ""), _read(response, deadline)
            )
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise CallFailed("unsent", f"cannot reach the `endpoint`: {error}") from error
    except (httpx2.TimeoutException, TimeoutError) as error:
        raise CallFailed("output", f"no answer within `timeout_seconds` ({settings.timeout_seconds:g})") from error
    except (httpx2.InvalidURL, httpx2.LocalProtocolError, ValueError) as error:
        cause = "the `endpoint`, its proxy, or the key that `api_key_env` names, is malformed"
        raise CallFailed("unsent", cause) from error
    except (httpx2.HTTPError, OSError) as error:
        raise CallFailed("service", f"the endpoint's answer broke off ({type(error).__name__})") from error


def _address(settings: Distill) -> SplitResult:
    address = urlsplit(settings.endpoint.strip())
    if address.scheme not in ("http", "https") or not address.hostname or not settings.model:
        raise CallFailed("unsent", "the openai back end needs a `model`, and an `endpoint` that starts with http(s)://")
    if address.username or address.password:
        raise CallFailed("unsent", "the `endpoint` must hold no password: name a variable in `api_key_env`")
    return address._replace(path=(address.path.rstrip("/").removesuffix(_PATH) or "/v1") + _PATH)


def _proxy_for(address: SplitResult) -> str | None:
    """Return the system's proxy for an address. What is meant for a local model never goes through one."""
    if address.hostname in _LOCAL_HOSTS or proxy_bypass(address.netloc):
        return None
    proxy = getproxies().get(address.scheme)
    if proxy and proxy.startswith("socks"):
        raise CallFailed("unsent", "a SOCKS proxy is not supported: name an HTTP proxy, or none")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _headers(settings: Distill) -> dict[str, str]:
    # Without compression, the limit on an answer's size also bounds the memory that it takes.
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    if settings.api_key_env:
        if not (key := os.environ.get(settings.api_key_env, "").strip()):
            # Not quoted, since people paste the key itself here.
            raise CallFailed("unsent", "the variable that `api_key_env` names is not set in the leader's environment")
        headers["Authorization"] = f"Bearer {key}"
    return headers


def _read(response: httpx2.Response, deadline: float) -> bytes:
    body = bytearray()
    for piece in response.iter_raw():
        body += piece
        # The client's own timeout starts again with every byte.
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > _MAX_BYTES:
            raise CallFailed("output", f"the endpoint's answer is over {_MAX_BYTES:,} bytes")
    return bytes(body)


def _parse_answer(body: bytes) -> tuple[Any, int]:
    cause = "the model's answer is not JSON"
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        choice = completion.choices[0]
        if choice.finish_reason == "length":
            cause = (
                f"the model used its {prompt.MAX_ANSWER_TOKENS:,} tokens, reasoning included, before it had answered"
            )
        output = json.loads(_WRAPPING.sub("", choice.message.content or ""))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CallFailed("output", cause) from error
    return output, completion.usage.total_tokens if completion.usage else 0
