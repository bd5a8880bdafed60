"""Query TT-NN memory reports and performance traces together.

The names exported here are the public Python API.
"""

from ttviz_core.basics.errors import QueryError, ReportError, TtvizError
from ttviz_core.basics.window import Window
from ttviz_core.engine.options import TraceOptions
from ttviz_core.memory.answers.changes import Free, FreeLate, MoveToDram, Reallocate, Retype
from ttviz_core.run import Run, open_run
from ttviz_core.runs import Runs, open_runs
from ttviz_core.structure.answers.whole_model import ModelSize

__all__ = [
    "Free",
    "FreeLate",
    "ModelSize",
    "MoveToDram",
    "QueryError",
    "Reallocate",
    "ReportError",
    "Retype",
    "Run",
    "Runs",
    "TraceOptions",
    "TtvizError",
    "Window",
    "open_run",
    "open_runs",
]
