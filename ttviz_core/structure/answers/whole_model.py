"""The whole model, estimated from a trace of a few of its layers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.figure import Figure
from ttviz_core.basics.hardware import STALL_US

MOST_LAYERS = 10_000
MOST_CONTEXT = 100_000_000
ONCE = "Everything else"


@dataclass(frozen=True, kw_only=True)
class ModelSize:
    """`layers` says how many of each kind the model has. A kind is the name of a section or of a layer.

    `wall_ms` is the whole model's time for one pass by the clock, and `context` the tokens in each user's cache.
    """

    layers: Mapping[str, int]
    wall_ms: float | None = None
    context: int | None = None

    def __post_init__(self) -> None:
        for kind, count in self.layers.items():
            if not 0 <= count <= MOST_LAYERS:
                raise ReportError(f"The model cannot have {count} of {kind}. Give 0 to {MOST_LAYERS:,}.")
        if self.wall_ms is not None and not 0 < self.wall_ms < math.inf:
            raise ReportError(f"The wall time is {self.wall_ms} ms. Give a number above 0.")
        if self.context is not None and not 0 < self.context <= MOST_CONTEXT:
            raise ReportError(f"The context is {self.context} tokens. Give 1 to {MOST_CONTEXT:,}.")


def parse_layers(text: str) -> dict[str, int]:
    """Such as `dense=3,moe=58`."""
    layers: dict[str, int] = {}
    for item in filter(None, map(str.strip, text.split(","))):
        kind, _, count = (part.strip() for part in item.rpartition("="))
        if not kind or not count.isdecimal() or len(count) > len(str(MOST_LAYERS)) or kind in layers:
            raise ReportError(f"{item!r} is not a count of layers. Write each kind once, as in dense=3,moe=58.")
        layers[kind] = int(count)
    return layers


@dataclass(frozen=True, kw_only=True)
class LayerKind(Answer):
    """`recorded` instances in the trace stand for `count` in the model. `ONCE` is the name of all other ops.

    `spread_us` is half the range of one instance's time over its repeats, if it has any.
    """

    name: str
    recorded: int
    count: int
    each_us: float
    spread_us: float | None
    total_us: float
    share_pct: float


@dataclass(frozen=True, kw_only=True)
class Floor(Answer):
    """What one chip must read from DRAM in a pass, and the time that takes at its peak bandwidth.

    `cache_bytes` is None where attention reads a cache and the context is not known.
    `by_weight_type_us` is the floor with all weights in each type.
    """

    weight_bytes: float
    cache_bytes: float | None
    dram_gb_s: float
    time_us: float
    is_partial: bool
    by_weight_type_us: dict[str, float]

    def sentence(self) -> str:
        read = f"{units.size(self.weight_bytes)} of weights"
        if self.cache_bytes:
            read += f" and {units.size(self.cache_bytes)} of cache"
        least = "at least " if self.is_partial else ""
        return f"Reading {read} at {self.dram_gb_s:,.0f} GB/s takes each chip {least}{units.duration(self.time_us)}."

    def what_if(self) -> str:
        floors = ", ".join(f"{units.duration(time)} in {name}" for name, time in self.by_weight_type_us.items())
        return f"With all weights of one type, that floor is {floors}. A smaller type may cost accuracy."


@dataclass(frozen=True, kw_only=True)
class WholeModel(Answer):
    """Times are for one pass of the whole model, which handles `tokens` tokens of each user: one, in decode.

    `device_us` is the kernels' time alone, give or take `error_us`. `gaps_us` and `host_us` come on top of it.
    The gaps leave out the trace's `stalls_us`, which would be `repeated_stalls_us` if every layer stalled so.
    `tokens` is None for a model that shows no sign of generating any, such as an encoder.
    """

    kinds: list[LayerKind]
    device_us: float
    error_us: float | None
    is_lower_bound: bool
    gaps_us: float | None
    host_us: float
    stalls_us: float
    repeated_stalls_us: float
    tokens: int | None
    floor: Floor | None
    wall_us: float | None
    doubts: list[Doubt]

    @property
    def time_per_token_us(self) -> float | None:
        return self.device_us / self.tokens if self.tokens else None

    @property
    def tokens_per_second(self) -> float | None:
        return self._per_second(self.device_us) if self.tokens else None

    @property
    def wall_gap_us(self) -> float | None:
        """The wall time that is not in kernels."""
        return self.wall_us - self.device_us if self.wall_us and self.wall_us >= self.device_us else None

    def sentence(self) -> str:
        counts = [f"{kind.count:,} {kind.name}" for kind in self.kinds if kind.name != ONCE]
        subject = f"With {' and '.join(counts)}, the" if counts else "The"
        time = f"{'at least' if self.is_lower_bound else 'about'} {units.duration(self.device_us)}"
        if self.error_us:
            time += f" (±{units.duration(self.error_us)})"
        rate = f"at most {self._rate(self.device_us)}"
        if self.tokens is None:
            return f"{subject} chip works for {time} a pass, which allows {rate}."
        if self.tokens > 1:
            return f"{subject} chip works for {time} on a prompt of {self.tokens:,} tokens, which allows {rate}."
        return f"{subject} chip works for {time} a token, which allows {rate} for each user."

    def _per_second(self, pass_us: float) -> float:
        """Tokens or, for a model without any, passes."""
        return 1e6 * (self.tokens or 1) / pass_us

    def _rate(self, pass_us: float) -> str:
        rate = self._per_second(pass_us)
        decimals = 1 if rate < 1000 else 0
        return f"{rate:,.{decimals}f} {'tokens' if self.tokens else 'passes'} a second"

    def about_wall_time(self) -> str | None:
        known = [
            f"{units.duration(time)} {what}"
            for what, time in (("of waits between ops", self.gaps_us), ("of ops on the host", self.host_us))
            if time
        ]
        if self.wall_us is None or self.wall_gap_us is None:
            return f"On top of that come {' and '.join(known)}." if known else None
        rest_us = self.wall_gap_us - (self.gaps_us or 0) - self.host_us
        opening = (
            f"The wall time of {units.duration(self.wall_us)} gives {self._rate(self.wall_us)}, "
            f"and {units.duration(self.wall_gap_us)} of it is not in kernels"
        )
        if rest_us < 0:
            return f"{opening}. The trace's waits, scaled to the whole model, are longer than that."
        rest = f"{units.duration(rest_us)} {'of other time' if self.stalls_us else 'that the trace does not show'}"
        return f"{opening}: {', '.join([*known, rest])}."

    def about_stalls(self) -> str | None:
        if not self.stalls_us:
            return None
        recorded, repeated = units.duration(self.stalls_us), units.duration(self.repeated_stalls_us)
        text = f"Waits of over {units.duration(STALL_US)} are left out, since they may happen only once"
        text += f": {recorded} in the trace"
        return f"{text}." if repeated == recorded else f"{text}, or {repeated} if every layer has them."

    def notes(self) -> list[str]:
        """What comes on top of the device time, and the floor under it."""
        floor = (self.floor.sentence(), self.floor.what_if()) if self.floor else ()
        return list(filter(None, (self.about_wall_time(), self.about_stalls(), *floor)))

    def figures(self) -> list[Figure]:
        one, many = ("token", "tokens") if self.tokens else ("pass", "passes")
        found = [
            Figure(
                name=f"time_per_{one}_us",
                label=f"Time per {one}",
                value=self.device_us / (self.tokens or 1),
                unit="us",
                footing="lower bound" if self.is_lower_bound else "estimated",
                meaning="Device time of the ops that run once, plus that of each kind of layer times its count.",
            ),
            Figure(
                name=f"{many}_per_second",
                label=f"{many.capitalize()} a second",
                value=self._per_second(self.device_us),
                unit="rate",
                footing="upper bound",
                meaning="For each user, if the chip never waited." if self.tokens else "If the chip never waited.",
            ),
        ]
        if self.floor:
            found.append(
                Figure(
                    name="floor_us",
                    label="Floor for a pass",
                    value=self.floor.time_us,
                    unit="us",
                    footing="lower bound" if self.floor.is_partial else "estimated",
                    meaning="The time that reading the weights and the cache takes at DRAM's peak bandwidth.",
                )
            )
        return found

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.sentence(),
            "time_per_token_us": self.time_per_token_us,
            "tokens_per_second": self.tokens_per_second,
            "floor_us": self.floor and self.floor.time_us,
            "wall_gap_us": self.wall_gap_us,
            "footings": {figure.name: figure.footing for figure in self.figures()},
            **super().as_json(),
        }
