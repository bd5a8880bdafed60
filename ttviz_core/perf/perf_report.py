"""The table and stacked report in tt-perf-report's layout, for the terminal and as CSV files."""

from dataclasses import fields
from pathlib import Path

from ttviz_core.engine.database import Query
from ttviz_core.perf import stacked
from ttviz_core.perf.answers.ops import ReportLine
from ttviz_core.perf.answers.stacked import CATEGORY_COLUMNS, SPLIT_GROUPINGS
from ttviz_core.perf.window import ResolvedWindow

_IS_EXACT = "model IN ('matmul', 'conv')"
_TABLE_COLUMNS = {
    "ID": "id",
    "Total %": "total_pct",
    "Bound": "bound",
    "OP Code": "_defused(label)",
    "Device": "device_id",
    "Device Time": "device_time_us",
    "Op-to-Op Gap": "gap_us",
    "Cores": "cores",
    # The file has no way to mark an estimate, so it carries only exact rates.
    "DRAM": "CASE WHEN model = 'matmul' THEN dram_gb_s END",
    "DRAM %": "CASE WHEN model = 'matmul' THEN dram_pct END",
    "FLOPs": f"CASE WHEN {_IS_EXACT} THEN tflops END",
    "FLOPs %": f"CASE WHEN {_IS_EXACT} THEN flops_pct END",
    "Math Fidelity": "_defused(nullif(fidelity_text, ''))",
    "Output Datatype": "_defused(output_dtype)",
    "Input 0 Datatype": "_defused(input_0_dtype)",
    "Input 1 Datatype": "_defused(input_1_dtype)",
    "DRAM Sharded": "if(is_dram_sharded, 'True', 'False')",
    "Input 0 Memory": "_defused(input_0_memory)",
    "Inner Dim Block Size": "inner_block",
    "Output Subblock H": "subblock_h",
    "Output Subblock W": "subblock_w",
    "Global Call Count": "call_count",
    "Sub Device ID": "_defused(sub_device_id)",
    "Available Cores": "available_cores",
    "Op Category": "category",
    "Bound Analysis": "CASE model WHEN 'matmul' THEN 'full' WHEN 'conv' THEN 'flops_only' ELSE 'none' END",
}
_FLOPS_COLUMNS = {
    "Min FLOPs [%]": "min_flops_pct",
    "Max FLOPs [%]": "max_flops_pct",
    "Mean FLOPs [%]": "mean_flops_pct",
    "Std FLOPs [%]": "std_flops_pct",
    "Weighted Mean FLOPs [%]": "weighted_flops_pct",
}


def table(resolved: ResolvedWindow, *, signposts: bool) -> Query:
    """`total_pct` is a row's share of device time plus gaps; `device_pct` its share of device time alone."""
    scores = resolved.scores(signposts=signposts)
    sums = "SELECT _steady_sum(device_time_us) AS device_us, _steady_sum(gap_us) AS gaps_us FROM this"
    totals = scores.then(sums).one()
    return scores.then(
        """SELECT *, _pct(device_time_us, $device_us::DOUBLE) AS device_pct,
            _pct(coalesce(device_time_us + gap_us, device_time_us, gap_us), $total_us::DOUBLE) AS total_pct
        FROM _with_advice('this') ORDER BY position""",
        device_us=totals["device_us"] or 0,
        total_us=(totals["device_us"] or 0) + (totals["gaps_us"] or 0),
    )


def lines(rows: Query, order: str = "position") -> list[ReportLine]:
    """The rows of `table`. `order` is SQL, and may end in a limit."""
    columns = ", ".join(own.name for own in fields(ReportLine))
    return rows.then(f"SELECT {columns} FROM this ORDER BY {order}").records(ReportLine)


def write_table(resolved: ResolvedWindow, path: Path, *, signposts: bool, advice: bool, raw_op_codes: bool) -> None:
    columns = dict(_TABLE_COLUMNS)
    if advice:
        columns["Advice"] = "advice"
    if raw_op_codes:
        columns["Raw OP Code"] = "_defused(op_code)"
    _write(table(resolved, signposts=signposts), columns, path, r"\r\n")


def write_summary(resolved: ResolvedWindow, path: Path, *, by: str) -> None:
    columns = {"Total % [%]": _two_decimals("share_pct"), "Op Code": "_defused(name)"}
    if not resolved.window.merge_devices and by != "device":
        columns["Device"] = "device_id"
    columns |= {"Device Time Sum [μs]": _two_decimals("device_time_us"), "Op Count": "ops"}
    if by != "category":
        columns |= {"Op Category": "category", **{title: _two_decimals(name) for title, name in _FLOPS_COLUMNS.items()}}
    if by in SPLIT_GROUPINGS:
        columns |= {f"{category} [μs]": _two_decimals(name) for category, name in CATEGORY_COLUMNS.items()}
    _write(stacked.summary(resolved, by=by), columns, path, r"\n")


def _two_decimals(column: str) -> str:
    return f"printf('%.2f', {column}::DOUBLE)"


def _write(rows: Query, columns: dict[str, str], path: Path, line_end: str) -> None:
    selected = ", ".join(f'{expression} AS "{title}"' for title, expression in columns.items())
    options = f"FORMAT csv, HEADER, NEW_LINE '{line_end}', USE_TMP_FILE false, COMPRESSION none"
    rows.then(f"SELECT {selected} FROM this").copy_to(path, options)
