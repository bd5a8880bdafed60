"""Two traces, op by op. The changes of the ops add up to the change in device time."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from ttviz_core.basics import progress, units
from ttviz_core.basics.align import Item, family
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.compare import pairing
from ttviz_core.engine import cache
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.checksum import is_whole, publish
from ttviz_core.engine.database import Query, connect
from ttviz_core.perf import performance
from ttviz_core.perf.doubts import trace_doubts
from ttviz_core.perf.window import ResolvedWindow

if TYPE_CHECKING:
    import pyarrow as pa

# Two runs of one model differ by about this much.
_NOISE_PCT = 1
# With fewer pairs than this, the runs are probably of different models.
_RELATED_SHARE = 0.3

_OPS = """
    SELECT id, op_code, label, category, device_time_us, cores, fidelity, case_id, operation_id,
        _file_line(source_file, source_line) AS source, row_number() OVER (ORDER BY position) - 1 AS n
    FROM this LEFT JOIN (SELECT rank, operation_id, source_file, source_line FROM operations) USING (rank, operation_id)
    WHERE category != 'Host' ORDER BY position"""
_CASES = r"""
    SELECT case_id::VARCHAR AS case_id, op_code,
        nullif(array_to_string([_shape_key(t.padded) FOR t IN inputs[:2]], ' '), '') AS shape_key,
        [_dimensions_text(t.padded) FOR t IN inputs] AS shapes,
        [_short_type(t.dtype) FOR t IN tensors] AS dtypes,
        [regexp_replace(t.memory, '^DEV_\d+_', '') FOR t IN tensors] AS memories,
        [t.layout FOR t IN tensors] AS layouts,
        [lower(replace(t.slot, '_', ' ')) FOR t IN tensors] AS slots,
        regexp_extract(config, '^(\w+)\(', 1) AS config_kind,
        regexp_extract_all(config, '(\w+)=(\([^()]*\)|[^;()]+)', ['name', 'value']) AS config_values
    FROM (
        SELECT *, [t FOR t IN tensors IF starts_with(t.slot, 'INPUT')] AS inputs, coalesce(
            _attribute(attributes, 'program_config'), _attribute(attributes, 'config'),
            _attribute(attributes, 'block_config'), '') AS config
        FROM _perf_cases
    )"""
# Traces of different ages record different things, so only what both sides state can differ.
_PAIRED = """
    WITH ops AS (
        SELECT b, a, has_moved FROM matches LEFT JOIN before_ops b ON b.n = before LEFT JOIN after_ops a ON a.n = after
    ),
    cases AS (
        SELECT x.case_id AS before_case, y.case_id AS after_case, nullif(concat_ws('; ',
            CASE WHEN x.shape_key != y.shape_key
                THEN changed('inputs', joined(x.shapes, ', '), joined(y.shapes, ', ')) END,
            by_slot('type', x.slots, x.dtypes, y.slots, y.dtypes),
            by_slot('memory', x.slots, x.memories, y.slots, y.memories),
            by_slot('layout', x.slots, x.layouts, y.slots, y.layouts),
            changed('program config', nullif(x.config_kind, ''), nullif(y.config_kind, '')),
            by_slot('', [v.name FOR v IN x.config_values], [v.value FOR v IN x.config_values],
                [v.name FOR v IN y.config_values], [v.value FOR v IN y.config_values])
        ), '') AS text
        FROM (SELECT DISTINCT b.case_id AS before_case, a.case_id AS after_case FROM ops)
        JOIN before_cases x ON x.case_id = before_case JOIN after_cases y ON y.case_id = after_case
    )
    SELECT
        coalesce(a.label, b.label) AS label,
        coalesce(a.device_time_us, 0) - coalesce(b.device_time_us, 0) AS delta_us,
        b.device_time_us AS before_us, a.device_time_us AS after_us,
        nullif(concat_ws('; ',
            CASE WHEN has_moved THEN 'runs at another point' END,
            CASE WHEN a.id + b.id IS NOT NULL AND (a.device_time_us IS NULL) != (b.device_time_us IS NULL)
                THEN 'timed in one run only' END,
            changed('op code', b.op_code, a.op_code), changed('cores', b.cores, a.cores),
            changed('fidelity', b.fidelity, a.fidelity), text
        ), '') AS differences,
        CASE WHEN b.id IS NULL THEN 'added' WHEN a.id IS NULL THEN 'removed' WHEN delta_us > 0 THEN 'slower'
            WHEN delta_us < 0 THEN 'faster' WHEN differences IS NOT NULL THEN 'same time' ELSE 'same' END AS change,
        b.id AS before_id, a.id AS after_id, coalesce(a.source, b.source) AS source,
        coalesce(a.op_code, b.op_code) AS op_code, coalesce(a.category, b.category) AS category, a.operation_id
    FROM ops LEFT JOIN cases ON before_case = b.case_id AND after_case = a.case_id
    ORDER BY abs(delta_us) DESC, a.n, b.n"""
_MACROS = """
    CREATE MACRO changed(what, old, new) AS CASE WHEN old != new THEN trim(what || ' ' || old || ' → ' || new) END;
    CREATE MACRO joined(parts, separator) AS nullif(array_to_string(parts, separator), '');
    CREATE MACRO by_slot(what, old_names, old, new_names, new) AS joined([
        changed(trim(name || ' ' || what), old[list_position(old_names, name)], new[list_position(new_names, name)])
        FOR name, position IN old_names IF list_position(old_names, name) = position
    ], '; ')"""


@dataclass(frozen=True)
class TraceDiff:
    before: ResolvedWindow
    after: ResolvedWindow

    def all_ops(self) -> Query:
        """One row per pair of ops, and per op that only one side has. The largest change comes first."""
        return self.after.database.query(f"FROM read_parquet({literal(self._file())}, hive_partitioning = false)")

    def changes(self, only: Sequence[str] = (), *, op_codes: Sequence[str] = ()) -> Query:
        """The ops that differ in any way, or `only` in these ways."""
        tests = " AND list_contains($only, change)" * bool(only) + " AND list_contains($codes, op_code)" * bool(
            op_codes
        )
        query = f"SELECT label, change, * EXCLUDE (label, change) FROM this WHERE change != 'same'{tests}"
        return self.all_ops().then(query, only=list(only), codes=list(op_codes))

    def by_op_type(self) -> list[Row]:
        """A removed op counts under the name that its kind has now."""
        rows = self.all_ops().then(
            """SELECT op_code, sum(delta_us) AS delta_us, count(before_id) AS before_ops, count(after_id) AS after_ops
            FROM this GROUP BY op_code ORDER BY after_ops DESC, op_code"""
        )
        merged: dict[str, Row] = {}
        for row in rows.rows():
            kind = merged.setdefault(family(row["op_code"]), row | {"op_codes": []})
            if kind["op_codes"]:
                kind.update({name: kind[name] + row[name] for name in ("delta_us", "before_ops", "after_ops")})
            kind["op_codes"].append(row["op_code"])
        return sorted(merged.values(), key=lambda row: -abs(row["delta_us"]))

    @functools.cached_property
    def totals(self) -> Row:
        counts = ", ".join(f"count(*) FILTER (change = '{kind}') AS {kind}" for kind in ("added", "removed"))
        query = f"""SELECT coalesce(sum(before_us), 0) AS before_us, coalesce(sum(after_us), 0) AS after_us,
            coalesce(sum(delta_us), 0) AS delta_us, count(before_id + after_id) AS paired, {counts},
            count(*) FILTER (change != 'same') AS changed FROM this"""
        row = self.all_ops().then(query).one()
        before, after = (performance.time_split(span) for span in (self.before, self.after))
        return row | {"before_host_us": before.host_us, "after_host_us": after.host_us}

    def verdict(self) -> str:
        totals = self.totals
        before, after, delta = (totals[name] for name in ("before_us", "after_us", "delta_us"))
        if not before or not after:
            side = "Neither run has" if before == after else f"The {'later' if before else 'earlier'} run does not have"
            return f"{side} any device time, so their speed cannot be compared."
        if not totals["changed"]:
            return f"Nothing changed: both runs take {units.duration(after)} of device time, op for op."
        share = 100 * abs(delta) / before
        ends = f"from {units.duration(before)} to {units.duration(after)}"
        top = self.by_op_type()[0]
        largest = f"The largest change is in {top['op_code']}, {units.signed(units.duration, top['delta_us'])}."
        if share < _NOISE_PCT:
            return f"Device time is about the same: it went {ends}. {largest}"
        verb = "rose" if delta > 0 else "fell"
        return f"Device time {verb} by {units.duration(abs(delta))} ({units.percent(share)}), {ends}. {largest}"

    def scope(self) -> str:
        sides = (("Before", self.before), ("After", self.after))
        if self.before.label == self.after.label and not self.before.left_out() and not self.after.left_out():
            return f"Both times are for {self.after.label}."
        return " ".join(f"{name}: {span.label}. {span.left_out() or ''}".strip() for name, span in sides)

    def doubts(self) -> list[str]:
        sides = (("Before", self.before), ("After", self.after))
        old, new = (list(map(str, trace_doubts(span.database, span))) for _, span in sides)
        found = [
            f"{'Before' if text not in new else 'After' if text not in old else 'Both runs'}: {text}"
            for text in dict.fromkeys([*old, *new])
        ]
        chips = [performance.setup(span.database).arch for _, span in sides]
        if chips[0] != chips[1]:
            found.append(f"The runs are scored as different chips: {chips[0]} and {chips[1]}.")
        totals = self.totals
        if totals["paired"] < _RELATED_SHARE * (totals["paired"] + max(totals["added"], totals["removed"])):
            found.append(f"Only {units.count(totals['paired'], 'op')} could be paired. These may be different models.")
        return found

    def _file(self) -> Path:
        """Kept in the cache, since pairing 100,000 ops takes seconds."""
        sides = [
            (s.database.tables.path("perf_ops"), s.window, s.first_position, s.last_position)
            for s in (self.before, self.after)
        ]
        path = cache.root() / cache.digest([cache.version(), *sides]) / "op_changes.parquet"
        if not is_whole(path):
            try:
                with cache.writing(path) as scratch:
                    if not is_whole(path):
                        self._write(scratch / path.name)
                        publish(scratch / path.name, path)
            except (OSError, duckdb.IOException) as error:
                raise ReportError(
                    f"The comparison could not be saved: {first_line(error)}. Check that {cache.root()} has space."
                ) from error
        return path

    def _write(self, path: Path) -> None:
        import pyarrow as pa

        progress.report("Pairing the ops", 0)
        tables = {}
        for side, span in (("before", self.before), ("after", self.after)):
            tables[f"{side}_ops"] = span.ops().then(_OPS).arrow()
            tables[f"{side}_cases"] = span.database.query(_CASES).arrow()
        items = [_items(tables[f"{side}_ops"], tables[f"{side}_cases"]) for side in ("before", "after")]
        times = [tables[f"{side}_ops"]["device_time_us"].fill_null(0).to_pylist() for side in ("before", "after")]
        matches = pairing.match(items[0], items[1], times[0], times[1])
        columns = {"before": pa.int64(), "after": pa.int64(), "has_moved": pa.bool_()}
        tables["matches"] = pa.table(
            {name: pa.array([m[i] for m in matches], kind) for i, (name, kind) in enumerate(columns.items())}
        )
        with connect() as connection:
            for name, table in tables.items():
                connection.register(name, table)
            connection.execute(_MACROS)
            connection.execute(f"COPY ({_PAIRED}) TO {literal(path)} (FORMAT parquet)")


def _items(ops: "pa.Table", cases: "pa.Table") -> list[Item]:
    described = cases.select(["case_id", "op_code", "shape_key"]).to_pylist()
    by_case = {case["case_id"]: Item(family(case["op_code"] or ""), case["shape_key"]) for case in described}
    return [by_case[case_id] for case_id in ops["case_id"].to_pylist()]
