import os
import queue
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"width": 360, "height": 740}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Handler(SimpleHTTPRequestHandler):
    """Serves files, and keeps what a page posts."""

    def do_POST(self):
        self.server.posted.put(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The book, built under a sub-path from the stored outputs, which nbval vouches for."""
    out = tmp_path_factory.mktemp("server") / "sub" / "path"
    command = [sys.executable, "-c", "from leeway.companion.command.cli import main; main()"]
    subprocess.run([*command, "build", "--stored", "--out", out], check=True)
    return out


@pytest.fixture(scope="package")
def server(site):
    handler = partial(Handler, directory=site.parent.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.posted = queue.Queue()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="package")
def address(server):
    return f"http://127.0.0.1:{server.server_port}/sub/path/"


@pytest.fixture(scope="package")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("NO BROWSER: put chromium on PATH, or name it in CHROMIUM, to test the site")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="package")
def shared_tabs(browser, address, site):
    """Tests share a tab, since a new one must load and compile the theme and MathJax again."""
    return {"served": _open(browser, address), "from disk": _open(browser, f"{site.as_uri()}/")}


@pytest.fixture
def tab(shared_tabs):
    yield from _watch(*shared_tabs["served"])


@pytest.fixture(params=["served", "from disk"])
def either_tab(request, shared_tabs):
    yield from _watch(*shared_tabs[request.param])


@pytest.fixture
def own_tab(browser, address):
    """For a test that changes the browser's settings."""
    page, problems = _open(browser, address)
    yield from _watch(page, problems)
    page.close()


def _open(browser, address):
    """A phone's screen, and the list of what goes wrong on it."""
    page = browser.new_page(base_url=address, viewport=PHONE, reduced_motion="reduce")
    problems = []
    page.on("request", lambda asked: asked.url.startswith(address) or problems.append(asked.url))
    page.on("response", lambda reply: reply.status < 400 or problems.append(reply.url))
    page.on("pageerror", lambda error: problems.append(str(error)))
    return page, problems


def _watch(page, problems):
    """Fail a test in which a script fails, a file is missing or a request is for another site."""
    problems.clear()
    page.set_viewport_size(PHONE)
    yield page
    assert problems == []
