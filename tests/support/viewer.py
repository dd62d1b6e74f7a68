"""A running `local-recall ui`, spoken to by a plain HTTP client that keeps no cookies."""

import http.client
import os
import re
import shutil
from contextlib import closing, contextmanager
from html import unescape
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import sync_playwright

_STAY_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ACTIVE_TEXT = """gadget <script>document.title = "ran"</script> <img src=/pixel onerror="document.title = 'ran'">
"></textarea></pre><style>body { display: none }</style> <iframe src="/pixel"></iframe> {{ 7 * 7 }}
[link](javascript:document.title='ran') [link](/pixel) <vscode://pixel> ![image](/pixel) ![image](data:image/png;a)
```"><b onclick=a>
<svg onload="document.title = 'ran'">
```"""
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium(folder):
    """A headless browser whose home is `folder`."""
    with sync_playwright() as playwright:
        env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_STAY_OFFLINE, env=env)


class Page(HTMLParser):
    def __init__(self, status, headers, html):
        super().__init__()
        self.html, self.status, self.headers = html, status, headers
        self.elements, self._texts = [], []
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self._texts.append(data)

    def links(self, starting=""):
        return [found["href"] for tag, found in self.elements if tag == "a" and found["href"].startswith(starting)]

    def links_named(self, name):
        return [
            unescape(href) for href in re.findall(rf'<a [^>]*?href="([^"]*)"[^>]*>{re.escape(name)}</a>', self.html)
        ]

    def rows(self):
        return [found["href"] for _, found in self.elements if found.get("class") == "row-link"]

    def field(self, name):
        return next(found["value"] for _, found in self.elements if found.get("name") == name)


class Viewer:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().decode().strip()
        parts = urlsplit(self.url)
        self.port, self.origin = parts.port, f"http://{parts.netloc}"
        [self.token] = parse_qs(parts.query)["token"]

    def exchange(self, path, body=None, headers=None):
        """Exactly this request: no token is added."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read().decode()

    def send(self, path, body=None, headers=None):
        return Page(*self.exchange(path, body, headers))

    def get(self, path, status=200, **query):
        page = self.send(self.signed(path, **query))
        assert page.status == status, f"{path} gave {page.status}: {page.text}"
        return page

    def post(self, path, status=200, **form):
        page = self.send(self.signed(path), urlencode(form, doseq=True), {"Origin": self.origin})
        page = self.send(page.headers["location"]) if page.status == 303 else page
        assert page.status == status, f"{path} gave {page.status}: {page.text}"
        return page

    def signed(self, path, **query):
        path = path.partition("#")[0]
        return path + ("&" if "?" in path else "?") + urlencode(query | {"token": self.token})


def start_viewer(home, **options):
    return Viewer(home.start("ui", "--no-open", "--port", 0, **options))
