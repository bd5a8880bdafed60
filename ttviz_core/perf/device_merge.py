"""Groups the rows that one launch left on several devices."""

from collections import defaultdict

from ttviz_core.basics.align import Item, align
from ttviz_core.basics.hardware import CALLS_PER_PROGRAM
from ttviz_core.engine.job import Job

_STAGE = """
    CREATE TEMP TABLE device_rows AS
    SELECT id, position, host, device_id, op_code, case_id, call_count, trace_id, replay_id, kernel_ns
    FROM _perf_sorted WHERE kind = 'device' AND device_id IS NOT NULL"""

# Newer counts are program × 1024 + chip. Some releases number each chip's programs apart, which shows as
# groups of one. A replayed program repeats its count, so repeats are numbered.
_BY_CALL_COUNT = f"""
    CREATE TEMP TABLE members AS
    SELECT id, hash(program, op_code, trace_id, replay_id, row_number() OVER (
        PARTITION BY device_id, program, op_code, trace_id, replay_id ORDER BY position)) AS launch
    FROM (SELECT *, call_count // {CALLS_PER_PROGRAM} AS program FROM device_rows)"""

_COUNTS_NAME_LAUNCHES = f"""
    SELECT bool_and(is_steady) AND (SELECT count(*) > count(DISTINCT launch) FROM members)
        AND (SELECT count(DISTINCT launch) FROM members) <= 1.5 * max(rows) AS usable
    FROM (
        SELECT count(*) AS rows, count(call_count) = count(*) AND max(call_count) >= {CALLS_PER_PROGRAM}
            AND count(DISTINCT call_count % {CALLS_PER_PROGRAM}) = 1 AS is_steady
        FROM device_rows GROUP BY device_id
    )"""

# Chips wait for each other inside a collective, so its mean says more than its slowest member.
_MERGE = """
    SELECT
        id, first(position) OVER (launch ORDER BY host, position) AS launch_position,
        row_number() OVER (launch ORDER BY CASE WHEN NOT _is_collective(op_code) THEN kernel_ns END DESC NULLS LAST,
        device_id) = 1 AS is_kept,
        if(_is_collective(op_code), avg(kernel_ns) OVER launch, max(kernel_ns) OVER launch) AS merged_ns,
        count(*) OVER launch AS devices
    FROM device_rows JOIN members USING (id)
    WINDOW launch AS (PARTITION BY launch)"""


def group_rows(job: Job) -> None:
    if job.rows("FROM _perf_setup WHERE devices < 2 OR is_merged"):
        job.write_rows("_perf_groups", [])
        return
    job.cursor.execute(_STAGE)
    job.cursor.execute(_BY_CALL_COUNT)
    if not job.rows(_COUNTS_NAME_LAUNCHES)[0]["usable"]:
        _group_by_alignment(job)
    job.write("_perf_groups", _MERGE)


def _group_by_alignment(job: Job) -> None:
    rows = job.cursor.execute(
        """SELECT device_id, id, r.op_code, shape FROM device_rows r
        JOIN (SELECT case_id, _shape_key(input_0_shape) AS shape FROM _perf_cases) USING (case_id) ORDER BY position"""
    ).fetchall()
    queues: dict[int, list[tuple[Item, list[int]]]] = defaultdict(list)
    for device_id, row_id, op_code, shape in rows:
        queues[device_id].append((Item(op_code, shape), [row_id]))
    launches: list[tuple[Item, list[int]]] = []
    for device_id in sorted(queues):
        launches = _interleave(launches, queues[device_id])
    job.cursor.execute(
        "CREATE OR REPLACE TEMP TABLE members AS SELECT unnest($ids::BIGINT[]) AS id, "
        "unnest($launches::BIGINT[]) AS launch",
        {
            "ids": [row_id for _, ids in launches for row_id in ids],
            "launches": [number for number, (_, ids) in enumerate(launches) for _ in ids],
        },
    )


def _interleave(
    known: list[tuple[Item, list[int]]], queue: list[tuple[Item, list[int]]]
) -> list[tuple[Item, list[int]]]:
    """Adds one device's rows to the launches found so far. A row that matches none is a launch of its own."""
    merged: list[tuple[Item, list[int]]] = []
    next_known = next_queued = 0
    for i, j in align([item for item, _ in known], [item for item, _ in queue]):
        if known[i][0].name == queue[j][0].name:
            merged += [*known[next_known:i], *queue[next_queued:j], (known[i][0], known[i][1] + queue[j][1])]
            next_known, next_queued = i + 1, j + 1
    return merged + known[next_known:] + queue[next_queued:]
