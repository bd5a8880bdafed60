"""Starting the apps on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.measure import TTVIZ, Bench, environment

TIMEOUT_SECONDS = 300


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

    def cpu_seconds(self) -> float:
        """So far, with that of the children that have ended."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class _Refuse(BaseHTTPRequestHandler):
    """Answers every request with an error, as it handles no method."""

    def log_message(self, *_: object) -> None:
        pass


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _wait(is_ready: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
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
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            env=environment(**added),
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
def bare_streamlit() -> Iterator[Server]:
    port = _free_port()
    flags = (
        "server.headless=true",
        "server.address=127.0.0.1",
        f"server.port={port}",
        "browser.gatherUsageStats=false",
    )
    command = [sys.executable, "-m", "streamlit", "run", Path(__file__).with_name("bare_app.py")]
    with _running([*command, *(f"--{flag}" for flag in flags)], port, {}, "/_stcore/health") as server:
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
            "GUNICORN_TIMEOUT": TIMEOUT_SECONDS,
        }
        command = [programs / "ttnn-visualizer", "--host", "127.0.0.1", "--port", port, flag, report]
        with _running(command, port, settings, "/") as server:
            _wait((home / "url").read_text)
            yield Server(server.url, server.process, server.started, (home / "url").read_text().strip().split("?")[1])
