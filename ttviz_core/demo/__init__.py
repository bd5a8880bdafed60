"""The demo: three memory reports of a small encoder, recorded on a mock device, and traces with modelled timings."""

import io
from pathlib import Path

from ttviz_core import library
from ttviz_core.demo import modelled_trace
from ttviz_core.library import grouping

_FOLDER = Path(__file__).parent
_WITH_TRACE = ("wh_encoder_tidy", "wh_encoder")

MEMORY = "wh_encoder"
FAILED = "wh_oom"
TRACE = "wh_encoder (modelled timings)"


def install() -> dict[str, library.StoredRun]:
    """Adds what the library lacks of the demo. Returns its runs, by the original names of their memory reports."""
    installed = {}
    for name in (FAILED, *_WITH_TRACE):
        files = {f"{name}/{path.name}": path.read_bytes() for path in (_FOLDER / name).iterdir()}
        memory = _existing(name) or _add(files)
        if name in _WITH_TRACE:
            title = f"{name} (modelled timings)"
            trace = _existing(title) or _add({f"{title}.csv": modelled_trace.csv_for(memory.source())})
            grouping.unite([memory, trace])
        installed[name] = library.runs_holding([memory])[0]
    return installed


def _existing(name: str) -> library.Report | None:
    demos = (report for report in library.reports() if report.origin == "demo")
    return next((r for r in demos if any(own in (name, f"{name} (2)") for own in (r.name, *r.former_names))), None)


def _add(files: dict[str, bytes]) -> library.Report:
    return library.add_files(((name, io.BytesIO(data)) for name, data in files.items()), origin="demo").reports[0]
