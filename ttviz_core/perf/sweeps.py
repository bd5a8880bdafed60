"""Names the winner of each sweep in a trace."""

import functools
import math
import re
from collections import Counter
from statistics import median, median_low
from typing import NamedTuple

from ttviz_core.basics import hardware, noise
from ttviz_core.engine.database import Database
from ttviz_core.perf import sweep_search
from ttviz_core.perf.answers.sweeps import Outcome, Sweep, SweptConfig
from ttviz_core.perf.sweep_search import Call, Settings

_PRECISION = re.compile("fidelity|dtype|fp32|approx")
# A number, or a grid such as 8-8 or (x=8,y=8).
_SIZE = re.compile(r"[-\d(xy=,)]+")


class _Trial(NamedTuple):
    """One config: the settings that set it apart, and its calls after the warm-ups."""

    settings: dict[str, str | None]
    calls: list[Call]
    warm_ups: int

    @property
    def times_us(self) -> list[float]:
        return [call.time_us for call in self.calls]

    @property
    def median_us(self) -> float:
        return median(self.times_us)


def find(database: Database) -> list[Sweep]:
    """Over the whole trace, the sweep with the most device time first."""
    if not database.has("ops"):
        return []
    rounding_us = database.query("SELECT coalesce(rounding_us, 0) AS rounding FROM _perf_setup").one()["rounding"]
    found = [_judge(rivals, rounding_us) for rivals in sweep_search.rivals(database)]
    return sorted(found, key=lambda sweep: -sweep.device_time_us)


def _judge(rivals: dict[Settings, list[Call]], rounding_us: float) -> Sweep:
    calls = [call for own in rivals.values() for call in own]
    trials = [_trial(*pair) for pair in zip(_differences(list(rivals)), rivals.values(), strict=True)]
    fastest = min(trials, key=lambda trial: trial.median_us)
    is_slower = functools.partial(_is_slower, tests=len(trials) - 1, rounding_us=rounding_us)
    winner = min((trial for trial in trials if not is_slower(trial, fastest)), key=_size)
    configs = [_row(winner, "wins")]
    configs += [_row(own, "slower" if is_slower(own, winner) else "ties") for own in trials if own is not winner]
    return Sweep(
        label=calls[0].label,
        configs=sorted(configs, key=lambda own: (own.outcome != "wins", own.median_us)),
        changes_accuracy=any(map(_PRECISION.search, winner.settings)),
        device_time_us=math.fsum(call.time_us for call in calls),
        ids=sorted(call.id for call in calls),
    )


def _differences(configs: list[Settings]) -> list[dict[str, str | None]]:
    """Each config's values of the settings that differ, under the shortest names that tell those apart."""
    values = [dict(config) for config in configs]
    names = dict.fromkeys(name for own in values for name in own)
    differing = [name for name in names if len({own.get(name) for own in values}) > 1]
    # An object without a type has its fields' text as its value, and then stands for them.
    wholes = {name for name in differing if any("=" in (own.get(name) or "") for own in values)}
    differing = [name for name in differing if name.rpartition(".")[0] not in wholes]
    keys = Counter(name.rpartition(".")[2] for name in differing)
    short = {name: key if keys[key := name.rpartition(".")[2]] == 1 else name for name in differing}
    return [
        {short[name]: (value := own.get(name)) and re.sub(r"\w+::", "", value) for name in differing} for own in values
    ]


def _trial(settings: dict[str, str | None], calls: list[Call]) -> _Trial:
    settled = median(call.time_us for call in calls[len(calls) // 2 :])
    warm_ups = 0
    while warm_ups < len(calls) // 2 and calls[warm_ups].time_us > settled:
        if not noise.OP.tells_apart(settled, calls[warm_ups].time_us):
            break
        warm_ups += 1
    return _Trial(settings, calls[warm_ups:], warm_ups)


def _is_slower(trial: _Trial, rival: _Trial, *, tests: int, rounding_us: float) -> bool:
    calls = min(len(trial.calls), len(rival.calls))
    allowed = noise.of_repeats(trial.calls[0].category, calls).rounded(rounding_us)
    spread = max(noise.between_passes(own.times_us, allowed) for own in (trial, rival))
    return allowed.direction(rival.median_us, trial.median_us, allowed.limit(spread, calls, tests)) > 0


def _size(trial: _Trial) -> tuple[int, float, float]:
    """Precision that costs nothing is kept. Then smaller blocks and grids win, since they leave more of the chip."""
    values = [value for value in trial.settings.values() if value]
    fidelity = max((hardware.FIDELITIES.index(value) for value in values if value in hardware.FIDELITIES), default=0)
    sizes = [int(size) for value in values if _SIZE.fullmatch(value) for size in re.findall(r"\d+", value)]
    return -fidelity, math.prod(max(1, size) for size in sizes), trial.median_us


def _row(trial: _Trial, outcome: Outcome) -> SweptConfig:
    times = trial.times_us
    typical = trial.calls[times.index(median_low(times))]
    return SweptConfig(
        config=", ".join(f"{name}={value}" for name, value in trial.settings.items() if value) or "the default config",
        outcome=outcome,
        median_us=trial.median_us,
        spread_us=round(max(times) - min(times), 3) if len(times) > 1 else None,
        calls=len(times),
        warm_ups=trial.warm_ups,
        cores=typical.cores,
        id=typical.id,
        settings=trial.settings,
    )
