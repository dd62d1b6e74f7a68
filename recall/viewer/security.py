"""Checks every request's host, origin, token and size.

Other users of this machine, and any page in the browser, can reach the port.
"""

import re
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logs import limits

# Any port is accepted, so that a tunnel works. A name that an attacker points at 127.0.0.1 does not match.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
# A character is at most four bytes, each of them percent-encoded.
_MAX_BODY_BYTES = 13 * limits.CONTENT_CHARS
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Forgotten text must not stay in the browser's cache.
    "cache-control": "no-store",
    # With `no-referrer`, our own forms would be sent with `Origin: null`.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class SecurityMiddleware:
    """Refuses a request that fails a check, and adds the security headers and the token's cookie to responses."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        # Ports share their cookies, so two viewers need two names.
        self._cookie = f"local-recall-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = self._refusal(request)
        lacks_cookie = not refusal and not self._is_token(request.cookies.get(self._cookie))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if lacks_cookie:
                    headers["set-cookie"] = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
                    # A client that keeps no cookies needs the token in a redirect too.
                    if target := headers.get("location"):
                        headers["location"] = f"{target}{'&' if '?' in target else '?'}token={self._token}"
            await send(message)

        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        """Return the response that refuses a request, or None if the request may go on."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not _OWN_HOST.fullmatch(host):
            return PlainTextResponse("The viewer answers only at 127.0.0.1 and localhost.\n", 403)
        if origin not in (None, f"http://{host}"):
            return PlainTextResponse("The viewer does not answer requests from other sites.\n", 403)
        if not any(map(self._is_token, (request.query_params.get("token"), request.cookies.get(self._cookie)))):
            advice = "Open the address that `local-recall ui` printed, token included. This page then works too.\n"
            return PlainTextResponse(advice, 401)
        if "transfer-encoding" in request.headers:
            return PlainTextResponse("Send the form with a Content-Length.\n", 411)
        if int(request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
            return PlainTextResponse(f"Too long: a note's limit is {limits.CONTENT_CHARS:,} characters.\n", 413)
        return None

    def _is_token(self, given: str | None) -> bool:
        return compare_digest((given or "").encode(errors="replace"), self._token.encode())
