"""The demo: memory reports of a small encoder and decoder, recorded on a mock device, and modelled traces."""

import io
from pathlib import Path

from ttviz_core import library
from ttviz_core.demo import modelled_trace
from ttviz_core.library import grouping

_FOLDER = Path(__file__).parent
_WITH_TRACE = ("decoder_b2", "wh_encoder_tidy", "wh_encoder")

MEMORY = "wh_encoder"
FAILED = "wh_oom"
DECODER = "decoder_b2"
FAILED_DECODER = "decoder_b8_oom"
TRACE = "wh_encoder (modelled timings)"


def install() -> dict[str, library.StoredRun]:
    """Adds what the library lacks of the demo. Returns its runs, by the original names of their memory reports."""
    installed = {}
    for name in (FAILED_DECODER, FAILED, *_WITH_TRACE):
        memory = _existing(name) or _add(_files(name))
        if name in _WITH_TRACE:
            title = f"{name} (modelled timings)"
            trace = _existing(title) or _add({f"{title}.csv": modelled_trace.csv_for(memory.source())})
            grouping.unite([memory, trace])
        installed[name] = library.runs_holding([memory])[0]
    return installed


def _files(name: str) -> dict[str, bytes]:
    """A report is a folder, or one archive."""
    paths = [*_FOLDER.glob(f"{name}/*"), *_FOLDER.glob(f"{name}.tar.gz")]
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}


def _existing(name: str) -> library.Report | None:
    demos = (report for report in library.reports() if report.origin == "demo")
    return next((r for r in demos if any(own in (name, f"{name} (2)") for own in (r.name, *r.former_names))), None)


def _add(files: dict[str, bytes]) -> library.Report:
    return library.add_files(((name, io.BytesIO(data)) for name, data in files.items()), origin="demo").reports[0]
