"""What the browser needs to draw and play a timeline: the chips, and one bounded window of timesteps."""

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Query
from ttviz_core.noc import npe
from ttviz_core.noc.answers import Playback, Spot, TimelineSummary
from ttviz_core.noc.traffic import AT_CELL, STEPS, Traffic

DIRECTIONS = ("NOC0_EAST", "NOC0_SOUTH", "NOC1_WEST", "NOC1_NORTH")
# At about 11 bytes each in JSON, a window stays well under 1 MB.
WINDOW_ENTRIES = 50_000
WINDOW_STEPS = 600
STRIP_BINS = 500
MAX_ZONE_BARS = 600
MAX_ROUTE_LINKS = 5000
_GRID_SPAN = 64

# One number per link, which the browser takes apart again.
_LINK_NUMBER = (
    f"""((chip * {_GRID_SPAN} + "row") * {_GRID_SPAN} + col) * 4 + list_position({list(DIRECTIONS)}, link) - 1"""
)
_IS_DRAWN = f"link IN {DIRECTIONS}"


def playback(traffic: Traffic, step: int, spot: Spot | None, over: str | None) -> Playback:
    frames, fixed = {}, None
    if over is None:
        shown = traffic.during(step, step)
        frames = window(traffic, step)
    else:
        shown = traffic
        loads = over_range(traffic, mean=over == "mean")
        fixed = {"first": traffic.chosen.first, "last": traffic.chosen.last, "loads": loads}
    return Playback(
        board=board(traffic, npe.summary(traffic)),
        step=step,
        spot=spot.key if spot else None,
        frames=frames,
        fixed=fixed,
        routes=routes(shown.transfers(spot)) if spot else [],
        zones=zone_bars(traffic, spot),
    )


def chips(traffic: Traffic) -> list[Row]:
    """Each chip's column and row on screen: as in the file, with shelves side by side, or else in rows of four."""
    found = traffic.query(
        """SELECT chip, x, y, dense_rank() OVER (ORDER BY rack, shelf) - 1 AS block FROM (
            SELECT chip FROM _npe_chips WHERE timeline_id = $timeline
            UNION SELECT chip FROM npe_route_links WHERE timeline_id = $timeline
            UNION SELECT source_chip FROM npe_transfers WHERE timeline_id = $timeline
        ) LEFT JOIN (FROM _npe_chips WHERE timeline_id = $timeline) USING (chip) WHERE chip IS NOT NULL ORDER BY chip"""
    ).rows() or [{"chip": 0, "x": 0, "y": 0, "block": 0}]
    shown = [chip for chip in found if traffic.chosen.chip in (None, chip["chip"])]
    places = [(chip["block"], chip["x"], chip["y"]) for chip in shown]
    if len(set(places)) < len(places) or any(None in place for place in places):
        return [{"chip": chip["chip"], "x": index % 4, "y": index // 4} for index, chip in enumerate(shown)]
    columns, rows = sorted({place[:2] for place in places}), sorted({place[2] for place in places})
    return [
        {"chip": c["chip"], "x": columns.index(p[:2]), "y": rows.index(p[2])}
        for c, p in zip(shown, places, strict=True)
    ]


def board(traffic: Traffic, summary: TimelineSummary) -> Row:
    """What does not change from step to step."""
    hops = traffic.query(
        """SELECT DISTINCT source_chip, source_row, source_col, target_chip, target_row, target_col
        FROM npe_chip_hops WHERE timeline_id = $timeline ORDER BY ALL LIMIT 2000"""
    ).rows()
    strip = traffic.query(
        f"""SELECT round(coalesce(max(peak_pct), 0))::INTEGER
        FROM (SELECT *, ntile({STRIP_BINS}) OVER (ORDER BY timestep) AS bin FROM npe_timesteps
            WHERE timeline_id = $timeline)
        GROUP BY bin ORDER BY bin"""
    ).column()
    return {
        "rows": min(summary.grid_rows or 12, _GRID_SPAN),
        "cols": min(summary.grid_cols or 10, _GRID_SPAN),
        "span": _GRID_SPAN,
        "directions": DIRECTIONS,
        "chips": chips(traffic),
        "cells": traffic.query(
            """SELECT "row", col, kind FROM npe_cells WHERE timeline_id = $timeline ORDER BY ALL"""
        ).rows(),
        "hops": [list(hop.values()) for hop in hops],
        "strip": strip,
        "firstStep": summary.first_timestep,
        "lastStep": summary.last_timestep,
        "peakStep": summary.peak_timestep,
        "cycles": traffic.query(
            "SELECT [min(start_cycle), max(end_cycle)] FROM npe_timesteps WHERE timeline_id = $timeline"
        ).column()[0],
    }


def window(traffic: Traffic, step: int) -> dict[int, list[int]]:
    """Timesteps from just before `step`, each as its start cycle, then link numbers and percentages in turn."""
    steps = traffic.query(
        f"""SELECT timestep, start_cycle FROM npe_timesteps
        WHERE timeline_id = $timeline AND timestep BETWEEN $step - 30 AND $step + {WINDOW_STEPS}
        QUALIFY timestep = $step OR sum(loaded_links)
            OVER (ORDER BY if(timestep < $step, 8 * ($step - timestep), timestep - $step), timestep) <= {WINDOW_ENTRIES}
        ORDER BY timestep""",
        step=step,
    ).rows()
    frames = {row["timestep"]: [row["start_cycle"]] for row in steps}
    if frames:
        demand = traffic.during(min(frames), max(frames)).demand(per_step=True)
        loads = demand.then(
            f"""SELECT timestep, flatten(list_sort(list([{_LINK_NUMBER}, round(demand_pct)::INTEGER]))) AS loads
            FROM this WHERE {_IS_DRAWN} AND demand_pct IS NOT NULL GROUP BY timestep"""
        )
        for row in loads.rows():
            frames[row["timestep"]] += row["loads"]
    return frames


def over_range(traffic: Traffic, *, mean: bool) -> list[int]:
    """Link numbers and percentages in turn: each link's peak or mean over the traffic's timesteps."""
    steps = f"(SELECT count(*) FROM npe_timesteps WHERE {STEPS})"
    value = f"_steady_sum(demand_pct) / {steps}" if mean else "max(demand_pct)"
    rows = traffic.demand().then(
        f"""SELECT [{_LINK_NUMBER}, round({value})::INTEGER] FROM this WHERE {_IS_DRAWN} AND demand_pct IS NOT NULL
        GROUP BY chip, "row", col, link ORDER BY 1"""
    )
    return [number for pair in rows.column() for number in pair]


def routes(transfers: Query) -> list[int]:
    return transfers.then(
        f"""SELECT DISTINCT {_LINK_NUMBER} FROM npe_route_links SEMI JOIN this USING (timeline_id, transfer_id)
        WHERE {_IS_DRAWN} ORDER BY 1 LIMIT {MAX_ROUTE_LINKS}"""
    ).column()


def zone_bars(traffic: Traffic, spot: Spot | None) -> list[Row]:
    """The zones of the chosen cell, else those of the chosen zone name, else the outermost ones of each processor."""
    if spot and spot.link is None:
        where = AT_CELL
        lane = "processor || repeat(' ›', depth - 1)"
    else:
        where = "if($zone::VARCHAR IS NULL, depth = 1, zone = $zone) AND chip = coalesce($chip::INTEGER, chip)"
        lane = "processor || ', any core'"
    # Zones that overlap within a lane, or lie closer than a pixel, are drawn as one bar.
    return traffic.query(
        f"""
        WITH whole AS (SELECT max(end_cycle) AS run_end FROM npe_timesteps WHERE timeline_id = $timeline),
        zones AS (
            SELECT {lane} AS lane, regexp_extract(zone, '[^/]*$') AS name, start_cycle,
                coalesce(end_cycle, run_end) AS end_cycle, run_end
            FROM npe_zones, whole WHERE timeline_id = $timeline AND {where}
        ),
        marked AS (
            SELECT *, coalesce(start_cycle > run_end / {MAX_ZONE_BARS} + max(end_cycle) OVER (
                PARTITION BY lane, name ORDER BY start_cycle ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
                true) AS is_new
            FROM zones
        )
        SELECT lane, name, min(start_cycle) AS "from", max(end_cycle) AS "to", count(*) AS zones
        FROM (SELECT *, sum(is_new::INT) OVER (PARTITION BY lane, name ORDER BY start_cycle) AS bar FROM marked)
        GROUP BY lane, name, bar ORDER BY lane, "from", name LIMIT {4 * MAX_ZONE_BARS}""",
        spot,
    ).rows()
