"""Runs tasks side by side. Their progress and their errors reach the caller as if it had run them itself."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from ttviz_core.basics import progress

T = TypeVar("T")

_REPORT_SECONDS = 0.2


def run(title: str, tasks: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """The results, in order. After an error or an interruption, the other tasks end at their next report."""
    futures: list[Future[T]] = []
    latest = title, 0.0
    stopped = threading.Event()

    def pass_on(task: str, fraction: float) -> None:
        nonlocal latest
        if stopped.is_set():
            raise CancelledError
        latest = task, fraction

    def watched(task: Callable[[], T]) -> T:
        with progress.listening(pass_on):
            progress.report(title, sum(future.done() for future in futures), len(tasks))
            return task()

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures.extend(pool.submit(watched, task) for task in tasks)
            for future in futures:
                while not wait([future], timeout=_REPORT_SECONDS).done:
                    progress.report(*latest)
                future.result()
        finally:
            stopped.set()
    return [future.result() for future in futures]
