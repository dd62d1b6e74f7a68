"""Who the viewer answers, and how the command starts and stops."""

import signal
import socket
import sys
from urllib.parse import urlencode

import psutil
import pytest

from tests.support.home import wait_until
from tests.support.viewer import Viewer, start_viewer

PATHS = ("/", "/sessions", "/notes", "/notes/new", "/lost", "/health", "/static/viewer.js")


def test_every_address_needs_the_token_in_the_query_or_the_cookie(home):
    viewer = start_viewer(home)
    cookie, *attributes = viewer.get("/").headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    for path in (*PATHS, "/nowhere"):
        for refused in (
            viewer.send(path),
            viewer.send(f"{path}?token="),
            viewer.send(f"{path}?token=%C3%A9{viewer.token[1:]}"),
            viewer.send(path, headers={"Cookie": cookie[:-1]}),
        ):
            assert (refused.status, refused.headers["set-cookie"]) == (401, None)
            assert "local-recall ui" in refused.text
    assert {viewer.send(path, headers={"Cookie": cookie}).status for path in PATHS} == {200}
    assert not home.store.exists(), "looking creates nothing"


def test_another_host_or_origin_is_refused_even_with_the_token(home):
    viewer, note = start_viewer(home), urlencode({"content": "planted"})
    for host in ("recall.example", f"recall.example:{viewer.port}", "127.0.0.1.recall.example", ""):
        assert viewer.send(viewer.signed("/"), headers={"Host": host}).status == 403
    for origin in ("http://recall.example", "null", f"http://127.0.0.1:{viewer.port + 1}"):
        assert viewer.send(viewer.signed("/notes"), note, {"Origin": origin}).status == 403
    assert viewer.send("/notes", note, {"Origin": viewer.origin}).status == 401
    assert "planted" not in viewer.get("/notes").text
    assert viewer.send(viewer.signed("/"), headers={"Host": f"localhost:{viewer.port}"}).status == 200


def test_every_reply_has_a_strict_policy_and_is_not_cached(home):
    viewer = start_viewer(home)
    for reply in (viewer.get("/"), viewer.get("/nowhere", 404), viewer.get("/static/icon.svg"), viewer.send("/")):
        policy = dict(rule.split(" ", 1) for rule in reply.headers["content-security-policy"].split("; "))
        assert set(policy.values()) == {"'none'", "'self'"}
        assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
        assert reply.headers["cache-control"] == "no-store"


def test_bad_requests_are_refused_with_their_cause(home):
    viewer = start_viewer(home)
    for path, status, cause in [
        ("/?since=some-day", 400, "since must be a date"),
        ("/?since=2026-02-01&until=2026-01-01", 400, "later than until"),
        ("/?kind=poem", 400, "kind must be one of"),
        ("/?q=" + "x" * 10_001, 400, "query is too long"),
        ("/notes?page=0", 400, "page must be a number"),
        ("/sessions?page=" + "9" * 5000, 400, "page must be a number"),
        ("/health?until=0001-01-01", 400, "until must be a date"),
        ("/forget", 400, "say what to forget"),
        ("/forget?session=unknown", 404, "nothing of that session"),
        ("/memories/%00%FF", 404, "no memory has the id"),
        ("/sessions/unknown", 404, "no session has the id"),
    ]:
        assert cause in viewer.get(path, status).text
    assert "UTF-8" in viewer.send(viewer.signed("/notes"), "content=%FF").text
    assert viewer.send(viewer.signed("/notes"), "", {"Content-Length": "99000000"}).status == 413


def test_it_listens_on_loopback_alone_and_a_taken_port_is_explained(home):
    viewer = start_viewer(home)
    sockets = psutil.Process(viewer.process.pid).net_connections()
    assert [found.laddr for found in sockets if found.status == "LISTEN"] == [("127.0.0.1", viewer.port)]
    second = home.run("ui", "--no-open", "--port", viewer.port, check=False)
    assert (second.returncode, second.stdout) == (2, "")
    assert f"cannot listen on port {viewer.port}" in second.stderr


def test_two_viewers_get_their_own_ports_and_tokens(home):
    first, second = (Viewer(home.start("ui", "--no-open")) for _ in range(2))
    assert first.port != second.port
    assert second.send(first.signed("/")).status == 401


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script and SIGINT")
def test_it_opens_the_browser_and_stops_on_ctrl_c(home):
    browser, opened = home.root / "browser", home.root / "opened"
    browser.write_text('#!/bin/sh\nprintf %s "$1" > "$HOME/opened"\n')
    browser.chmod(0o700)
    viewer = Viewer(home.start("ui", "--port", 0, env={"BROWSER": str(browser)}))
    wait_until(lambda: opened.exists() and opened.read_text() == viewer.url)
    viewer.get("/")
    with socket.create_connection(("127.0.0.1", viewer.port)):
        viewer.process.send_signal(signal.SIGINT)
        assert viewer.process.wait(20) == 0
