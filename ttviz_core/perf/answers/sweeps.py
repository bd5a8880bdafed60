"""One op, timed with several configs in one trace."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table

Outcome = Literal["wins", "ties", "slower"]
_LONGEST_NAME = 100
_MOST_TIES = 2

MEANINGS = {
    "config": "The settings in which the configs differ.",
    "outcome": "Of the configs within the noise of the fastest, the smallest wins. Others tie with it, or are slower.",
    "median_us": "The median device time of its calls, without warm-ups.",
    "spread_us": "Its slowest call less its fastest. Unknown for a single call.",
    "calls": "The calls that were counted.",
    "warm_ups": "First calls that were left out for being slower than the rest.",
    "cores": "The cores that it ran on.",
    "id": "The trace row of its call of median time.",
}


@dataclass(frozen=True, kw_only=True)
class SweptConfig(Answer):
    """`MEANINGS` describes the fields. `config` is `settings` as text."""

    config: str
    outcome: Outcome
    median_us: float
    spread_us: float | None
    calls: int
    warm_ups: int
    cores: int | None
    id: int
    settings: dict[str, str | None]

    @property
    def name(self) -> str:
        return self.config if len(self.config) <= _LONGEST_NAME else f"the config of ID {self.id}"


@dataclass(frozen=True, kw_only=True)
class Sweep(Answer):
    """`configs` start with the winner, and go on from the fastest. `ids` are all the calls, warm-ups too."""

    label: str
    configs: list[SweptConfig]
    changes_accuracy: bool
    device_time_us: float
    ids: list[int]

    @property
    def winner(self) -> SweptConfig:
        return self.configs[0]

    @property
    def is_beyond_noise(self) -> bool:
        """Whether the winner beats some config by more than noise explains. Others may still tie with it."""
        return any(own.outcome == "slower" for own in self.configs)

    def result(self) -> str:
        if not self.is_beyond_noise:
            return f"no config of {self.label} wins beyond the noise"
        return f"{self.winner.name} wins for {self.label}, with a median of {units.duration(self.winner.median_us)}"

    def margin(self) -> str:
        """How the others compare with the winner."""
        slower = [own for own in self.configs if own.outcome == "slower"]
        ties = [own for own in self.configs if own.outcome == "ties"]
        if not slower:
            sentences = [f"All {len(self.configs)} configs take {_range(self.configs)}."]
        else:
            others = f"{len(slower)} of the {len(self.configs)} configs"
            sentences = [f"That is beyond the noise against {others}, at {_range(slower)}."]
            if len(ties) > _MOST_TIES:
                sentences.append(f"{len(ties)} more add nothing: at {_range(ties)}, they are within the noise.")
            else:
                sentences += [f"At {_range([own])}, within the noise, {own.name} adds nothing." for own in ties]
        if any(own.calls == 1 for own in self.configs):
            sentences.append("Where a config was timed only once, the noise is assumed, not measured.")
        return " ".join(sentences)

    def verdict(self) -> str:
        return f"Of {len(self.configs)} configs, {self.result()}. {self.margin()}"

    def next_step(self) -> str:
        accuracy = " The configs differ in precision, so check accuracy." if self.changes_accuracy else ""
        if self.is_beyond_noise:
            return f"Use {self.winner.name}.{accuracy}"
        return f"Any will do, such as {self.winner.name}. More calls of each can show a smaller gain.{accuracy}"

    def table(self) -> Table:
        import pandas as pd

        rows = [{name: getattr(own, name) for name in MEANINGS} for own in self.configs]
        return Table(pd.DataFrame(rows), meanings=MEANINGS)

    def as_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "verdict": self.verdict(),
            "winner": self.winner.settings,
            "is_beyond_noise": self.is_beyond_noise,
            "configs": [own.as_json() for own in self.configs],
        }


def _range(configs: list[SweptConfig]) -> str:
    least, most = (units.duration(pick(own.median_us for own in configs)) for pick in (min, max))
    return least if least == most else f"{least} to {most}"
