"""Runs one pass of the command, and stays alive through Ctrl-C to collect what it wrote."""

import fcntl
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ttviz_core.basics.errors import TtvizError, first_line
from ttviz_core.record.events import Events

INNER = Path(__file__).with_name("inner")
SIGNALLED = 128


@dataclass(frozen=True)
class Pass:
    """`status` is as a shell gives it. `log` holds the output of any pass but the normal one, whose output is shown."""

    status: int
    is_interrupted: bool
    events: Events
    log: Path


def run_pass(
    command: Sequence[str],
    mode: Literal["normal", "dry", "perf"],
    folder: Path,
    environment: Mapping[str, str],
    *,
    say: Callable[[str], None],
    tests: Sequence[str] = (),
) -> Pass:
    """`folder` is made for the pass. Of a pytest run, any pass but the normal one runs only `tests`."""
    folder.mkdir()
    (folder / "events").touch()
    (folder / "tests").write_text(json.dumps(list(tests)))
    search = os.pathsep.join(filter(None, [str(INNER), environment.get("PYTHONPATH")]))
    environment = {**environment, "PYTHONPATH": search, "TTVIZ_RECORD_FOLDER": str(folder), "TTVIZ_RECORD_MODE": mode}
    log = folder / "output.log"
    with ExitStack() as stack:
        streams: dict[str, Any] = {}
        if mode != "normal":
            file = stack.enter_context(log.open("wb"))
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        # On a terminal the command stays in our process group, so it can read the keyboard and gets Ctrl-C itself.
        has_own_group = not _has_terminal()
        try:
            child = subprocess.Popen(command, env=environment, process_group=0 if has_own_group else None, **streams)
        except OSError as error:
            remedy = "Set variables before `ttviz`." if "=" in command[0] else "Give it as in: -- python model.py"
            raise TtvizError(f"{command[0]} cannot be run: {first_line(error)}. {remedy}") from error
        received = stack.enter_context(_passing_signals_to(child, has_own_group=has_own_group))
        status = child.wait()
        _wait_for_recorders(folder, received, say)
    status = SIGNALLED - status if status < 0 else status
    return Pass(status, bool(received), Events(folder), log)


def _has_terminal() -> bool:
    try:
        Path("/dev/tty").open().close()
    except OSError:
        return False
    return True


@contextmanager
def _passing_signals_to(child: subprocess.Popen[bytes], *, has_own_group: bool) -> Iterator[list[int]]:
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        if has_own_group:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, number)
        elif number != signal.SIGINT:
            child.send_signal(number)

    handlers = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _wait_for_recorders(folder: Path, received: list[int], say: Callable[[str], None]) -> None:
    """A Python that the command started may still be writing. A further Ctrl-C gives up on it."""
    earlier, has_said = len(received), False
    with (folder / "busy").open("a") as busy:
        while len(received) == earlier:
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(busy, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            if not has_said:
                say("Waiting for a Python that the command started to end and write its capture.")
                has_said = True
            time.sleep(0.1)
