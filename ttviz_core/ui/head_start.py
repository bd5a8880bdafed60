"""Work that the server does while the browser is still loading the app."""

import threading
from contextlib import suppress

from ttviz_core.basics.errors import TtvizError
from ttviz_core.ui import selection


def begin() -> threading.Thread:
    """Analyses the trace that the app was started with, which every page about time reads."""
    thread = threading.Thread(target=_analyse, name="ttviz head start")
    thread.start()
    return thread


def _analyse() -> None:
    # The page that asks the same meets the same error, and shows it.
    with suppress(TtvizError):
        choice = selection.default()
        if choice.report("perf") and (run := choice.open()).has("ops"):
            run.trace_outline()
            run.op_count()
