"""Tasks that run side by side behave as if the caller had run them."""

import threading
import time

import pytest

from ttviz_core.basics import progress, together


def endless():
    while True:
        progress.report("Reading a large file", 1, 4)
        time.sleep(0.01)


def test_tasks_overlap_and_their_results_keep_their_order():
    both = threading.Barrier(2, timeout=10)
    tasks = [lambda name=name: (both.wait(), name)[1] for name in "abcd"]
    assert together.run("Working", tasks, threads=2) == [*"abcd"]


def test_an_error_reaches_the_caller_and_ends_the_other_tasks():
    started = []
    with pytest.raises(ZeroDivisionError):
        together.run("Working", [lambda: 1 / 0, endless, endless, lambda: started.append(1)], threads=2)
    assert not started


def test_progress_comes_on_the_callers_thread_and_can_interrupt():
    heard = []

    def leave(task, fraction):
        heard.append((task, fraction, threading.current_thread()))
        if fraction:
            raise KeyboardInterrupt

    with progress.listening(leave), pytest.raises(KeyboardInterrupt):
        together.run("Working", [endless], threads=1)
    assert heard[-1] == ("Reading a large file", 0.25, threading.current_thread())
