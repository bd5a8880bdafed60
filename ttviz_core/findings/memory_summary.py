"""What the summary of a run says about its memory."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.figure import Figure
from ttviz_core.findings.study import Study
from ttviz_core.memory import buffers


def facts(study: Study) -> list[str]:
    if not study.l1_peak:
        count = sum(host.query("SELECT count(*) FROM _calls WHERE rank = $rank").column()[0] for host in study.hosts)
        return [f"The memory report lists {units.count(count, 'operation')}, with no use of L1."] * study.has("db")
    _, peak = study.l1_peak
    capacity, where = peak["l1_capacity_bytes"], ", ".join(filter(None, (peak["name"], peak["source"])))
    amount = (
        f"{units.percent(100 * peak['level'] / capacity)} full" if capacity else f"holding {units.size(peak['level'])}"
    )
    bound = "at least " if peak["incomplete_operations"] or peak["peak_bytes"] is None else ""
    return [
        f"L1, each core's fast memory, is {bound}{amount} at its peak, in operation {peak['operation_id']} ({where})."
    ]


def figures(study: Study) -> Iterator[Figure]:
    if study.l1_peak:
        _, peak = study.l1_peak
        yield Figure(
            name="l1_peak_bytes",
            label="L1 peak per core",
            value=peak["level"],
            unit="bytes",
            footing="lower bound" if peak["incomplete_operations"] else "measured",
            meaning="The most in use on one core. L1 is the small, fast memory inside each core.",
        )
    if study.hosts:
        peaks = (buffers.snapshot_peak(host, "DRAM") for host in study.hosts)
        yield Figure(
            name="dram_peak_bytes",
            label="DRAM peak per bank",
            value=max((peak["bytes_per_bank"] for peak in peaks if peak), default=None),
            unit="bytes",
            footing="measured",
            meaning="The most in use in one bank. DRAM is the large memory beside the chip.",
        )
        yield Figure(
            name="operations",
            label="TT-NN calls",
            value=study.database.query("SELECT count(*) FROM _calls").column()[0],
            unit="count",
            footing="measured",
            meaning="The memory report's operations. One can run several ops on the chip, or none.",
        )


def scope(study: Study) -> Iterator[str]:
    peak = study.l1_peak[1] if study.l1_peak else {}
    if peak.get("incomplete_operations"):
        yield "The true L1 peak may be higher, since the report lacks some operations' scratch space."
    if peak.get("is_inferred"):
        yield "The scratch space at the peak is inferred from an earlier, identical launch."
