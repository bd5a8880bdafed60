"""Running the app: in process through AppTest, or as a server for Chromium."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from tests.support import needs

_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
# A machine without a graphics card would imitate one, at great cost.
_NO_GPU = "--disable-gpu"
_IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def link(name, **parameters):
    """A new visitor, who arrives at this page's address."""
    app = AppTest.from_string("from ttviz_core.ui.shell import main\nmain()", default_timeout=90)
    # AppTest has no public way to start on another page than the first.
    app._page_hash = calc_hash(name)
    for key, value in parameters.items():
        app.query_params[key] = [str(item) for item in value] if isinstance(value, list) else str(value)
    return rerun(app)


def rerun(app):
    app.run()
    assert [error.message for error in app.exception] == []
    return app


def text(app):
    kinds = (
        app.title,
        app.header,
        app.subheader,
        app.markdown,
        app.caption,
        app.info,
        app.warning,
        app.error,
        app.success,
        app.code,
    )
    return "\n".join(element.value for kind in kinds for element in kind).replace("\\", "")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def process(command, ready_url, *, env=None, cwd=needs.ROOT):
    started = subprocess.Popen(
        [str(word) for word in command], cwd=cwd, env=os.environ | (env or {}), stdin=subprocess.DEVNULL
    )
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(300):
            assert started.poll() is None, f"{command[0]} exited"
            try:
                direct.open(ready_url, timeout=5).close()
                break
            except OSError:
                time.sleep(0.2)
        yield
    finally:
        started.terminate()
        try:
            started.wait(10)
        except subprocess.TimeoutExpired:
            started.kill()


@contextmanager
def server(*flags, env=None, port=None, base=""):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}{base}"
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "app.py",
        f"--server.port={port}",
        "--server.headless=true",
        *flags,
    ]
    with process(command, f"{url}/_stcore/health", env=env):
        yield url


@contextmanager
def chromium():
    program = needs.program("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[_LOOPBACK_ONLY, _NO_GPU])
        try:
            yield browser
        finally:
            browser.close()


def tab(browser, url):
    """A new visitor."""
    opened = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce").new_page()
    opened.set_default_timeout(30_000)
    opened.goto(url)
    return opened


def settle(opened):
    opened.wait_for_selector(f'{_IDLE} [data-testid="stMain"] [data-testid="stElementContainer"]', state="attached")
    opened.wait_for_timeout(400)
    opened.wait_for_selector(_IDLE)


def go(opened, title):
    """Moves through the menu, as a visitor does."""
    settle(opened)
    opened.locator(".st-key-menu a").filter(has=opened.get_by_text(title, exact=True)).click()
    opened.get_by_role("heading", name=title, exact=True).first.wait_for()
    settle(opened)


def choose(opened, label, option):
    """Picks from a list."""
    settle(opened)
    opened.get_by_role("combobox", name=label).first.click()
    opened.get_by_role("option", name=option, exact=True).click()
    settle(opened)


def click_row(opened, number, table=0):
    """Tables are drawn on a canvas, so rows are found by position."""
    settle(opened)
    grid, position = opened.get_by_test_id("stDataFrame").nth(table), {"x": 120, "y": 35 + 30 * number + 15}
    # The grid can miss a press that comes in the same frame as the pointer, which no hand could do.
    grid.hover(position=position)
    opened.wait_for_timeout(150)
    grid.click(position=position, delay=50)
