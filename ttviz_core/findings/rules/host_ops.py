"""Work that ran in PyTorch on the host instead of on the chip."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study


def find(study: Study) -> Iterator[Finding]:
    if claim := study.claim("category = 'Host'", "host_time_us", budget="host_time_us"):
        yield Finding(
            level="saving",
            kind="host_ops",
            title="Some ops run on the host instead of the chip",
            evidence=(
                f"The host spent {units.duration(claim.time_us)} on {units.count(claim.ops, 'op')} in PyTorch, "
                f"against {units.duration(study.split.device_us)} of work on the chip."
            ),
            basis="All of their host time. Ops that replace them would take some device time.",
            next_step=(
                "Replace them with ttnn calls. Those that only prepare weights or check results belong outside the "
                "measured pass."
            ),
            claim=claim,
            page="performance",
            page_query={"category": "Host"},
        )
