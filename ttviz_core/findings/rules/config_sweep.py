"""One op that the trace times with several configs."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.findings.answers import SWEEP_TRACE
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.sweeps import SweptConfig

_MOST_SWEEPS = 5
# With this share of its device time in sweeps, a trace is a benchmark.
_BENCHMARK_SHARE = 0.5


def find(study: Study) -> Iterator[Finding]:
    if not study.sweeps:
        return
    whole_us = study.database.query("SELECT sum(device_time_us) AS time_us FROM perf_ops").one()["time_us"]
    is_benchmark = sum(sweep.device_time_us for sweep in study.sweeps) >= _BENCHMARK_SHARE * whole_us
    for number, sweep in enumerate(study.sweeps[:_MOST_SWEEPS]):
        evidence = sweep.margin()
        if not number and len(study.sweeps) > 1:
            evidence += f" This is the longest of {len(study.sweeps):,} sweeps, which the Performance page lists."
        yield Finding(
            level="note",
            kind=SWEEP_TRACE if is_benchmark and not number else "sweep",
            title=f"In a sweep of {len(sweep.configs):,} configs, {sweep.result()}",
            evidence=evidence,
            next_step=sweep.next_step(),
            places=[_place(own) for own in sweep.configs],
            page="performance",
            page_query={"tab": "Sweep"} | ({"sweep": number + 1} if number else {}),
        )


def _place(config: SweptConfig) -> Row:
    calls = "one call"
    if config.spread_us is not None:
        calls = f"the median of {config.calls:,} calls, with a spread of {units.duration(config.spread_us)}"
    return {"what": config.config, "id": config.id, "time_us": config.median_us, "detail": f"{config.outcome}; {calls}"}
