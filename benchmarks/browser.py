"""Timing an app from Chromium."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.servers import TIMEOUT_SECONDS
from ttviz_core.ui.navigation import PAGES

_IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


@contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach loopback only."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        raise SystemExit("These benchmarks need Chromium on PATH.")
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[rules, "--no-proxy-server"])
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """One visitor."""

    def __init__(self, browser: Browser) -> None:
        self.page: Page = browser.new_context(viewport={"width": 1366, "height": 900}).new_page()
        self.page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        self.received = 0

    def count_bytes(self) -> None:
        """From now on, `received` counts bytes over HTTP and WebSocket. That takes CPU from both sides."""
        session = self.page.context.new_cdp_session(self.page)
        session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        session.on("Network.loadingFinished", lambda event: self._count(event["encodedDataLength"]))
        # Binary frames are reported in Base64.
        session.on("Network.webSocketFrameReceived", lambda e: self._count(len(e["response"]["payloadData"]) * 3 // 4))

    def _count(self, size: int) -> None:
        self.received += size

    def _has(self, selector: str) -> None:
        if "text" in selector:
            self.page.wait_for_selector(selector, state="attached")
        else:
            # Playwright's own wait looks only twice a second, which is a tenth of the shorter times.
            self.page.wait_for_function("css => !!document.querySelector(css)", arg=selector, polling=25)

    def shows(self, selector: str) -> None:
        """Waits until the element is there and the browser has drawn two more frames, so it is free for input."""
        self._has(selector)
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def shows_ttviz(self, selector: str) -> None:
        """Also waits for the page's script to end, and for every chart and table to replace its placeholder."""
        self._has(selector)
        self.page.wait_for_function(
            """idle => document.querySelector(idle) && !document.querySelector('[data-testid="stSkeleton"]')
                && [...document.querySelectorAll('[data-testid="stPlotlyChart"]')]
                    .every(c => c.querySelector('.main-svg'))""",
            arg=_IDLE,
        )
        self.shows(_IDLE)

    def go(self, name: str) -> float:
        """Seconds from a click in ttviz's menu until the page is drawn."""
        title = PAGES[name].title
        link = self.page.locator(".st-key-menu a").filter(has=self.page.get_by_text(title, exact=True))
        link.hover()
        started = time.perf_counter()
        link.click()
        self.shows_ttviz(f'h1:has-text("{title}")')
        seconds = time.perf_counter() - started
        self.require_no_error()
        return seconds

    def require_no_error(self) -> None:
        if errors := self.page.get_by_test_id("stException").all_inner_texts():
            raise RuntimeError(f"{self.page.url} failed: {errors[0]}")

    def close(self) -> None:
        self.page.context.close()
