"""The demo: three memory reports of a small encoder, recorded on a mock device, and traces with modelled timings."""

import io
from pathlib import Path

from ttviz_core import library
from ttviz_core.demo import modelled_trace

_FOLDER = Path(__file__).parent
_WITH_TRACE = ("wh_encoder_tidy", "wh_encoder")

MEMORY = "wh_encoder"
FAILED = "wh_oom"
TRACE = "wh_encoder (modelled timings)"


def install() -> dict[str, library.Report]:
    """Adds what the library lacks of the demo. Returns its reports by their original names."""
    installed = {}
    for name in (FAILED, *_WITH_TRACE):
        folder = _FOLDER / name
        files = {f"{name}/{path.name}": path.read_bytes() for path in folder.iterdir()}
        installed[name] = _existing(name) or _add(files)
        if name in _WITH_TRACE:
            trace = f"{name} (modelled timings)"
            installed[trace] = _existing(trace) or _add(
                {f"{trace}.csv": modelled_trace.csv_for(installed[name].source())}
            )
    return installed


def _existing(name: str) -> library.Report | None:
    demos = (report for report in library.reports() if report.origin == "demo")
    return next((r for r in demos if any(own in (name, f"{name} (2)") for own in (r.name, *r.former_names))), None)


def _add(files: dict[str, bytes]) -> library.Report:
    return library.add_files(((name, io.BytesIO(data)) for name, data in files.items()), origin="demo").reports[0]
