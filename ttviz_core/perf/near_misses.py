"""What to say of a file that comes from the profiler or its tools, but is no trace or device log that can be read."""

from ttviz_core.basics.errors import ReportError
from ttviz_core.ingest import csv_file
from ttviz_core.ingest.formats import Head
from ttviz_core.perf import raw_logs, tracy_messages
from ttviz_core.perf.tables import printed

_ONLY_STACKED = (
    "is only the stacked report of tt-perf-report or ttviz perf, which sums ops by type. "
    "Open the per-op table that was made with it, or the ops_perf_results CSV."
)
_MISSING_LOG = "which is missing. Put both in one folder under their own names, or open the ops_perf_results CSV."
_CUT_HEADER = "is cut off inside its header. Check that the run finished, and copy the file again."
# Each by a column that only it has.
_OUTPUTS = {
    "OP CODE JOINED": _ONLY_STACKED,
    "NS SINCE START": (
        "is Tracy's export of host zones, which has no device times. "
        f"Open the run's ops_perf_results CSV, or a folder with its {raw_logs.TIMES_NAME} and "
        f"{tracy_messages.FILE_NAME}."
    ),
    "TOTAL PERC": "is Tracy's summary of host zones, which has no device times. Open the run's ops_perf_results CSV.",
}


def columns(head: Head, required: str) -> set[str]:
    """Empty unless the file has the required column."""
    header = csv_file.find_header(head.text, required)
    return set(header.names) if header else set()


def explain_trace(head: Head) -> str | None:
    """Completes "FILE …". A trace that is itself at fault raises, so that a search does not pass over it."""
    names = columns(head, "OP CODE")
    if printed.has_rows(head.text):
        return (
            "has rows of tt-perf-report's table, but not its header. Copy it again from the line that starts with ID."
        )
    if "Device Time Sum" in head.text or "Device_Time_Sum" in head.text:
        return _ONLY_STACKED
    if head.text.startswith("OP ") and "OP CODE,OP TYPE".startswith(head.text):
        raise ReportError(f"{head.path.name} {_CUT_HEADER}")
    if output := next((words for column, words in _OUTPUTS.items() if columns(head, column)), None):
        return output
    if names:
        return (
            "has an OP CODE column but no DEVICE KERNEL DURATION [ns] or Device Time. "
            "Open the profiler's ops_perf_results CSV with all its columns."
        )
    if head.text.startswith(tracy_messages.HEADER):
        return f"describes a run's ops, but their times are in {raw_logs.TIMES_NAME}, {_MISSING_LOG}"
    if "DEVICE KERNEL DURATION [NS]" in columns(head, "GLOBAL CALL COUNT"):
        return f"holds device times, but the ops' names are in {tracy_messages.FILE_NAME}, {_MISSING_LOG}"
    if head.data.startswith(b"tr\xfdP") or head.path.suffix == ".tracy":
        return "is Tracy's own capture. Open the ops_perf_results CSV written beside it."
    return _buried_header(head, "OP CODE")


def explain_log(head: Head) -> str | None:
    if head.is_whole and head.text.startswith("ARCH:") and head.text.count("\n") < 2:
        return _CUT_HEADER
    return _buried_header(head, "PCIE SLOT")


def without_rows(head: Head, required: str) -> str | None:
    """Completes "FILE …" if nothing follows the header that has this column."""
    header = csv_file.find_header(head.text, required)
    if not (header and head.is_whole):
        return None
    _, *rest = head.text.split("\n")[len(header.lines_above) :]
    if not rest:
        return _CUT_HEADER
    if not "".join(rest).strip():
        return "has a header but no rows. Check that the run finished and used a device, and record it again."
    return None


def _buried_header(head: Head, required: str) -> str | None:
    above = csv_file.lines_above_header(head.text, required)
    if above is None:
        return None
    return (
        f"has {above:,} lines above its header, and ttviz looks past at most "
        f"{csv_file.MAX_LINES_ABOVE_HEADER - 1}. Delete them, and open it again."
    )
