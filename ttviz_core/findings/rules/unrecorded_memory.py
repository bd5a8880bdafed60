"""A memory report without buffers, which cannot say whether the run fits."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory import peaks


def find(study: Study) -> Iterator[Finding]:
    hosts = study.unrecorded_hosts
    if not hosts:
        return
    if peaks.is_dry_run(hosts[0]):
        evidence = (
            "This is a NO_DISPATCH capture. It allocates nothing, so it runs to the end even when the model "
            "would run out of memory."
        )
        next_step = "Record the model with `ttviz record`, which adds a normal capture that shows its tensors."
    else:
        evidence = "The memory report lists no buffers."
        next_step = "Record it again with `ttviz record`, which turns on the settings that list them."
    if len(hosts) < len(study.hosts):
        evidence += f" That is so for rank {units.listing([str(host.rank) for host in hosts])} only."
    if (peak := study.l1_peak) and peak.is_scratch_only:
        evidence += f" Only scratch space is known: {units.size(peak.peak_bytes)} of L1 per core at {peak.place}."
    yield Finding(
        level="doubt",
        kind="no_buffers",
        title="The memory that tensors take was not recorded",
        evidence=evidence,
        next_step=next_step,
    )
