"""What the summary of a run says about its memory."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.figure import Figure
from ttviz_core.findings.study import Study


def facts(study: Study) -> list[str]:
    if not study.has("db"):
        return []
    peak = study.l1_peak
    if peak is None:
        return [f"The memory report lists {units.count(_operations(study), 'operation')}, with no use of L1."]
    amount = f"{units.percent(peak.full_pct)} full" if peak.capacity_bytes else f"holding {units.size(peak.peak_bytes)}"
    bound = "at least " if peak.is_lower_bound else ""
    return [f"L1, each core's fast memory, is {bound}{amount} at its peak, in {peak.place}."]


def unjudged(study: Study) -> Iterator[str]:
    """What keeps the memory report from being called healthy, although nothing was found."""
    if study.l1_peak and study.l1_peak.is_lower_bound:
        yield "the L1 peak is only a lower bound"


def _operations(study: Study) -> int:
    return study.database.query("SELECT count(*) FROM _calls").column()[0]


def figures(study: Study) -> Iterator[Figure]:
    if peak := study.l1_peak:
        yield Figure(
            name="l1_peak_bytes",
            label="L1 peak per core",
            value=peak.peak_bytes,
            unit="bytes",
            footing=peak.footing,
            meaning="The most in use on one core. L1 is the small, fast memory inside each core.",
        )
    if study.hosts:
        dram = study.peak("DRAM")
        yield Figure(
            name="dram_peak_bytes",
            label="DRAM peak per bank",
            value=dram.peak_bytes if dram else None,
            unit="bytes",
            footing=dram.footing if dram else "unknown",
            meaning="The most in use in one bank. DRAM is the large memory beside the chip.",
        )
        yield Figure(
            name="operations",
            label="TT-NN calls",
            value=_operations(study),
            unit="count",
            footing="measured",
            meaning="The memory report's operations. One can run several ops on the chip, or none.",
        )


def scope(study: Study) -> Iterator[str]:
    peak = study.l1_peak
    if peak and peak.incomplete_operations:
        yield "The true L1 peak may be higher, since the report lacks some operations' scratch space."
    if peak and peak.l1 and peak.l1.is_inferred:
        yield "The scratch space at the peak is inferred from an earlier, identical launch."
