"""How a trace and a device log are recognised, and when the two belong together."""

import re
from pathlib import Path

from ttviz_core.engine.source import Source
from ttviz_core.ingest import csv_file
from ttviz_core.ingest.formats import Companion, Files, Format, Head

_OPS_NAME, _LOG_NAME = "ops_perf_results", "profile_log_device"
_CSV_SUFFIX = re.compile(r"\.csv", re.IGNORECASE)
_TRACE_COLUMNS = {"OP TYPE", "DEVICE KERNEL DURATION [NS]"}
_REPORT_COLUMNS = {"TOTAL %", "TOTAL % [%]", "OP-TO-OP GAP"}
_TRACE_FACTS = """
    SELECT CASE WHEN arch_source != 'assumed' THEN arch END AS arch, devices AS chips, NULL AS recorded,
        (SELECT bool_or(is_modelled) FROM _perf_files) AS is_modelled
    FROM _perf_setup"""
_LOG_FACTS = "SELECT arch, devices AS chips, NULL AS recorded, false AS is_modelled FROM _device_log_facts"


def _op_columns(head: Head) -> set[str]:
    """Empty unless the file has an OP CODE column."""
    header = csv_file.find_header(head.text, "OP CODE")
    return set(header.names) if header else set()


def _is_trace(head: Head) -> bool:
    columns = _op_columns(head)
    return bool(columns & _TRACE_COLUMNS) and not columns & _REPORT_COLUMNS


def _explain(head: Head) -> str | None:
    columns = _op_columns(head)
    if columns & _REPORT_COLUMNS:
        return (
            "is an output of tt-perf-report or ttviz perf, not a trace. "
            "Open the ops_perf_results CSV that it was made from."
        )
    if columns:
        return (
            "has an OP CODE column but no DEVICE KERNEL DURATION [ns]. "
            "Open the profiler's ops_perf_results CSV with all its columns."
        )
    if head.data.startswith(b"tr\xfdP") or head.path.suffix == ".tracy":
        return "is Tracy's own capture. Open the ops_perf_results CSV written beside it."
    return None


def _name(path: Path, folder_name: str) -> str:
    stem = _CSV_SUFFIX.split(path.name)[0].removesuffix(path.suffix)
    if stem in (_OPS_NAME, _LOG_NAME) and folder_name.strip(".") not in ("", "logs"):
        return folder_name
    return stem.removeprefix(f"{_OPS_NAME}_")


def _log_beside(folder: Path, logs: list[Path] | None) -> Files:
    if logs is None:
        usual = folder / f"{_LOG_NAME}.csv"
        logs = [usual] if usual.is_file() else []
    return [("device_log", logs[0])] if len(logs) == 1 else []


FORMATS = (
    Format(
        role="ops",
        recognises=_is_trace,
        describe=lambda path, folder_name: Source("perf", _name(path, folder_name), (("ops", path),)),
        explain=_explain,
        missing=(
            "ops CSV. Run the model under `python -m tracy -r`, "
            "which writes ops_perf_results*.csv beside the device log."
        ),
        facts=_TRACE_FACTS,
        usual_name=_OPS_NAME,
    ),
    Format(
        role="device_log",
        recognises=lambda head: csv_file.find_header(head.text, "PCIE SLOT") is not None,
        describe=lambda path, folder_name: Source("perf", _name(path, folder_name), (("device_log", path),)),
        missing="device log. Keep profile_log_device.csv in the same folder as the ops CSV.",
        facts=_LOG_FACTS,
        companion=Companion("ops", _log_beside),
        usual_name=_LOG_NAME,
    ),
)
