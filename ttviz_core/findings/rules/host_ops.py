"""Work that ran in PyTorch on the host instead of on the chip."""

from collections.abc import Iterator

from ttviz_core import units
from ttviz_core.findings.model import Finding, Subject


def find(subject: Subject) -> Iterator[Finding]:
    if claim := subject.claim("category = 'Host'", "host_time_us", budget="host_time_us"):
        yield Finding(
            level="saving",
            kind="host_ops",
            title="Some ops run on the host instead of the chip",
            evidence=(
                f"The host spent {units.duration(claim.time_us)} on {units.count(claim.ops, 'op')} in PyTorch, "
                f"against {units.duration(subject.split.device_us)} of work on the chip."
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
