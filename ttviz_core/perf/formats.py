"""How a trace and a device log are recognised, and when the two belong together."""

import re
from pathlib import Path

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.source import Source
from ttviz_core.ingest import sniff
from ttviz_core.ingest.formats import Companion, Files, Format, Head
from ttviz_core.perf import near_misses, raw_logs, tracy_messages
from ttviz_core.perf.tables import files as tables

_OPS_NAME, _LOG_NAME = "ops_perf_results", "profile_log_device"
_CSV_SUFFIX = re.compile(r"\.csv", re.IGNORECASE)
_TRACE_COLUMNS = {"OP TYPE", "DEVICE KERNEL DURATION [NS]"}
_RAW_LOGS = (raw_logs.TIMES_NAME, tracy_messages.FILE_NAME)
# `ttrt perf` writes filtered copies beside its trace, with this in their names.
_FILTERED = "_minus_"
_TRACE_FACTS = """
    SELECT CASE WHEN arch_source != 'assumed' THEN arch END AS arch, devices AS chips, NULL AS recorded,
        (SELECT bool_or(is_modelled) FROM _perf_files) AS is_modelled
    FROM _perf_setup"""
_LOG_FACTS = "SELECT arch, devices AS chips, NULL AS recorded, false AS is_modelled FROM _device_log_facts"


def _is_trace(head: Head) -> bool:
    columns = near_misses.columns(head, "OP CODE")
    if not columns & _TRACE_COLUMNS:
        return (not columns and _is_raw_log(head.path)) or tables.recognises(head)
    if reason := near_misses.without_rows(head, "OP CODE"):
        kind = sniff.NotAnInput if _FILTERED in head.path.name else ReportError
        raise kind(f"{head.path.name} {reason}")
    return True


def _is_raw_log(path: Path) -> bool:
    return path.name in _RAW_LOGS and all(path.with_name(name).is_file() for name in _RAW_LOGS)


def _is_device_log(head: Head) -> bool:
    # An empty log is no reason to refuse the trace beside it.
    if reason := near_misses.without_rows(head, "PCIE SLOT"):
        raise sniff.NotAnInput(f"{head.path.name} {reason}")
    return bool(near_misses.columns(head, "PCIE SLOT"))


def _is_table(path: Path) -> bool:
    try:
        return path.is_file() and tables.is_table(path)
    except ReportError:
        return False  # A damaged file is reported when it is opened.


def _originals(paths: list[Path]) -> list[Path]:
    """The raw logs count only where no trace was made from them, and then as one report.

    Tables count only where neither lies beside them, since they were probably made from it.
    """
    if len(paths) > 1:
        paths = [path for path in paths if not _is_table(path)] or paths
    traces = [path for path in paths if not _is_raw_log(path)]
    stems = {path.stem for path in traces}
    unfiltered = [path for path in traces if _FILTERED not in path.name or path.name.split(_FILTERED)[0] not in stems]
    return unfiltered or paths[:1]


def _describe_trace(path: Path, folder_name: str) -> Source:
    messages = path.with_name(tracy_messages.FILE_NAME)
    if _is_raw_log(path):
        name = path.parent.parent.name if folder_name == ".logs" else folder_name
        files = (("ops", path.with_name(raw_logs.TIMES_NAME)), ("op_messages", messages))
        return Source("perf", name or "raw logs", files)
    # Each graph of `ttrt perf` has a folder of its own name, and a `perf` folder in that.
    if folder_name == "perf" and path.parent.parent.suffix == ".ttnn":
        folder_name = path.parent.parent.stem
    if messages.is_file() and tracy_messages.COMPILER_MARKS.search(sniff.read_head(messages)):
        return Source("perf", _name(path, folder_name), (("ops", path), ("op_messages", messages)))
    return Source("perf", _name(path, folder_name), (("ops", path),))


def _name(path: Path, folder_name: str) -> str:
    stem = _CSV_SUFFIX.split(path.name)[0].removesuffix(path.suffix).removesuffix(".txt")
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
        describe=_describe_trace,
        explain=near_misses.explain_trace,
        originals=_originals,
        missing=(
            "ops CSV. Run the model under `python -m tracy -r`, "
            "which writes ops_perf_results*.csv beside the device log."
        ),
        facts=_TRACE_FACTS,
        usual_name=_OPS_NAME,
    ),
    Format(
        role="device_log",
        recognises=_is_device_log,
        explain=near_misses.explain_log,
        describe=lambda path, folder_name: Source("perf", _name(path, folder_name), (("device_log", path),)),
        missing="device log. Keep profile_log_device.csv in the same folder as the ops CSV.",
        facts=_LOG_FACTS,
        companion=Companion("ops", _log_beside),
        usual_name=_LOG_NAME,
    ),
)
