"""What the library lists about a report. Reading it converts the main tables, so damage shows before it is added."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from ttviz_core.basics import hardware
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.memory.memory_db import is_large

_MEMORY = """
    SELECT arch, chips, false AS is_modelled,
        (SELECT max(try_cast(value AS BIGINT)) / 1e9 FROM _metadata WHERE key = 'capture_timestamp_ns') AS recorded
    FROM _memory_facts"""
_PERF = """
    SELECT CASE WHEN arch_source != 'assumed' THEN arch END AS arch, devices AS chips, NULL AS recorded,
        (SELECT bool_or(is_modelled) FROM _perf_files) AS is_modelled
    FROM _perf_setup"""
_CLUSTER = "SELECT mode(arch) AS arch, count(*) AS chips, NULL AS recorded, false AS is_modelled FROM cluster_chips"
_DEVICE_LOG = "SELECT arch, devices AS chips, NULL AS recorded, false AS is_modelled FROM _device_log_facts"
_TIMELINE = """
    SELECT any_value(arch) AS arch, (SELECT count(DISTINCT chip) FROM _npe_chips) AS chips, NULL AS recorded,
        false AS is_modelled
    FROM npe_timelines"""

# By the role of the main file: the query for its facts, and what is converted to check it.
_BY_ROLE = {
    "db": (_MEMORY, ("operations", "tensors", "allocations")),
    "timeline": (_TIMELINE, ("npe_timesteps", "npe_transfers", "npe_route_links")),
    "cluster": (_CLUSTER, ()),
    "ops": (_PERF, ()),
    "device_log": (_DEVICE_LOG, ()),
}


@dataclass(frozen=True)
class Facts:
    chip: str | None
    recorded: datetime
    is_modelled: bool


def guess(source: Source) -> Facts:
    """Without converting anything."""
    return Facts(None, datetime.fromtimestamp(source.main.stat().st_mtime, UTC), False)


def read(source: Source) -> Facts:
    query, checked = _BY_ROLE[source.files[0][0]]
    with closing(Database([source], TraceOptions())) as database:
        database.convert(checked[:1] if is_large(source) else checked)
        row = database.query(query).one()
    chip = hardware.chip_label(row["arch"])
    return Facts(
        chip=f"{row['chips']} × {chip}" if chip and (row["chips"] or 0) > 1 else chip,
        recorded=datetime.fromtimestamp(row["recorded"] or source.main.stat().st_mtime, UTC),
        is_modelled=row["is_modelled"],
    )
