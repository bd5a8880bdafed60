"""Keeps a graph capture running for as long as a device is open, and cuts it between tests.

A capture must end before its device closes. And in a dry pass no operation may run outside one, since its tensors have
no real addresses.
"""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import functools
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ttviz_report

FOLDER = os.environ.get("TTVIZ_RECORD_FOLDER", "")
MODE = os.environ.get("TTVIZ_RECORD_MODE", "normal")

_CAPTURING = {"enable_fast_runtime_mode": False, "enable_logging": True, "enable_graph_python_stack_traces": True}
# enable_graph_report makes tt-metal's own conftest write a report, which a later pass must not overwrite.
_SETTINGS = {
    "normal": {**_CAPTURING, "enable_detailed_buffer_report": True},
    "dry": {**_CAPTURING, "enable_detailed_buffer_report": False, "enable_graph_report": False},
    "perf": {"enable_fast_runtime_mode": True, "enable_logging": False, "enable_graph_report": False},
}
# Every way to open or close a device ends in one of these, in ttnn's compiled modules.
_OPENERS = ("open_device", "CreateDevice", "CreateDevices", "open_mesh_device")
_CLOSERS = ("close_device", "CloseDevice", "CloseDevices", "close_mesh_device")

_recorder: Recorder | None = None
_test: str | None = None


def tell(event: str, **facts: object) -> None:
    """Adds a line to the log that `ttviz record` reads. Its folder is gone if this process has outlived it."""
    line = json.dumps({"event": event, **facts}) + "\n"
    with contextlib.suppress(FileNotFoundError), Path(FOLDER, "events").open("a") as log:
        log.write(line)


def configure() -> None:
    """Done at the last moment before ttnn loads, so that settings made by a shell script or the program are kept."""
    tell("importing")
    try:
        own = json.loads(os.environ.get("TTNN_CONFIG_OVERRIDES") or "{}")
        os.environ["TTNN_CONFIG_OVERRIDES"] = json.dumps({**own, **_SETTINGS[MODE]})
    except (ValueError, TypeError):
        tell("problem", text="TTNN_CONFIG_OVERRIDES is not a JSON object. Correct it, or unset it.")


def attach(ttnn: Any) -> None:
    global _recorder
    tell("ttnn", python=sys.executable)
    if MODE == "perf":
        return
    if not hasattr(getattr(ttnn, "graph", None), "end_graph_capture_to_file"):
        tell("problem", text=f"The ttnn of {sys.executable} cannot write graph reports. Install a newer one.")
        return
    _recorder = Recorder(ttnn)


def enter_test(test: str | None, error: BaseException | None = None) -> None:
    """What follows belongs to this test, or to none. `error` is what cut the last one short."""
    global _test
    _test = test
    if _recorder:
        _recorder.cut(error)


class Recorder:
    def __init__(self, ttnn: Any) -> None:
        self.ttnn = ttnn
        # Held so that a device which is never closed lives until its capture is written.
        self.devices: list[Any] = []
        self.capture: Path | None = None
        self.thread = 0
        self.is_outermost = True
        self.operations = self.missed = 0
        self.held = contextlib.ExitStack()
        self.held.enter_context(ttnn.register_pre_operation_hook(self._count))
        ttviz_report.quieten(ttnn)
        self._wrap(_OPENERS, self._opening)
        self._wrap(_CLOSERS, self._closing)
        atexit.register(self.end)
        os._exit = self._exiting(os._exit)  # type: ignore[assignment]  # How multiprocessing's workers end.
        os.register_at_fork(after_in_child=self._forget)

    def begin(self) -> None:
        if self.capture or not self.devices or not Path(FOLDER).is_dir():
            return
        graph = self.ttnn.graph
        if not self.thread:
            self._guard_process()
        self.capture = Path(FOLDER, f"{time.time_ns()}-{os.getpid()}")
        self.thread = threading.get_ident()
        self.is_outermost = not graph.is_graph_capture_active()
        self.operations = self.missed = 0
        tell("began", capture=self.capture.name, test=_test, program=sys.argv)
        if MODE == "normal":
            graph.enable_detailed_buffer_tracing()
        graph.begin_graph_capture(graph.RunMode.NORMAL if MODE == "normal" else graph.RunMode.NO_DISPATCH)

    def end(self, error: BaseException | None = None) -> None:
        """Never raises, since the program's own outcome must not depend on the recording."""
        if not self.capture:
            return
        stopped_by = _describe(error or sys.exc_info()[1] or getattr(sys, "last_value", None))
        with _signals_deferred():
            folder, self.capture = self.capture, None
            try:
                self._write(folder, stopped_by)
            except Exception as failure:
                tell("problem", text=f"ttnn could not finish a report ({_describe(failure)}). See {folder}")
                tell("ended", capture=folder.name, operations=0)

    def cut(self, error: BaseException | None = None) -> None:
        self.end(error)
        self.devices = self._in_use()
        self.begin()

    def _write(self, folder: Path, stopped_by: str | None) -> None:
        graph = self.ttnn.graph
        if self.missed or threading.get_ident() != self.thread:
            text = "ttnn records only the thread that opened the device, and this program used another as well."
            tell("problem", text=f"{text} Open, use and close the device in one thread.")
            stopped_by = stopped_by or "work in another thread, which ttnn does not record"
        operations = self.operations if graph.is_graph_capture_active() else 0
        if operations:
            ttviz_report.write(self.ttnn, folder, is_outermost=self.is_outermost, stopped_by=stopped_by)
        elif graph.is_graph_capture_active():
            graph.end_graph_capture()
        tell("ended", capture=folder.name, operations=operations, stopped_by=stopped_by)

    def _count(self, *_: object) -> None:
        if threading.get_ident() == self.thread:
            self.operations += 1
        else:
            self.missed += 1

    def _in_use(self) -> list[Any]:
        """A device that the program has dropped closes by itself, and must do so before it can be opened again."""
        # Two references are the list's and the call's own.
        return [self.devices[i] for i in range(len(self.devices)) if sys.getrefcount(self.devices[i]) > 2]

    def _wrap(self, names: tuple[str, ...], wrapper: Callable[..., Any]) -> None:
        compiled = self.ttnn._ttnn
        for home in (compiled.device, compiled.multi_device):
            for name in filter(functools.partial(hasattr, home), names):
                original = getattr(home, name)
                wrapped = functools.wraps(original)(functools.partial(wrapper, original))
                for module in (home, self.ttnn.device, self.ttnn):
                    if getattr(module, name, None) is original:
                        setattr(module, name, wrapped)

    def _opening(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        tell("opening")
        if len(self._in_use()) < len(self.devices):
            self.cut()
        opened = original(*args, **kwargs)
        self.devices += [device for device in _devices_in([opened]) if not _is_among(device, self.devices)]
        self.begin()
        return opened

    def _closing(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        closed = _devices_in([*args, *kwargs.values()])
        self.end()
        self.devices = [device for device in self.devices if not _is_among(device, closed)]
        try:
            return original(*args, **kwargs)
        finally:
            self.begin()

    def _exiting(self, original: Callable[[int], None]) -> Callable[[int], None]:
        def end_and_exit(status: int) -> None:
            self.end()
            original(status)

        return end_and_exit

    def _forget(self) -> None:
        """A forked child must not write its parent's capture."""
        self.capture, self.thread = None, 0
        # Letting go of the devices would close them.
        self.inherited, self.devices = self.devices, []

    def _guard_process(self) -> None:
        # `ttviz record` waits for this lock, since a shell that is interrupted does not wait for its children.
        fcntl.lockf(os.open(Path(FOLDER, "busy"), os.O_RDWR | os.O_CREAT), fcntl.LOCK_SH)
        if _is_main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._terminated)

    def _terminated(self, number: int, _: object) -> None:
        self.end(SystemExit("terminated"))
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def _devices_in(values: list[Any]) -> list[Any]:
    """CreateDevices and CloseDevices deal in dictionaries of them."""
    return [device for value in values for device in (value.values() if isinstance(value, dict) else [value])]


def _is_among(device: object, devices: list[Any]) -> bool:
    return any(device is other for other in devices)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _describe(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code):
        return None
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])[:200]


@contextlib.contextmanager
def _signals_deferred() -> Iterator[None]:
    """Ctrl-C takes effect once the report is written."""
    received: list[int] = []
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if _is_main_thread() and signal.getsignal(number)]
    handlers = {number: signal.signal(number, lambda got, _: received.append(got)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
