"""What the summary of a run says about its time."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.figure import Figure
from ttviz_core.basics.window import Window
from ttviz_core.findings.model import LARGE_SHARE_PCT
from ttviz_core.findings.study import Study
from ttviz_core.findings.wording import in_sentence
from ttviz_core.perf import device_log, performance
from ttviz_core.perf.answers.time import TimeSplit
from ttviz_core.perf.window import resolve

# A run is healthy on evidence: this share of its device time is in ops that come near a limit of the chip.
_LEAST_EFFICIENT_PCT = 70
_NEAR_LIMIT_PCT = 50
_NEARLY_ALL_PCT = 99
_JUDGED = f"""
    SELECT
        coalesce(_pct(sum(device_time_us) FILTER (
            op_code != '' AND cores IS NOT NULL AND (model IS NULL OR flops_pct IS NOT NULL)
            AND greatest(flops_pct, dram_pct) >= {_NEAR_LIMIT_PCT}
        ), sum(device_time_us)), 0) AS efficient_pct,
        count(device_time_us) > 2 * count(gap_us) + 1 AS lacks_gaps,
        count(*) FILTER (category = 'Host') > count(host_time_us) AS lacks_host_times
    FROM this"""


def facts(study: Study) -> list[str]:
    if not study.has("ops"):
        return []
    split, count = study.split, len(study.passes.passes)
    if not split.device_us:
        return [f"The trace lists {units.count(split.ops, 'op')} but no device time, so its speed cannot be judged."]
    kinds = study.op_codes
    where = f"{units.percent(kinds[0].share_pct)} of it in"
    if kinds[0].share_pct > _NEARLY_ALL_PCT:
        where = "nearly all of it in" if len(kinds) > 1 else "all of it in"
    opening = f"In each of {count:,} passes, the" if count > 1 else "The"
    work = f"{opening} chip worked for {study.passes.device_time()}, {where} {kinds[0].op_code}"
    for kind in kinds[1:]:
        if kind.share_pct > LARGE_SHARE_PCT:
            work += f", {units.percent(kind.share_pct)} in {kind.op_code}"
    if split.is_cold:
        cold = f"This is a cold run: most of its {units.duration(split.gaps_us)} of waiting is one-off compilation"
        return [f"{cold}, and {in_sentence(work)}."] if study.l1_peak else [f"{cold}.", f"{work}."]
    idle_us = split.total_us - split.device_us
    return [f"{work}, and was idle for {units.duration(idle_us)}." if idle_us else f"{work}."]


def unjudged(study: Study) -> Iterator[str]:
    """What keeps the trace from being called healthy, although nothing was found."""
    if not study.has("ops") or not study.split.device_us:
        return
    judged = study.window.ops().then(_JUDGED).one()
    if judged["efficient_pct"] < _LEAST_EFFICIENT_PCT:
        share = units.percent(100 - judged["efficient_pct"])
        yield f"{share} of the device time is in ops that are not known to come near a limit of the chip"
    if judged["lacks_gaps"]:
        yield "the trace has no OP TO OP LATENCY, which a current `python -m tracy -r` records"
    if judged["lacks_host_times"]:
        yield "some ops ran on the host for an unknown time"


def figures(study: Study, saving_us: float) -> Iterator[Figure]:
    if not study.has("ops"):
        return
    split = study.split
    yield study.passes.device_time()
    if len(study.passes.passes) > 1:
        yield study.passes.count()
    yield _op_count("device_ops_per_pass", split)
    counted_us = (split.device_us or 0) + split.host_us + (0 if split.is_cold else split.waiting_us or 0)
    meaning = f"All findings' savings, out of {units.duration(counted_us)} of ops and warm gaps. Expect part of it."
    yield Figure(
        name="saving_us", label="Could save", value=saving_us, unit="us", footing="upper bound", meaning=meaning
    )


def totals(study: Study) -> list[Figure]:
    """Of the chosen or else the default window, however many passes it holds."""
    if not study.has("ops"):
        return []
    split = performance.time_split(resolve(study.database, study.database.tables.options.window or Window()))
    return [split.device_time(), _op_count("device_ops", split), study.passes.count()]


def _op_count(name: str, split: TimeSplit) -> Figure:
    meaning = "Programs that the chip ran."
    return Figure(
        name=name, label="Ops on the chip", value=split.device_ops, unit="count", footing="measured", meaning=meaning
    )


def scope(study: Study) -> list[str]:
    return [study.passes.scope(), performance.setup(study.database).scoring()] if study.has("ops") else []


def about_device_log(study: Study) -> list[str]:
    launches = units.count(device_log.facts(study.database).launches, "launch", "launches")
    return [
        f"This is a device log of {launches}, which the Performance page shows core by core.",
        "For a verdict on speed, add the ops CSV that `python -m tracy -r` writes.",
    ]
