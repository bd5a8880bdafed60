"""Links the rows of a trace to the operations of a memory report."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from ttviz_core.basics import progress
from ttviz_core.basics.align import Item, Pair, family
from ttviz_core.basics.answer import Row
from ttviz_core.basics.hardware import CALLS_PER_PROGRAM
from ttviz_core.engine.job import Job
from ttviz_core.structure import last_pass

_MIN_COVERAGE = 0.6
_MIN_SHAPE_AGREEMENT = 0.6
_MIN_ID_COVERAGE = 0.9

# A nested launch reaches the device before its parent, so launches are listed by their end.
_LAUNCHES = """
    SELECT rank, operation_id, name, step, [_shape_key(t.shape) FOR t IN inputs] AS shapes
    FROM _graph_scopes WHERE is_device_op AND completed
    QUALIFY rank = min(rank) OVER () ORDER BY operation_id, end_step"""


@dataclass
class _Match:
    """`pairs` index the launches and the trace rows."""

    launches: list[Row]
    rows: list[Row]
    pairs: list[Pair]
    method: str
    passes: int = 1

    def shape_checks(self) -> list[bool]:
        shapes = ((self.launches[i]["shapes"], self.rows[j]["shape"]) for i, j in self.pairs)
        return [shape in known for known, shape in shapes if shape and any(known or ())]

    def objection(self) -> str | None:
        if not self.launches:
            return "The memory report lists no device operations. Record it again with `ttviz record`."
        if not self.rows:
            return "The trace holds no device ops."
        # A trace that stops early still belongs, if nearly all that it has is found.
        is_fragment = len(self.rows) >= 3 and len(self.pairs) >= 0.9 * len(self.rows)
        named = sum(family(self.launches[i]["name"]) == family(self.rows[j]["op_code"]) for i, j in self.pairs)
        if 2 * named < len(self.pairs) or (len(self.pairs) < _MIN_COVERAGE * len(self.launches) and not is_fragment):
            return (
                f"Only {named:,} of the memory report's {len(self.launches):,} device operations appear in the trace "
                "in the same order, so they look like different models."
            )
        checks = self.shape_checks()
        if sum(checks) < _MIN_SHAPE_AGREEMENT * len(checks):
            return (
                f"Op names partly line up, but only {sum(checks):,} of {len(checks):,} input shapes agree, "
                "so they look like different models or batch sizes."
            )
        return None


def link_reports(job: Job) -> None:
    progress.report("Linking the trace to the memory report", 0)
    launches = job.rows(_LAUNCHES)
    rows = job.rows("FROM _perf_sequence ORDER BY position")
    match = _by_ids(job, launches, rows)
    if match is None or match.objection():
        chips = job.rows("SELECT count(DISTINCT device_id) AS chips FROM _devices")[0]["chips"]
        candidates = [_by_alignment(order, rows) for order in _orders(launches, chips)]
        match = max(
            candidates, key=lambda found: (not found.objection(), len(found.pairs) / max(len(found.launches), 1))
        )
    reason, checks = match.objection(), match.shape_checks()
    pairs = [] if reason else match.pairs
    job.write_rows("_links", (match.launches[i] | rows[j] | {"launch_position": rows[j]["position"]} for i, j in pairs))
    status = {
        "method": None if reason else match.method,
        "launches": len(match.launches),
        "linked": len(pairs),
        "trace_ops": len(rows),
        "passes": None if reason else match.passes,
        "shapes_compared": len(checks),
        "shapes_agreeing": sum(checks),
        "reason": reason,
    }
    job.write_rows("_link_status", [status])


def _by_ids(job: Job, launches: list[Row], rows: list[Row]) -> _Match | None:
    """Call counts agree only when both runs launched the same sequence, so the names must agree too."""
    programs = job.rows(
        f"""SELECT DISTINCT global_call_count // {CALLS_PER_PROGRAM} AS program, operation_id FROM _executions
        WHERE rank = $rank AND global_call_count IS NOT NULL ORDER BY ALL""",
        rank=launches[0]["rank"] if launches else 0,
    )
    operation_of = {entry["program"]: entry["operation_id"] for entry in programs}
    # A replayed program repeats its count; the last row wins.
    row_of = {row["call_count"] // CALLS_PER_PROGRAM: j for j, row in enumerate(rows) if row["call_count"] is not None}
    waiting: dict[tuple[int, str], list[int]] = {}
    for i, launch in enumerate(launches):
        waiting.setdefault((launch["operation_id"], family(launch["name"])), []).append(i)
    joined = sorted((j, operation_of[program]) for program, j in row_of.items() if program in operation_of)
    pairs = []
    for j, operation_id in joined:
        if candidates := waiting.get((operation_id, family(rows[j]["op_code"]))):
            pairs.append((candidates.pop(0), j))
    is_trusted = pairs and len(pairs) == len(joined) and len(pairs) >= _MIN_ID_COVERAGE * len(launches)
    return _Match(launches, rows, pairs, "ids") if is_trusted else None


def _orders(launches: list[Row], chips: int) -> list[list[Row]]:
    """The ways in which a report's launches may appear in a merged trace."""
    orders = [launches]
    by_start = sorted(launches, key=lambda launch: (launch["operation_id"], launch["step"]))
    if by_start != launches:
        orders.append(by_start)
    # Old multi-chip reports list each launch once per chip.
    counts = Counter((launch["operation_id"], launch["name"]) for launch in launches)
    if chips > 1 and counts and all(count % chips == 0 for count in counts.values()):
        groups = (list(group) for _, group in groupby(launches, key=lambda launch: launch["operation_id"]))
        orders.append([launch for group in groups for launch in _one_chip(group, chips)])
    return orders


def _one_chip(launches: list[Row], chips: int) -> list[Row]:
    """Chips take turns either launch by launch, or each through the whole operation."""
    first = launches[: len(launches) // chips]
    names = [launch["name"] for launch in launches]
    return first if names == [launch["name"] for launch in first] * chips else launches[::chips]


def _by_alignment(launches: list[Row], rows: list[Row]) -> _Match:
    model = [Item(family(launch["name"]), next(iter(launch["shapes"] or ()), None)) for launch in launches]
    trace = [Item(family(row["op_code"]), row["shape"]) for row in rows]
    pairs, count = last_pass.last_whole(model, trace) if model and trace else ([], 1)
    return _Match(launches, rows, pairs, "alignment", count)
