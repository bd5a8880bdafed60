"""Ready questions for the SQL page."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ttviz_core.run import Run

_FILES = {
    "db": "a memory report",
    "ops": "a performance report",
    "device_log": "a device log",
    "timeline": "a NoC timeline",
    "cluster": "a cluster descriptor",
}


class Example(NamedTuple):
    question: str
    roles: tuple[str, ...]  # the files it needs
    sql: str


def lacking(run: "Run", roles: Iterable[str]) -> str:
    """Those of the files that the run does not have, in words. Empty if it has them all."""
    return " and ".join(_FILES[role] for role in roles if not run.has(role))


EXAMPLES = (
    Example(
        "Slowest ops, with their source line and the L1 in use",
        ("db", "ops"),
        """SELECT p.label, p.device_time_us, o.source_file, o.source_line, u.peak_bytes, o.operation_id
FROM perf_ops p
JOIN operations o USING (rank, operation_id)
JOIN l1_usage u USING (rank, operation_id)
ORDER BY p.device_time_us DESC, p.id
LIMIT 20""",
    ),
    Example(
        "Which source lines cost the most device time?",
        ("db", "ops"),
        """SELECT parse_filename(source_file) || ':' || source_line AS line,
       sum(device_time_us) AS device_time_us, count(*) AS calls, min(source_code) AS source_code
FROM operations
WHERE device_time_us IS NOT NULL
GROUP BY source_file, source_line
ORDER BY device_time_us DESC, line""",
    ),
    Example(
        "Which ops read from DRAM although their input would fit in L1?",
        ("db", "ops"),
        """SELECT p.label, p.device_time_us, f.largest_gap_bytes, p.operation_id,
       t.size_bytes // d.l1_banks AS needed_bytes
FROM perf_ops p
JOIN operation_tensors e USING (rank, operation_id)
JOIN tensors t USING (rank, tensor_id)
JOIN l1_free f USING (rank, operation_id)
JOIN (SELECT rank, min(l1_banks) AS l1_banks FROM devices GROUP BY rank) d USING (rank)
WHERE e.role = 'input' AND e.slot = 0 AND t.memory = 'DRAM' AND needed_bytes < f.largest_gap_bytes
ORDER BY p.device_time_us DESC, p.id""",
    ),
    Example(
        "How much device time passes while each late tensor is held?",
        ("db", "ops"),
        """SELECT 'tensor ' || a.tensor_id AS tensor, sum(o.device_time_us) AS held_for_us, a.bytes_per_bank
FROM allocations a
JOIN operations o
  ON o.rank = a.rank AND o.operation_id > a.last_read_operation_id AND o.operation_id <= a.last_operation_id
WHERE a.is_late
GROUP BY a.rank, a.allocation_id, a.tensor_id, a.bytes_per_bank
ORDER BY held_for_us DESC, a.rank, a.allocation_id""",
    ),
    Example(
        "Where does device time go?",
        ("ops",),
        """SELECT op_code, sum(device_time_us) AS device_time_us, count(*) AS ops
FROM perf_ops
WHERE in_default_window AND category != 'Host'
GROUP BY op_code
ORDER BY device_time_us DESC, op_code""",
    ),
    Example(
        "Which matmuls use neither compute nor DRAM well?",
        ("ops",),
        """SELECT label, sum(device_time_us) AS device_time_us, count(*) AS ops,
       avg(flops_pct) AS flops_pct, avg(dram_pct) AS dram_pct, first(advice ORDER BY id) AS advice
FROM perf_ops
WHERE in_default_window AND bound = 'SLOW'
GROUP BY label
ORDER BY device_time_us DESC, label""",
    ),
    Example(
        "Before which ops does the chip wait longest?",
        ("ops",),
        """SELECT label, gap_us, is_compile_gap, id
FROM perf_ops
WHERE in_default_window AND gap_us IS NOT NULL
ORDER BY gap_us DESC, id
LIMIT 20""",
    ),
    Example(
        "Which ops run on the fewest cores?",
        ("ops",),
        """SELECT label, sum(device_time_us) AS device_time_us, cores, available_cores, count(*) AS ops
FROM perf_ops
WHERE in_default_window AND cores > 0 AND NOT is_dram_sharded
GROUP BY label, cores, available_cores
ORDER BY cores, device_time_us DESC, label
LIMIT 20""",
    ),
    Example(
        "Which operations come closest to filling L1?",
        ("db",),
        """SELECT operation_id || ' ' || name AS operation, peak_bytes, peak_pct, circular_buffer_bytes,
       source_file, source_line
FROM l1_usage JOIN operations USING (rank, operation_id)
ORDER BY peak_bytes DESC, rank, operation_id
LIMIT 20""",
    ),
    Example(
        "What is the peak of each memory?",
        ("db",),
        """SELECT memory, peak_bytes, is_lower_bound, operation_id, rank
FROM memory_peaks
ORDER BY memory, rank""",
    ),
    Example(
        "Which are the largest tensors?",
        ("db",),
        """SELECT 'tensor ' || tensor_id AS tensor, size_bytes, shape, dtype, memory, memory_layout
FROM tensors
ORDER BY size_bytes DESC, rank, tensor_id
LIMIT 20""",
    ),
    Example(
        "Which shapes waste the most on tile padding?",
        ("db",),
        """SELECT shape::VARCHAR AS shape, sum(padding_bytes)::BIGINT AS padding_bytes, count(*) AS tensors
FROM tensors
WHERE padding_bytes > 0
GROUP BY ALL
ORDER BY padding_bytes DESC, shape""",
    ),
    Example(
        "How are tensors sharded?",
        ("db",),
        """SELECT memory_layout, count(*) AS tensors, shard_shape, shard_cores
FROM tensors
WHERE shard_shape IS NOT NULL
GROUP BY ALL
ORDER BY tensors DESC, memory_layout, shard_shape, shard_cores""",
    ),
    Example(
        "Which network links are asked for the most?",
        ("timeline",),
        """SELECT link || ' at chip ' || chip || ', row ' || "row" || ', col ' || col AS place,
       max(demand_pct) AS peak_pct, name AS timeline
FROM npe_link_demand JOIN npe_timelines USING (timeline_id)
WHERE NOT is_port
GROUP BY ALL
ORDER BY peak_pct DESC, place, timeline
LIMIT 20""",
    ),
)

# For several runs at once, where every view has a column `run`.
OF_SEVERAL_RUNS = (
    Example(
        "Several runs: how long does a pass of each take?",
        ("ops",),
        """SELECT run, device_time_us, ops
FROM perf_passes
WHERE is_judged
ORDER BY device_time_us, run""",
    ),
    Example(
        "Several runs: device time by op, side by side",
        ("ops",),
        """PIVOT (
    SELECT o.run, op_code, o.device_time_us
    FROM perf_ops o JOIN perf_passes p
      ON p.run = o.run AND launch_position BETWEEN first_position AND last_position
    WHERE is_judged AND category != 'Host'
)
ON run USING sum(device_time_us)
ORDER BY op_code""",
    ),
    Example(
        "Several runs: the peak of each memory",
        ("db",),
        """SELECT run, peak_bytes, memory, is_lower_bound
FROM memory_peaks
ORDER BY memory, peak_bytes, run""",
    ),
    Example(
        "Several runs: which findings do they share?",
        (),
        """SELECT kind, count(DISTINCT run) AS runs, list(DISTINCT run ORDER BY run) AS found_in
FROM findings
GROUP BY kind
ORDER BY runs DESC, kind""",
    ),
)
