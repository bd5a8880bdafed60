"""Work that is shared unevenly between the chips."""

from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.rules import ring_attention
from ttviz_core.findings.study import Study
from ttviz_core.perf import performance


def find(study: Study) -> Iterator[Finding]:
    if not study.has("ops") or (performance.setup(study.database).devices or 0) < 2:
        return
    where = "category != 'CCL' AND devices > 1"
    if study.spends_time_in(ring_attention.OP_CODES):
        where += f" AND NOT ({ring_attention.IS_UNBALANCED})"
    ops = study.window.ops().then(ring_attention.ACROSS_CHIPS)
    claim = study.claim(where, "device_time_us - mean_us", detail="'slowest on device ' || device_id", ops=ops)
    if claim and (imbalance := performance.chip_times(study.window).imbalance()):
        yield Finding(
            level="saving",
            kind="chip_imbalance",
            title="Some chips take longer than others over the same ops",
            evidence=f"An op is only done when its slowest chip is. {imbalance}",
            basis="Each op brought from its slowest chip's time to the mean of its chips.",
            next_step=(
                f"Start with {claim.top['label']}, {claim.top['detail']}. Give ttnn.ShardTensorToMesh a dim that the "
                "chips divide evenly, and look for inputs that give one chip more work, such as a popular expert. "
                "This is a guess."
            ),
            claim=claim,
            page="performance",
            page_query={"tab": "Chips"},
        )
