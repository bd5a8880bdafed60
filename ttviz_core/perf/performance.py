"""Where a trace's time goes."""

from dataclasses import fields, replace

from ttviz_core.basics import module_paths
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import QueryError
from ttviz_core.basics.hardware import HIGH_GAP_US, TRACED_GAP_US
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf.answers.ops import FILTER_COLUMNS, PROCESSORS, OpFilter, OpPart, TraceOp
from ttviz_core.perf.answers.time import ChipTime, ChipTimes, OpCodeTime, TimeSplit
from ttviz_core.perf.answers.trace import TraceOutline, TraceSection, TraceSetup
from ttviz_core.perf.window import ResolvedWindow

# An op has one of the two times.
SLOWEST_FIRST = "greatest(device_time_us, host_time_us) DESC NULLS LAST, position"

_TABLE_COLUMNS = f"""id, label, module, share_pct, device_time_us, gap_us, host_time_us, bound, cores, flops_pct,
    dram_pct, dram_is_estimate, fidelity, advice, category, device_id, input_0_memory, input_0_layout, input_0_dtype,
    input_1_dtype, output_dtype, tflops, useful_flops_pct, dram_gb_s, dram_origin, rate_fault, ideal_time_us,
    utilisation_pct, {", ".join(PROCESSORS)}, available_cores, sub_device_id, section, iteration, operation_id,
    call_count, program_hash, cache_hit, part"""
_IS_ABOUT_KERNELS = "regexp_matches(name, '(?i)KERNEL (SOURCE|PATH|HASH|SIZE)')"
_OP_PARTS: dict[OpPart, str] = {
    "tensors": """SELECT role || ' ' || slot AS tensor, _dimensions_text(shape) AS shape,
            _dimensions_text(padded_shape) AS padded_shape, dtype, layout, memory, memory_layout
        FROM perf_tensors WHERE id = $id ORDER BY role, slot""",
    "attributes": r"""SELECT pair.name, replace(pair.value, ';', ',') AS value FROM (
            SELECT unnest(regexp_extract_all(attributes, '''([^'']+)'': ''(.*?)''(?:; |\}$)', ['name', 'value']))
                AS pair
            FROM _perf_cases WHERE case_id = (SELECT case_id FROM _perf_rows WHERE file_row_number = $id - 2)
        )""",
    "kernels": f"SELECT name, value FROM perf_cells WHERE id = $id AND {_IS_ABOUT_KERNELS}",
    "other_columns": f"SELECT name, value FROM perf_cells WHERE id = $id AND NOT {_IS_ABOUT_KERNELS}",
}


def waits(resolved: ResolvedWindow) -> Query:
    """The window's device ops, each with `wait_us`: its gap, less the host ops that ran inside that gap.

    `traceable_us` is the part of that wait which trace replay could remove.
    """
    waited = "SELECT *, greatest(0, gap_us) AS wait_us FROM lanes"
    # Sorting a long trace twice is only worth it where there are host ops.
    if _totals(resolved)["host_us"]:
        waited = """
            SELECT *, greatest(0, gap_us - host_so_far + lag(host_so_far, 1, 0) OVER own_lane) AS wait_us
            FROM (SELECT *, coalesce(sum(host_time_us) OVER (ORDER BY position), 0) AS host_so_far FROM lanes)
            WHERE category != 'Host' WINDOW own_lane AS (PARTITION BY lane ORDER BY position)"""
    return resolved.ops().then(
        f"""WITH lanes AS (SELECT *, CASE WHEN NOT $merged THEN device_id END AS lane FROM this)
        SELECT *, CASE WHEN gap_us > {HIGH_GAP_US} AND NOT is_compile_gap AND trace_id IS NULL
            THEN greatest(0, wait_us - {TRACED_GAP_US}) END AS traceable_us
        FROM ({waited}) WHERE category != 'Host'""",
        merged=resolved.window.merge_devices,
    )


def _totals(resolved: ResolvedWindow) -> Row:
    query = """SELECT count(*) AS ops, count(*) FILTER (category = 'Host') AS host_ops,
        _steady_sum(host_time_us) AS host_us, _steady_sum(device_time_us) AS device_us FROM this"""
    return resolved.scores().then(query).one()


def time_split(resolved: ResolvedWindow) -> TimeSplit:
    on_device = waits(resolved).then(
        """SELECT _steady_sum(gap_us) AS gaps_us, count(DISTINCT lane) AS lanes,
            _steady_sum(if(NOT is_compile_gap, wait_us, NULL)) AS waiting_us,
            _steady_sum(if(is_compile_gap, wait_us, NULL)) AS compile_us,
            _steady_sum(traceable_us) AS traceable_us, count(timing_fault) AS untimed_ops,
            _steady_sum(if(flops_pct IS NOT NULL OR dram_pct IS NOT NULL, device_time_us, NULL)) AS modelled_us
        FROM this"""
    )
    sums = _totals(resolved) | on_device.one()
    split = TimeSplit(**{name: value or 0 for name, value in sums.items()})
    if sums["gaps_us"] is None and split.device_ops > 1:
        split = replace(split, gaps_us=None, waiting_us=None, compile_us=None, traceable_us=None)
    # Without the profiler, ops have blank or zero times. No op that ran takes no time.
    return replace(split, device_us=None) if split.device_ops and not split.device_us else split


def by_op_code(resolved: ResolvedWindow) -> list[OpCodeTime]:
    """Op codes that have device time, the slowest first."""
    return (
        resolved.scores()
        .then(
            """SELECT op_code, count(*) AS ops, sum(device_time_us) AS device_time_us,
            _pct(sum(device_time_us), sum(sum(device_time_us)) OVER ()) AS share_pct
        FROM this WHERE device_time_us > 0 GROUP BY op_code ORDER BY device_time_us DESC, op_code"""
        )
        .records(OpCodeTime)
    )


def setup(database: Database) -> TraceSetup:
    (found,) = database.query("FROM _perf_setup").records(TraceSetup)
    return found


def outline(database: Database) -> TraceOutline:
    signposts = "SELECT op_code FROM _merged_scores WHERE kind = 'signpost' GROUP BY op_code ORDER BY min(position)"
    return TraceOutline(
        sections=database.query("FROM perf_sections ORDER BY section_id").records(TraceSection),
        iterations=database.query("SELECT iteration FROM perf_iterations ORDER BY iteration").column(),
        signposts=database.query(signposts).column(),
        passes=count(database.query("FROM _perf_passes")),
    )


def filter_choices(resolved: ResolvedWindow) -> dict[str, list[str]]:
    lists = ", ".join(
        f"coalesce(list(DISTINCT {name} ORDER BY {name}) FILTER ({name} IS NOT NULL), []) AS {name}"
        for name in FILTER_COLUMNS
    )
    return resolved.ops().then(f"SELECT {lists} FROM this").one()


def module_choices(resolved: ResolvedWindow) -> list[str]:
    used = resolved.ops().then("SELECT module FROM this WHERE module NOT NULL GROUP BY module ORDER BY min(position)")
    return module_paths.choices(used.column())


def filtered(resolved: ResolvedWindow, only: OpFilter) -> Query:
    """The window's ops that pass the filters. Shares stay those of the window."""
    active = {name: list(values) for name, values in only.chosen.items() if values}
    if unknown := active.keys() - FILTER_COLUMNS:
        raise QueryError(f"Ops cannot be filtered by {min(unknown)!r}. Choose from: {', '.join(FILTER_COLUMNS)}.")
    tests = "".join(f" AND list_contains(${name}, {name})" for name in active)
    inside = {"module": module_paths.pattern(only.module)} if only.module else {}
    if inside:
        tests += " AND regexp_matches(module, $module)"
    if only.decade is not None:
        tests += f" AND floor(log10(nullif(device_time_us, 0))) = {int(only.decade)}"
    return resolved.ops().then(
        f"""SELECT *, _pct(device_time_us, $window_us::DOUBLE) AS share_pct FROM this
        WHERE contains(lower(label), lower($text)){tests}""",
        window_us=_totals(resolved)["device_us"],
        text=only.text.strip(),
        **active,
        **inside,
    )


def table(ops: Query, *, slowest_first: bool, rows: range | None = None) -> Query:
    order = SLOWEST_FIRST if slowest_first else "position"
    cut = "" if rows is None else f"LIMIT {len(rows)} OFFSET {rows.start:d}"
    return ops.then(f"SELECT {_TABLE_COLUMNS} FROM this ORDER BY {order} {cut}")


def filled_columns(ops: Query) -> list[str]:
    counts = ops.then(f"SELECT count(COLUMNS(*)) FROM (SELECT {_TABLE_COLUMNS} FROM this)").one()
    return [name for name, filled in counts.items() if filled]


def count(ops: Query) -> int:
    return int(ops.then("SELECT count(*) AS ops FROM this").one()["ops"])


def op(database: Database, row_id: int, *, merged: bool) -> TraceOp | None:
    """Falls back on the unmerged row, since a link may name a row that merging dropped."""
    views = ["perf_ops", "perf_device_ops"] if merged else ["perf_device_ops"]
    for view in views:
        found = database.query(
            f"""SELECT *, $is_merged AND devices > 1 AS is_merged, _is_collective(op_code) AS is_collective,
                (SELECT device_time_us FROM _unmerged_scores WHERE id = $id) AS own_time_us
            FROM {view} WHERE id = $id""",
            id=row_id,
            is_merged=view == "perf_ops",
        )
        if row := found.first():
            row["processor_us"] = {label: row[column] for column, label in PROCESSORS.items() if row[column]}
            return TraceOp(**{own.name: row[own.name] for own in fields(TraceOp)})
    return None


def op_part(database: Database, row_id: int, part: OpPart) -> Query:
    if part not in _OP_PARTS:
        raise QueryError(f"An op has no {part!r}. Choose one of: {', '.join(_OP_PARTS)}.")
    return database.query(_OP_PARTS[part], id=row_id)


def by_device(resolved: ResolvedWindow, only: OpFilter | None = None) -> Query:
    """The fields of `ChipTime`, for each chip."""
    rows = resolved.unmerged().scores()
    if only:
        # A launch passes as a whole. Filtered row by row, a chip would look fast for being too slow to pass.
        passed = filtered(resolved.merged(), only)
        rows = rows.then(f"FROM this SEMI JOIN ({passed.sql}) USING (launch_position)", **passed.parameters)
    return rows.then(
        """SELECT device_id, count(*) AS ops, sum(device_time_us) AS device_time_us,
            coalesce(sum(device_time_us) FILTER (category != 'CCL'), 0) AS own_work_us,
            coalesce(sum(device_time_us) FILTER (category = 'CCL'), 0) AS collectives_us
        FROM this WHERE kind = 'device' AND device_id IS NOT NULL GROUP BY device_id ORDER BY device_id"""
    )


def chip_times(resolved: ResolvedWindow, only: OpFilter | None = None) -> ChipTimes:
    return ChipTimes(by_device(resolved, only).records(ChipTime))
