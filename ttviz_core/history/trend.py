"""What a series' history comes to, in a few sentences."""

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.history.tracked import PEAKS


def headline(runs: list[Row], shifts: list[Row]) -> str:
    """Takes the results of `Series.runs` and `Series.shifts`."""
    figures = [("device_time", "Device time", "device_time_us")]
    figures += [(measure, f"The {name}", f"{measure}_bytes") for measure, name in PEAKS.items()]
    sentences, steady = [], []
    for measure, name, column in figures:
        values = [run[column] for run in runs if run[column]]
        if shift := next((shift for shift in shifts if shift["measure"] == measure), None):
            sentences.append(_shift_sentence(name, shift, runs) + _cause(shift, shifts) + ".")
        elif len(values) > 1:
            steady.append(name.replace("The", "the").replace("Device", "device"))
    if steady:
        listed = " or ".join(filter(None, (", ".join(steady[:-1]), steady[-1])))
        sentences.append(f"Over {len(runs):,} runs, there is no lasting change in {listed}.")
    if not sentences:
        return "There is nothing to compare yet. Add another run to this series to see what changes."
    return " ".join([*sentences, *_about_cases(runs, shifts)])


def doubts(runs: list[Row]) -> list[str]:
    found = []
    if unreadable := [run for run in runs if run["problem"]]:
        numbers = units.listing([run["run_number"] for run in unreadable])
        found.append(f"Figures are missing for run {numbers}. {unreadable[-1]['problem']}")
    if runs[-1]["has_failed"]:
        found.append("The latest run failed, so its memory peaks cover only part of it.")
    if untimed := runs[-1]["untimed_ops"]:
        found.append(
            f"The latest run has no time for {untimed:,} of its {runs[-1]['ops']:,} ops, so its total is too low."
        )
    return found


def _place(shift: Row, runs: list[Row]) -> str:
    run = runs[shift["run_number"] - 1]
    return f"{'the latest run' if run is runs[-1] else 'run ' + str(run['run_number'])} ({run['short_name']})"


def _shift_sentence(name: str, shift: Row, runs: list[Row]) -> str:
    worded = units.duration if shift["measure"] == "device_time" else units.size
    verb = "rose" if shift["level_after"] > shift["level_before"] else "fell"
    size = "" if shift["change_pct"] is None else f" {units.percent(abs(shift['change_pct']))}"
    return (
        f"{name} {verb}{size} at {_place(shift, runs)}, "
        f"from {worded(shift['level_before'])} to {worded(shift['level_after'])}"
    )


def _cause(total: Row, shifts: list[Row]) -> str:
    """The op type whose own shift at that run is most of the total's."""
    delta = total["level_after"] - total["level_before"]
    causes = (
        f", mostly in {shift['name']}"
        for shift in shifts
        if (total["measure"], shift["measure"], shift["run_number"]) == ("device_time", "op_type", total["run_number"])
        and (shift["level_after"] - shift["level_before"]) / delta > 0.5
    )
    return next(causes, "") if delta else ""


def _about_cases(runs: list[Row], shifts: list[Row]) -> list[str]:
    """Slower cases that no shift of the total draws attention to."""
    since = max((shift["run_number"] for shift in shifts if shift["measure"] == "device_time"), default=0)
    latest = {shift["subject"]: shift for shift in reversed(shifts) if shift["measure"] == "case"}
    slower = [shift for shift in latest.values() if shift["run_number"] > since and shift["change_pct"] > 0]
    if not slower:
        return []
    worst = max(slower, key=lambda shift: shift["level_after"] - shift["level_before"])
    which = "One case" if len(slower) == 1 else f"{len(slower):,} cases got slower. The worst"
    return [f"{which}, of {worst['name']}, got {units.percent(worst['change_pct'])} slower at {_place(worst, runs)}."]
