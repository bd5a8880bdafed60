"""Compares two traces, op by op."""

from dataclasses import replace
from pathlib import Path

from ttviz_core.basics import progress, units
from ttviz_core.basics.align import family
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.window import Window
from ttviz_core.compare import attribution, differences, lost_rows, modules, one_pass, pairing
from ttviz_core.compare.answers.passes import ComparedPasses
from ttviz_core.compare.answers.traces import OpTypeChange, TraceDiff, TraceTotals
from ttviz_core.compare.one_pass import Trace
from ttviz_core.compare.pairing import Match, Op
from ttviz_core.engine import cache
from ttviz_core.engine.catalog import literal, pattern
from ttviz_core.engine.database import Query, connect
from ttviz_core.perf import passes, performance
from ttviz_core.perf.doubts import trace_doubts
from ttviz_core.perf.window import ResolvedWindow

_Side = tuple[ResolvedWindow, Trace]

_OPS = "SELECT *, row_number() OVER (ORDER BY position) - 1 AS n FROM _compared('this') ORDER BY position"
_CALLS = """
    SELECT position, operation_id, module, _file_line(source_file, source_line) AS source
    FROM this LEFT JOIN (SELECT rank, operation_id, source_file, source_line FROM operations) USING (rank, operation_id)
    """
_PAIRED = f"""
    WITH earlier AS (FROM before_ops JOIN before_calls USING (position)),
    later AS (FROM after_ops JOIN after_calls USING (position)),
    ops AS (
        SELECT b, a, has_moved FROM matches LEFT JOIN earlier b ON b.n = before LEFT JOIN later a ON a.n = after
    ),
    cases AS (
        SELECT x.case_id AS before_case, y.case_id AS after_case, {differences.OF_CASES}
        FROM (
            SELECT DISTINCT b.case_id AS before_case, a.case_id AS after_case, b.shapes != a.shapes AS is_reshaped
            FROM ops
        )
        JOIN before_cases x ON x.case_id = before_case JOIN after_cases y ON y.case_id = after_case
    )
    SELECT
        coalesce(a.label, b.label) AS label, if(a.id IS NULL, b.module, a.module) AS module,
        if(a.id IS NULL, 0, a.device_time_us) - if(b.id IS NULL, 0, b.device_time_us) AS delta_us,
        b.device_time_us AS before_us, a.device_time_us AS after_us,
        {differences.OF_OPS} AS differences,
        CASE WHEN b.id IS NULL THEN 'added' WHEN a.id IS NULL THEN 'removed'
            WHEN delta_us > a.rounding_us + b.rounding_us THEN 'slower'
            WHEN -delta_us > a.rounding_us + b.rounding_us THEN 'faster' WHEN differences IS NULL THEN 'same'
            WHEN delta_us IS NULL THEN 'not timed' ELSE 'same time' END AS change,
        b.id AS before_id, a.id AS after_id, coalesce(a.source, b.source) AS source,
        coalesce(a.op_code, b.op_code) AS op_code, coalesce(a.category, b.category) AS category, a.operation_id,
        b.module AS before_module
    FROM ops LEFT JOIN cases ON before_case = b.case_id AND after_case = a.case_id
    ORDER BY abs(delta_us) DESC, a.n, b.n"""
# An op that only one run has timed is left out on both sides.
_TOTALS = """
    SELECT coalesce(sum(before_us) FILTER (delta_us IS NOT NULL), sum(before_us)) AS before_us,
        coalesce(sum(after_us) FILTER (delta_us IS NOT NULL), sum(after_us)) AS after_us,
        CASE WHEN count(before_us) > 0 AND count(after_us) > 0 THEN sum(delta_us) END AS delta_us,
        count(before_id + after_id) AS paired, count(*) FILTER (change = 'added') AS added,
        count(*) FILTER (change = 'removed') AS removed, count(*) FILTER (change != 'same') AS changed,
        $before_host_us::DOUBLE AS before_host_us, $after_host_us::DOUBLE AS after_host_us
    FROM this"""
_BY_OP_CODE = """
    SELECT op_code, coalesce(sum(delta_us), 0) AS delta_us, count(before_id) AS before_ops,
        count(after_id) AS after_ops, [op_code] AS op_codes
    FROM this GROUP BY op_code ORDER BY after_ops DESC, op_code"""
_CHANGED = "SELECT label, change, * EXCLUDE (label, change, before_module) FROM this WHERE change != 'same'"


def between(before: ResolvedWindow, after: ResolvedWindow) -> TraceDiff:
    old, new = one_pass.alike([_trace(before), _trace(after)])
    before, after = _span(before, old), _span(after, new)
    path = _file((before, old), (after, new))
    ops = after.database.query(f"FROM read_parquet({literal(pattern(path))}, hive_partitioning = false)")
    old_host_us, new_host_us = (performance.time_split(span).host_us for span in (before, after))
    (totals,) = ops.then(_TOTALS, before_host_us=old_host_us, after_host_us=new_host_us).records(TraceTotals)
    old_us, new_us = totals.before_us, totals.after_us
    counts = ComparedPasses(old.count(), new.count())
    matches = _matches(ops, old, new)
    lost = lost_rows.find(old.ops, new.ops, matches)
    partial = (("Before", old.unfinished), ("After", new.unfinished), ("After", lost))
    has_moved = (
        old_us is not None and new_us is not None and attribution.is_total_beyond_noise(old, new, old_us, new_us)
    )
    delta_us = totals.delta_us or 0
    by_module, location = modules.changes(ops)
    return TraceDiff(
        totals=totals,
        op_types=_by_op_type(ops),
        changed_ops=ops.then(_CHANGED).arrow(),
        is_beyond_noise=has_moved or attribution.is_explained(old.ops, new.ops, matches, delta_us),
        unchanged_gain=attribution.unchanged_gain(old.ops, new.ops, matches, delta_us) if has_moved else None,
        scope=counts.joining() or _scope(before, after, counts),
        caveats=[
            *_doubts(before, after),
            *_few_pairs(old, new, matches, totals),
            *(replace(own, fact=f"{side}: {own.fact}") for side, own in partial if own),
        ],
        passes=counts,
        shortfall="is incomplete" if lost or new.cut else attribution.shortfall(old.ops, new.ops, matches),
        modules=by_module,
        location=location,
    )


def _trace(span: ResolvedWindow) -> Trace:
    if span.window == Window(one_pass=True):
        return one_pass.read(span.database)
    ops = [Op.of(row) for row in span.scores().then(_OPS).rows()]
    return Trace([ops], ops)


def _span(span: ResolvedWindow, trace: Trace) -> ResolvedWindow:
    if trace.joined == 1 and not trace.is_narrowed:
        return span
    positions = [op.launch_position for op in trace.ops]
    return replace(span, first_position=min(positions), last_position=max(positions))


def _matches(ops: Query, old: Trace, new: Trace) -> list[Match]:
    old_places, new_places = ({op.id: index for index, op in enumerate(trace.ops)} for trace in (old, new))
    rows = ops.then("SELECT before_id, after_id FROM this").rows()
    return [Match(old_places.get(row["before_id"]), new_places.get(row["after_id"])) for row in rows]


def _by_op_type(ops: Query) -> list[OpTypeChange]:
    """A removed op counts under the name that its kind has now."""
    spellings: dict[str, list[OpTypeChange]] = {}
    for change in ops.then(_BY_OP_CODE).records(OpTypeChange):
        spellings.setdefault(family(change.op_code), []).append(change)
    merged = [
        OpTypeChange(
            op_code=same[0].op_code,
            delta_us=sum(change.delta_us for change in same),
            before_ops=sum(change.before_ops for change in same),
            after_ops=sum(change.after_ops for change in same),
            op_codes=[change.op_code for change in same],
        )
        for same in spellings.values()
    ]
    return sorted(merged, key=lambda change: -abs(change.delta_us))


def _scope(before: ResolvedWindow, after: ResolvedWindow, counts: ComparedPasses) -> str:
    if counts.has_repeats:
        old, new = (passes.describe(span.database).scope() for span in (before, after))
        return f"Before: {old} After: {new} From three passes on, each op has its median time over them."
    if before.label == after.label and not before.left_out() and not after.left_out():
        return f"Both times are for {after.label}."
    sides = (("Before", before), ("After", after))
    return " ".join(f"{name}: {span.label}. {span.left_out() or ''}".strip() for name, span in sides)


def _doubts(before: ResolvedWindow, after: ResolvedWindow) -> list[Doubt]:
    old, new = (list(trace_doubts(span.database, span)) for span in (before, after))
    found = []
    for doubt in dict.fromkeys([*old, *new]):
        side = "Before" if doubt in old else "After"
        if doubt in old and doubt in new:
            side = "Both runs"
        found.append(replace(doubt, fact=f"{side}: {doubt.fact}"))
    setups = [performance.setup(span.database) for span in (before, after)]
    if any(setup.table_form for setup in setups):
        fact = "A table lacks most ops' shapes and settings, so an op can have changed without showing it."
        found.append(Doubt("table", "A table shows less than a raw trace", fact, "Compare the raw traces to be sure."))
    if any(setup.table_form == "printed" for setup in setups):
        fact = "A printed table has whole µs, so an op that moved by no more than the rounding counts as unchanged."
        found.append(Doubt("rounded_times", "Times are rounded", fact))
    old_chip, new_chip = (span.database.query("FROM _compared_chip").one()["chip"] for span in (before, after))
    if old_chip and new_chip and old_chip != new_chip:
        fact = f"The runs are scored as different chips: {old_chip} and {new_chip}."
        found.append(Doubt("different_chips", "The chips differ", fact))
    return found


def _few_pairs(old: Trace, new: Trace, matches: list[Match], totals: TraceTotals) -> list[Doubt]:
    if not pairing.have_little_in_common(old.ops, new.ops, matches):
        return []
    fact = f"Only {units.count(totals.paired, 'op')} could be paired. These may be different models."
    return [Doubt("few_pairs", "The runs have little in common", fact)]


def _file(before: _Side, after: _Side) -> Path:
    """One row per pair of ops, and per op that only one side has. Cached, since pairing 100,000 ops takes seconds."""
    sides = [
        (s.database.tables.path("perf_ops"), s.window, s.first_position, s.last_position) for s, _ in (before, after)
    ]
    path = cache.root() / cache.digest([cache.version(), *sides]) / "op_changes.parquet"
    cache.ensure_published(
        [path], lambda scratch: _write(before, after, scratch / path.name), failure="The comparison could not be saved"
    )
    return path


def _write(before: _Side, after: _Side, path: Path) -> None:
    import pyarrow as pa

    progress.report("Pairing the ops", 0)
    tables = {}
    for side, (span, trace) in (("before", before), ("after", after)):
        ops = span.scores().then(_OPS).arrow().drop_columns("device_time_us")
        times = pa.array([op.device_time_us for op in trace.ops], pa.float64())
        tables[f"{side}_ops"] = ops.append_column("device_time_us", times)
        tables[f"{side}_calls"] = span.ops().then(_CALLS).arrow()
        tables[f"{side}_cases"] = span.database.query(differences.CASES).arrow()
    matches = pairing.match(before[1].ops, after[1].ops)
    columns = {"before": pa.int64(), "after": pa.int64(), "has_moved": pa.bool_()}
    tables["matches"] = pa.table(
        {name: pa.array([getattr(match, name) for match in matches], kind) for name, kind in columns.items()}
    )
    with connect() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        connection.execute(differences.MACROS)
        connection.execute(f"COPY ({_PAIRED}) TO {literal(path)} (FORMAT parquet)")
