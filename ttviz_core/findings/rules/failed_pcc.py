"""Results that differ from PyTorch's."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study


def _named(row: Row) -> str:
    where = f"operation {row['operation_id']} ({row['what']})" if row["what"] else "an unlisted operation"
    return f"{where}: {row['detail']}" if row["detail"] else where


def find(study: Study) -> Iterator[Finding]:
    failed = study.database.query(
        """SELECT name AS what, source_file, source_line, rank, operation_id, bool_or(scope = 'local') AS is_local,
            first(printf('PCC %.5f where %.5f was asked for', actual_pcc, desired_pcc) ORDER BY scope DESC, actual_pcc)
                AS detail,
            first(actual_pcc ORDER BY scope DESC, actual_pcc) AS actual_pcc
        FROM comparisons LEFT JOIN operations USING (rank, operation_id) WHERE NOT passed
        GROUP BY ALL ORDER BY is_local DESC, rank, operation_id"""
    ).rows()
    if not failed:
        return
    first = failed[0]
    alike = [row for row in failed if row["is_local"] == first["is_local"] and row["actual_pcc"] is not None]
    worst = min(alike, key=lambda row: row["actual_pcc"], default=first)
    also = "" if worst is first else f" The worst is {_named(worst)}."
    yield Finding(
        level="failure",
        kind="failed_pcc",
        title=f"{units.count(len(failed), 'operation')} failed the accuracy check",
        evidence=(
            "PCC measures how closely a result follows PyTorch's; 1 is a perfect match. "
            f"The first to fall short is {_named(first)}.{also}"
        ),
        next_step=(
            "Check that operation's arguments, and try a wider data type or a higher math fidelity for it."
            if first["is_local"]
            else "Each operation is accurate by itself, so small errors add up: widen the data types before this one."
        ),
        places=[{key: value for key, value in row.items() if key != "actual_pcc"} for row in failed],
        page="operations",
        page_query={"op": first["operation_id"]} if first["what"] else {},
    )
