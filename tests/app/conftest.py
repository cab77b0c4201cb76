"""The real command in a process of its own, and a real browser.

The browser lasts for one module: while Playwright runs, no other event loop can run on this thread.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from app.driver import Tab
from support.endpoint import Endpoint
from support.waiting import PATIENCE

DELAYS = Path(__file__).with_name("delays.js").read_text(encoding="utf-8")
IS_SLOW = os.environ.get("SHELF_SLOW_PAGE") == "1"  # to find a step that doesn't wait for the one before it
WITH_GRACE = "import shelf.app.channel; shelf.app.channel.GRACE_SECONDS = {}; import shelf.__main__"


class App:
    def __init__(self, folder, *words, config=None, env=(), grace=None):
        """`grace` is how long a request outlives its page. A busy machine's reload can outlast the usual."""
        program = ["-m", "shelf"] if grace is None else ["-c", WITH_GRACE.format(grace)]
        if config:
            (folder / "mcp.json").write_text(json.dumps(config), encoding="utf-8")
            words = (*words, "--config", str(folder / "mcp.json"))
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("ANTHROPIC_", "SHELF_"))}
        self.folder = folder
        with (folder / "stderr").open("wb") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, *program, "app", *words],
                env=clean | {"SHELF_HOME": str(folder / "home"), "TMPDIR": str(folder)} | dict(env),
                stdout=subprocess.PIPE,
                stderr=stderr,
                encoding="utf-8",
            )
        self.url = self.process.stdout.readline().strip()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(encoding="utf-8")

    def close(self):
        with self.process:
            self.process.terminate()
        assert "Traceback" not in self.stderr


@pytest.fixture(scope="module")
def start_app(tmp_path_factory):
    def start(*words, browser=False, **settings):
        app = App(tmp_path_factory.mktemp("app"), *words, *([] if browser else ["--no-browser"]), **settings)
        apps.callback(app.close)
        return app

    with ExitStack() as apps:
        yield start


class SlowEndpoint(Endpoint):
    """Sends a reply up to the word PAUSE, and the rest once `go_on` is set."""

    go_on = threading.Event()

    def handle(self, request, body):
        status, kind, content = self.respond(request.path, body)
        first, paused, rest = content.partition(b"PAUSE")
        request.reply(status, first, kind)
        if paused:
            self.go_on.wait(PATIENCE)
            request.wfile.write(rest)


@pytest.fixture(scope="module")
def endpoint():
    with SlowEndpoint() as endpoint:
        yield endpoint


@pytest.fixture
def script(endpoint):
    endpoint.replies.clear()
    endpoint.requests.clear()
    endpoint.go_on.clear()
    yield lambda *replies: endpoint.replies.extend(replies)
    endpoint.go_on.set()


def no_browser(reason):
    (pytest.fail if os.environ.get("SHELF_REQUIRE_BROWSER") == "1" else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        no_browser("Playwright is not installed. Run: uv sync --all-groups")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            no_browser("There is no Chromium. Run: uv run playwright install chromium")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_tab(browser):
    def open_tab(app=None, *, page=None, connecting=0):
        tabs.append(tab := Tab(page or context.new_page()))
        if IS_SLOW:
            context.new_cdp_session(tab.page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
        if app:
            tab.page.goto(app.url)
        tab.wait_until_drawn()
        tab.expect(".server[data-state$=connecting]").to_have_count(connecting)
        return tab

    tabs = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(DELAYS + ("delays.maxLagMs = 400;" if IS_SLOW else ""))
        yield open_tab
        for tab in tabs:
            if not tab.page.is_closed():
                tab.wait_until_idle()  # a request outlives its page, and would take the next test's replies
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(open_tab, app):
    return open_tab(app)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """For the journal of a module's servers."""
    return tmp_path_factory.mktemp("log") / "journal"
