"""The data behind the performance charts, thinned on the server where a trace is long."""

from ttviz_core.engine.database import Query
from ttviz_core.perf.window import ResolvedWindow

MAX_MARKS = 2500
# Once ops have to be merged, zooming cannot show each, so marks finer than two pixels only slow the browser.
_MERGED_MARKS = 500
_MAX_LEAVES = 600
_LEAVES_PER_OP_CODE = 10


def timeline(ops: Query, *, gap_cap_us: float | None, per_device: bool) -> Query:
    """Device ops laid end to end with their gaps. In a long trace, neighbours merge under their slowest op."""
    return ops.then(
        f"""
        WITH placed AS (
            SELECT *, sum(coalesce(device_time_us, 0) + drawn_gap) OVER (PARTITION BY lane ORDER BY position) AS end_us,
                (row_number() OVER (PARTITION BY lane ORDER BY position) - 1)
                    // if(count(*) OVER () <= {MAX_MARKS}, 1, count(*) OVER () // {_MERGED_MARKS} + 1) AS stretch
            FROM (
                SELECT id, label, category, position, launch_position, device_time_us, gap_us,
                    CASE WHEN $per_device THEN coalesce('Device ' || device_id, 'Ops') ELSE 'Ops' END AS lane,
                    device_id, least(coalesce(gap_us, 0), $cap::DOUBLE) AS drawn_gap
                FROM this WHERE category != 'Host'
            )
        )
        SELECT lane, min(device_id) AS device_id, count(*) AS ops, max(end_us) AS end_us,
            sum(device_time_us) AS device_time_us, sum(gap_us) AS gap_us, sum(drawn_gap) AS drawn_gap_us,
            min(launch_position) AS first_position, max(launch_position) AS last_position,
            unnest(first({{'id': id, 'label': label, 'category': category}}
                ORDER BY device_time_us DESC NULLS LAST, position))
        FROM placed GROUP BY lane, stretch ORDER BY CASE WHEN $per_device THEN min(device_id) END, stretch""",
        cap=gap_cap_us,
        per_device=per_device,
    )


def points(ops: Query, where: str = "true") -> Query:
    """Timed device ops in order. In a long trace, the slowest of each stretch."""
    return ops.then(
        f"""SELECT * EXCLUDE (stretch) FROM (
            SELECT id, label, category, position, device_time_us, cores, ideal_time_us, utilisation_pct, flops_pct,
                tflops, flop_count / nullif(dram_bytes, 0) AS intensity, fidelity, model, bound,
                count(*) OVER () AS ops, ntile({MAX_MARKS}) OVER (ORDER BY position) AS stretch
            FROM this WHERE device_time_us > 0 AND {where}
        ) QUALIFY row_number() OVER (PARTITION BY stretch ORDER BY device_time_us DESC, position) = 1
        ORDER BY position"""
    )


def count_against_time(ops: Query) -> Query:
    return ops.then(
        """SELECT op_code, count(*) AS ops, sum(device_time_us) AS device_time_us,
            _pct(count(*), sum(count(*)) OVER ()) AS count_pct,
            _pct(sum(device_time_us), sum(sum(device_time_us)) OVER ()) AS time_pct
        FROM this WHERE category != 'Host' GROUP BY op_code ORDER BY device_time_us DESC NULLS LAST, op_code"""
    )


def histogram(ops: Query) -> Query:
    """One bucket per power of ten of µs."""
    return ops.then(
        """SELECT floor(log10(device_time_us))::INTEGER AS decade, category, count(*) AS ops,
            sum(device_time_us) AS device_time_us
        FROM this WHERE device_time_us > 0 GROUP BY ALL ORDER BY decade, category"""
    )


def treemap(resolved: ResolvedWindow, *, by_section: bool) -> Query:
    """A row per op with its `path` of groups. All but the slowest ops are summed per group, with no `id`."""
    path = "coalesce(s.path, ['(no section)'])" if by_section else "[category]"
    return resolved.ops().then(
        f"""SELECT path, category, CASE WHEN is_shown THEN id END AS id, CASE WHEN is_shown THEN label END AS label,
            sum(device_time_us) AS device_time_us, count(*) AS ops
        FROM (
            SELECT id, label, category, device_time_us, list_append({path}, op_code) AS path,
                row_number() OVER (ORDER BY device_time_us DESC, id) <= {_MAX_LEAVES}
                    OR row_number() OVER (PARTITION BY op_code ORDER BY device_time_us DESC, id)
                        <= {_LEAVES_PER_OP_CODE} AS is_shown
            FROM this LEFT JOIN perf_sections s USING (section_id) WHERE device_time_us > 0
        ) GROUP BY ALL ORDER BY ALL"""
    )
