"""A series as a tuning log: what each run changed, what that gained, and whether accuracy held."""

from dataclasses import dataclass

from ttviz_core.basics.answer import Answer
from ttviz_core.history.answers.series import Series, SeriesRun

MEANINGS = {
    "change": "The run's note, or else its commit or its name.",
    "speed": "Whether the gain or loss is more than two runs of one program differ by, or why it is unsure.",
    "accuracy": "The PCC against the bar. Where no bar is set, against the earlier run's.",
}


@dataclass(frozen=True, kw_only=True)
class LogEntry(Answer):
    """`speed` and `accuracy` are verdicts of a few words. The view `history` describes the figures."""

    run_number: int
    change: str
    device_time_us: float | None
    gain_us: float | None
    gain_pct: float | None
    speed: str
    pcc: float | None
    accuracy: str | None
    wall_time_us: float | None
    against_run_number: int | None


def entries(series: Series) -> list[LogEntry]:
    """The latest first."""
    has_any_pcc = any(run.pcc is not None for run in series.runs)
    return [
        LogEntry(
            run_number=run.run_number,
            change=run.note or run.short_name,
            device_time_us=run.device_time_us,
            gain_us=run.gain_us,
            gain_pct=run.gain_pct,
            speed=_speed(run),
            pcc=run.pcc,
            accuracy=_accuracy(run, series.runs) if has_any_pcc else None,
            wall_time_us=run.wall_time_us,
            against_run_number=run.against_run_number,
        )
        for run in reversed(series.runs)
    ]


def _speed(run: SeriesRun) -> str:
    if run.device_time_us is None:
        return "Not timed"
    if run.incomplete:
        return "Incomplete"
    if run.gain_us is None:
        return "First run" if run.run_number == 1 else "Cannot be compared"
    if run.gain_doubt:
        return f"Unsure. {run.gain_doubt}"
    if not run.is_beyond_noise:
        return "Within noise"
    return "Faster" if run.gain_us > 0 else "Slower"


def _accuracy(run: SeriesRun, runs: list[SeriesRun]) -> str:
    if run.pcc is None:
        return "Not measured"
    if run.min_pcc is not None:
        return "Held" if run.is_accurate else f"Below the bar of {run.min_pcc}"
    earlier = runs[run.against_run_number - 1].pcc if run.against_run_number else None
    if earlier is None:
        return "No bar is set"
    return "Held" if run.pcc >= earlier else f"Fell by {earlier - run.pcc:.2g}, and no bar is set"
