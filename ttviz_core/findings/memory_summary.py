"""What the summary of a run says about its memory."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.figure import Figure
from ttviz_core.findings.study import Study
from ttviz_core.memory.answers.usage import SCRATCH_REMEDY, Peak

# Below this, DRAM is not what fills up, and the verdict leaves it to the figures.
_NOTABLE_DRAM_PCT = 10


def facts(study: Study) -> list[str]:
    if not study.has("db"):
        return []
    if study.unrecorded_hosts:
        return ["Whether this run fits in memory cannot be judged: no tensors were recorded in it."]
    l1, dram = study.l1_peak, study.peak("DRAM")
    sentences = [_fullness(study, "L1, each core's fast memory,", l1) if l1 else _without_l1(study)]
    if dram and (dram.preloaded_bytes or (dram.full_pct or 0) >= _NOTABLE_DRAM_PCT):
        is_fuller = l1 is None or (dram.full_pct or 0) > (l1.full_pct or 0)
        sentences.insert(0 if is_fuller else 1, _fullness(study, "DRAM", dram))
    return sentences


def _fullness(study: Study, subject: str, peak: Peak) -> str:
    of_rank = f" of rank {peak.rank}" if study.has_ranks else ""
    return f"{subject} is {how_full(peak)} at its peak, in {peak.place}{of_rank}."


def how_full(peak: Peak) -> str:
    """Such as `at least 75 % full`."""
    qualifier = ""
    if peak.is_lower_bound:
        qualifier = "at least "
    elif peak.preloaded_bytes:
        qualifier = "about "
    if peak.capacity_bytes:
        return f"{qualifier}{units.percent(peak.full_pct)} full"
    return f"holding {qualifier}{units.size(peak.peak_bytes)}"


def _without_l1(study: Study) -> str:
    listed = f"The memory report lists {units.count(_operations(study), 'operation')}"
    if not study.hosts:
        return f"{listed}."
    if study.incomplete_operations or study.is_fast_mode:
        return f"{listed}. It shows no tensor in L1, and how much scratch space they take there cannot be judged."
    return f"{listed}, with no use of L1."


def unjudged(study: Study) -> Iterator[str]:
    """What keeps the memory report from being called healthy, although nothing was found."""
    for memory in ("L1", "DRAM"):
        peak = study.peak(memory)
        if (peak and peak.is_lower_bound) or (memory == "L1" and study.incomplete_operations):
            yield f"the {memory} peak is only a lower bound"
    if study.is_fast_mode:
        yield "the memory report was recorded in fast runtime mode"


def _operations(study: Study) -> int:
    return study.database.query(
        "SELECT count(*) FROM _calls WHERE rank = coalesce($rank, rank)", rank=study.rank
    ).column()[0]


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
    l1, dram = study.l1_peak, study.peak("DRAM")
    if study.has_ranks and study.rank is not None:
        yield f"Memory is that of rank {study.rank}, one of {len(study.all_hosts)} hosts."
    if study.unrecorded_hosts:
        return
    if study.incomplete_operations:
        operations = units.count(study.incomplete_operations, "operation")
        yield f"The true L1 peak may be higher, since the report lacks the scratch space of {operations}."
        if not (l1 and l1.has_dry_capture):
            yield SCRATCH_REMEDY
    if study.is_fast_mode:
        yield "To judge it in full, record it again with `ttviz record`, which turns fast runtime mode off."
    if l1 and l1.l1 and l1.l1.is_inferred:
        yield "The scratch space at the peak is inferred from an earlier, identical launch."
    for peak in filter(None, (l1, dram)):
        yield from map(str, peak.preloading_doubts())
