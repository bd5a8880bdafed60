"""Free L1 that is in pieces too small to use."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.memory_study import operation_place
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

_SCATTERED_PCT = 50
# While the largest gap is above this share of L1, scattered room does no harm.
_SMALL_GAP_SHARE = 1 / 3


def find(study: Study) -> Iterator[Finding]:
    if not study.hosts:
        return
    worst = study.database.query(
        f"""SELECT f.*, concat_ws(' in ', name, module) AS name
        FROM l1_free f JOIN _l1_window USING (rank) JOIN operations USING (rank, operation_id)
        WHERE fragmentation_pct >= {_SCATTERED_PCT} AND largest_gap_bytes < {_SMALL_GAP_SHARE} * l1_capacity_bytes
            AND rank = coalesce($rank, rank)
        ORDER BY free_bytes - largest_gap_bytes DESC, rank, operation_id LIMIT 1""",
        rank=study.rank,
    ).first()
    if worst:
        host = study.host(worst["rank"])
        yield Finding(
            level="risk",
            kind="l1_fragmented",
            title="The free room in L1 is in small pieces",
            evidence=(
                f"After operation {worst['operation_id']} ({worst['name']}), "
                f"{units.size(worst['free_bytes'])} per core "
                f"is free, but no tensor over {units.size(worst['largest_gap_bytes'])} per core would fit."
            ),
            next_step="Make long-lived tensors first, or close the gaps with ttnn.reallocate after freeing others.",
            places=operation_place(host, worst["operation_id"]),
            page="buffers",
        )
