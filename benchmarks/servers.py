"""Starting either app on loopback, and timing it from Chromium."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.measure import TTVIZ, Bench

_TIMEOUT_MS = 900_000
_IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


@dataclass(frozen=True)
class Server:
    url: str
    process: "subprocess.Popen[bytes]"
    started: float
    query: str = ""

    def peak_megabytes(self) -> float:
        """The peak resident memory of its processes, added up."""
        total = 0
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):
                if os.getpgid(int(folder.name)) == self.process.pid:
                    total += int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
        return total / 1024


class _Refuse(BaseHTTPRequestHandler):
    """Answers every request with an error, as it handles no method."""

    def log_message(self, *_: object) -> None:
        pass


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _wait(is_ready: Callable[[], object]) -> None:
    deadline = time.monotonic() + _TIMEOUT_MS / 1000
    while time.monotonic() < deadline:
        with suppress(OSError):
            if is_ready():
                return
        time.sleep(0.05)
    raise TimeoutError("The server did not start.")


@contextmanager
def _running(command: Sequence[object], port: int, settings: dict[str, object], health: str) -> Iterator[Server]:
    """Requests to other hosts go to a proxy that refuses them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Refuse) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        blocked = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy.server_port}")
        blocked["no_proxy"] = "127.0.0.1,localhost"
        added = blocked | {name.upper(): value for name, value in blocked.items()} | settings
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            env=environment | {name: str(value) for name, value in added.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
            _wait(lambda: direct.open(url + health).read())
            yield Server(url, process, started)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            proxy.shutdown()


@contextmanager
def ttviz(bench: Bench, *reports: Path, home: Path | None = None) -> Iterator[Server]:
    """With an empty library and cache, unless `home` is given."""
    port = _free_port()
    with tempfile.TemporaryDirectory(dir=bench.work) as empty:
        settings: dict[str, object] = {"TTVIZ_HOME": home or empty, "STREAMLIT_SERVER_HEADLESS": "true"}
        with _running([*TTVIZ, "app", *reports, "--port", port], port, settings, "/_stcore/health") as server:
            yield server


@contextmanager
def visualizer(bench: Bench, flag: str, report: Path) -> Iterator[Server]:
    """It tells the address of the opened report only to a web browser, so a script stands in for that."""
    programs, port = bench.peer("ttnn-visualizer==0.108.0"), _free_port()
    with tempfile.TemporaryDirectory(dir=bench.work) as name:
        home = Path(name)
        (home / "browser").write_text(f'#!/bin/sh\necho "$1" > "{home}/url"\n')
        (home / "browser").chmod(0o755)
        settings: dict[str, object] = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": home,
            "BROWSER": home / "browser",
            "APP_DATA_DIRECTORY": home / "app",
            "REPORT_DATA_DIRECTORY": home / "reports",
            "USAGE_RECORDING_DISABLED": "true",
            "GUNICORN_TIMEOUT": _TIMEOUT_MS // 1000,
        }
        command = [programs / "ttnn-visualizer", "--host", "127.0.0.1", "--port", port, flag, report]
        with _running(command, port, settings, "/") as server:
            _wait((home / "url").read_text)
            yield Server(server.url, server.process, server.started, (home / "url").read_text().strip().split("?")[1])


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
        self.page.set_default_timeout(_TIMEOUT_MS)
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

    def close(self) -> None:
        self.page.context.close()
