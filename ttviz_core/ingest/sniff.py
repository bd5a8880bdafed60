"""Tells what one file holds, from its first bytes."""

import re
from enum import Enum, auto
from pathlib import Path

from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.ingest import compression, csv_file, side_files, sqlite_file, text_file, workbook

_HEAD_BYTES = 1 << 16
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument"
_TIMELINE_KEY = re.compile(r'"(common_info|noc_transfers|timestep_data)"\s*:')
_CLUSTER_ARCH = re.compile(r'^arch\s*:|"arch"\s*:\s*[{\[]', re.MULTILINE)
_CLUSTER_KEY = re.compile(
    r'^(chips|chips_with_mmio|ethernet_connections|harvesting)\s*:|"(ethernet_connections|chips_with_mmio)"\s*:',
    re.MULTILINE,
)


class Content(Enum):
    MEMORY_DB = auto()
    OPS_CSV = auto()
    DEVICE_LOG = auto()
    TIMELINE = auto()
    CLUSTER = auto()
    ARCHIVE = auto()


class NotAnInput(ReportError):
    """The file is sound, but is an earlier or later stage of a report. It matters only when no report is found."""


class Unrelated(NotAnInput):
    """The file has nothing to do with TT-NN, so a search of a folder passes over it in silence."""


def read_head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return compression.decompressed(file).read(_HEAD_BYTES)
    except OSError as error:
        raise ReportError(f"{path.name} cannot be read: {first_line(error)}. Check its permissions.") from error


def sniff(path: Path) -> Content:
    """Raises a `ReportError` that says what to bring instead, when the file is not one that ttviz opens."""
    head = read_head(path)
    if not head.strip():
        raise _unusable(path, "is empty. Check that the run finished, and copy the file again")
    if head.startswith(sqlite_file.SIGNATURE):
        if not sqlite_file.is_memory_report(path):
            raise _unusable(path, "is a SQLite database, but has no TT-NN operations. Choose a report's db.sqlite")
        return Content.MEMORY_DB
    if head.startswith(b"PK") and workbook.is_workbook(path):
        return _kind_of_workbook(path)
    if head.startswith(_OLD_OFFICE) or _OPEN_DOCUMENT in head[:100]:
        raise _unusable(path, "is an .xls, .ods or password-protected workbook. Save its sheet as CSV or plain .xlsx")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")) or head[257:262] == b"ustar":
        return Content.ARCHIVE
    text = text_file.decode(head).replace("\r\n", "\n").replace("\r", "\n")
    if text.lstrip().startswith("{") and _TIMELINE_KEY.search(text):
        return Content.TIMELINE
    if _CLUSTER_ARCH.search(text) and _CLUSTER_KEY.search(text):
        return Content.CLUSTER
    if side_files.is_mesh_mapping(path.name):
        raise NotAnInput(
            f"{path.name} only places the chips of a cluster. Open a folder that holds it and cluster_descriptor.yaml."
        )
    if text.lstrip().startswith(("[", "{")):
        raise _explain_json(path, text)
    if content := _kind_of_table(path, text):
        return content
    if _TIMELINE_KEY.search(text) and text.lstrip().startswith(("`", "/", "#")):
        raise NotAnInput(f"{path.name} has a comment or a code fence before its JSON. Delete all before the first {{.")
    if head.startswith(b"tr\xfdP") or path.suffix == ".tracy":
        raise NotAnInput(f"{path.name} is Tracy's own capture. Open the ops_perf_results CSV written beside it.")
    raise _not_a_report(path)


def _kind_of_workbook(path: Path) -> Content:
    problem = _unusable(path, "has no sheet with an OP CODE or a PCIe slot column. Open the profiler's own CSV")
    for text in workbook.heads(path):
        try:
            if content := _kind_of_table(path, text):
                return content
        except NotAnInput as summary:  # A pivot table may come before the trace.
            problem = summary
    raise problem


def _kind_of_table(path: Path, text: str) -> Content | None:
    if csv_file.find_header(text, "PCIE SLOT"):
        return Content.DEVICE_LOG
    header = csv_file.find_header(text, "OP CODE")
    if header is None:
        return None
    names = set(header.names)
    if names & {"TOTAL %", "TOTAL % [%]", "OP-TO-OP GAP"}:
        raise NotAnInput(
            f"{path.name} is an output of tt-perf-report or ttviz perf, not a trace. "
            "Open the ops_perf_results CSV that it was made from."
        )
    if not names & {"OP TYPE", "DEVICE KERNEL DURATION [NS]"}:
        raise NotAnInput(
            f"{path.name} has an OP CODE column but no DEVICE KERNEL DURATION [ns]. "
            "Open the profiler's ops_perf_results CSV with all its columns."
        )
    return Content.OPS_CSV


def _explain_json(path: Path, text: str) -> ReportError:
    if '"node_type"' in text and '"captured_graph"' not in text:
        return NotAnInput(
            f"{path.name} is a graph capture that has not been imported. "
            f"Run `python -m ttnn.graph_report {path.name} <folder>` and open that folder."
        )
    if text.lstrip().startswith("[") and '"proc"' in text and '"sx"' in text:
        return NotAnInput(
            f"{path.name} is a raw NoC trace, not a timeline. "
            "Run tt-npe's `npe_analyze_noc_trace_dir.py <logs folder> -e` and open the timeline it writes."
        )
    return _unusable(
        path,
        "is JSON, but not a NoC timeline: it has no common_info, noc_transfers or timestep_data. "
        "Choose a file from a performance report's npe_viz folder",
    )


def _not_a_report(path: Path) -> ReportError:
    return _unusable(
        path,
        "is not a TT-NN report, or is damaged. Choose a db.sqlite, an ops_perf_results CSV, "
        "a device log, a NoC timeline, a cluster descriptor, or a folder or archive that holds one",
    )


def _unusable(path: Path, reason: str) -> ReportError:
    has_report_name = path.name.startswith(("db.sqlite", "ops_perf_results", "profile_log_device"))
    return (ReportError if has_report_name else Unrelated)(f"{path.name} {reason}.")
