"""What the summary of a run says about its time."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.figure import Figure
from ttviz_core.findings.study import Study
from ttviz_core.findings.wording import in_sentence
from ttviz_core.perf import device_log, performance


def facts(study: Study) -> list[str]:
    if not study.has("ops"):
        return []
    split = study.split
    if not split.device_us:
        return [f"The trace lists {units.count(split.ops, 'op')} but no device time, so its speed cannot be judged."]
    kinds = performance.by_op_code(study.window)
    top = kinds[0]
    where = f"{units.percent(top.share_pct)} of it in" if len(kinds) > 1 else "all of it in"
    work = f"The chip worked for {units.duration(split.device_us)}, {where} {top.op_code}"
    if split.is_cold:
        cold = f"This is a cold run: most of its {units.duration(split.gaps_us)} of waiting is one-off compilation."
        return [cold, f"{work}."] if not study.l1_peak else [f"{cold[:-1]}, and {in_sentence(work)}."]
    idle_us = split.total_us - split.device_us
    return [f"{work}, and was idle for {units.duration(idle_us)}." if idle_us else f"{work}."]


def figures(study: Study, saving_us: float) -> Iterator[Figure]:
    if not study.has("ops"):
        return
    split = study.split
    yield split.device_time()
    yield Figure(
        name="device_ops",
        label="Ops on the chip",
        value=split.device_ops,
        unit="count",
        footing="measured",
        meaning="Programs that the chip ran.",
    )
    counted_us = (split.device_us or 0) + split.host_us + (0 if split.is_cold else split.waiting_us)
    meaning = f"All findings' savings, out of {units.duration(counted_us)} of ops and warm gaps. Expect part of it."
    yield Figure(
        name="saving_us", label="Could save", value=saving_us, unit="us", footing="upper bound", meaning=meaning
    )


def scope(study: Study) -> list[str | None]:
    if not study.has("ops"):
        return []
    return [
        f"Times are for {study.window.label}.",
        study.window.left_out(),
        performance.setup(study.database).scoring(),
    ]


def about_device_log(study: Study) -> list[str]:
    launches = units.count(device_log.facts(study.database).launches, "launch", "launches")
    return [
        f"This is a device log of {launches}, which the Performance page shows core by core.",
        "For a verdict on speed, add the ops CSV that `python -m tracy -r` writes.",
    ]
