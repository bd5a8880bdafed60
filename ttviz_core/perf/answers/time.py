"""Where the time of a window goes."""

from dataclasses import dataclass
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.figure import Figure


@dataclass(frozen=True)
class TimeSplit(Answer):
    """The four parts do not overlap: host ops run inside the gaps, and are taken out of them.

    `device_us` is the device time of a window, wherever one is given. It is None when no device op has a time.
    The gaps, and the compilation that is inferred from them, are None when none was recorded.
    """

    ops: int
    host_ops: int
    device_us: float | None
    waiting_us: float | None
    host_us: float
    compile_us: float | None
    gaps_us: float | None
    traceable_us: float | None
    modelled_us: float
    untimed_ops: int
    lanes: int  # chips whose times are added up: more than one only when devices are not merged

    @property
    def total_us(self) -> float:
        """All the time that was recorded."""
        return sum(self.parts().values())

    @property
    def device_ops(self) -> int:
        return self.ops - self.host_ops

    @property
    def traceable_pct(self) -> float | None:
        """What trace replay could save, as a share of device time plus gaps."""
        if not self.device_us or self.gaps_us is None or self.traceable_us is None:
            return None
        return 100 * self.traceable_us / (self.device_us + self.gaps_us)

    @property
    def has_long_gaps(self) -> bool:
        """The gaps are so many times the work that ops drawn to scale would be thinner than a pixel."""
        return self.device_us is not None and (self.gaps_us or 0) > 3 * self.device_us

    @property
    def mean_op_us(self) -> float | None:
        return self.device_us / self.device_ops if self.device_us else None

    def device_time(self) -> Figure:
        return Figure(
            name="device_time_us",
            label="Device time",
            value=self.device_us,
            unit="us",
            footing="lower bound" if self.untimed_ops else "measured",
            covered_pct=100 * (1 - self.untimed_ops / self.device_ops) if self.device_ops else None,
            meaning="Time that the chip spent working.",
        )

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"is_cold": self.is_cold, "modelled_pct": self.modelled_pct}

    def parts(self) -> dict[str, float]:
        """Those that took any time, by label."""
        times = {
            "Device work": self.device_us,
            "Gaps": self.waiting_us,
            "Host ops": self.host_us,
            "Compilation": self.compile_us,
        }
        return {label: time for label, time in times.items() if time}

    @property
    def is_cold(self) -> bool:
        """Compilation outweighs all else, so the gaps say nothing about a warmed-up run."""
        return (self.compile_us or 0) > 0.5 * self.total_us

    @property
    def modelled_pct(self) -> float | None:
        return 100 * self.modelled_us / self.device_us if self.device_us else None

    def verdict(self) -> str:
        if not self.device_us:
            return f"These {units.count(self.ops, 'op')} have no device time."
        who = f"Added up, the {self.lanes} chips" if self.lanes > 1 else "The chip"
        work = f"{who} worked for {units.duration(self.device_us)} over {units.count(self.device_ops, 'op')}"
        if self.waiting_us is None:
            return f"{work}. The gaps between them were not recorded, so the idle time is unknown."
        if self.is_cold:
            return (
                f"{work}. This is a cold run: most of its {units.duration(self.gaps_us)} of gaps is kernel "
                "compilation, so judge it by device time, or by a second pass."
            )
        parts = {"gaps between ops": self.waiting_us, "ops on the host": self.host_us, "compilation": self.compile_us}
        largest = max(parts, key=lambda name: parts[name] or 0)
        share = units.percent(100 * self.device_us / self.total_us)
        rest = f" The largest other part is {largest}, {units.duration(parts[largest])}." if parts[largest] else ""
        return f"{work}, which is {share} of the time.{rest}"


@dataclass(frozen=True)
class ChipTime(Answer):
    """Collectives are apart from a chip's own work, since a chip that waits in one is not the slow one."""

    device_id: int
    ops: int
    device_time_us: float | None
    own_work_us: float
    collectives_us: float


@dataclass(frozen=True)
class ChipTimes(Answer):
    chips: list[ChipTime]

    def imbalance(self) -> str | None:
        """A sentence on the slowest chip, if at least two have a time."""
        timed = [chip for chip in self.chips if chip.device_time_us]
        if len(timed) < 2:
            return None
        sentence = _slowest_chip(timed)
        collectives = sum(chip.collectives_us for chip in timed)
        if not collectives:
            return f"{sentence} There are no collectives."
        share = units.percent(100 * collectives / sum(chip.own_work_us + chip.collectives_us for chip in timed))
        each = units.duration(collectives / len(timed))
        return f"{sentence} Collectives take {each} per chip, {share} of device time."


def _slowest_chip(timed: list[ChipTime]) -> str:
    slowest, fastest = (pick(timed, key=lambda chip: chip.own_work_us) for pick in (max, min))
    if not slowest.own_work_us:
        return f"These ops are all collectives, where the {len(timed)} chips wait for each other, so none is slowest."
    extra = slowest.own_work_us - fastest.own_work_us
    if not extra:
        return f"Outside collectives, all {len(timed)} chips work equally long."
    relative = f" ({units.percent(100 * extra / fastest.own_work_us)})" if fastest.own_work_us else ""
    return (
        f"Of {len(timed)} chips, device {slowest.device_id} is the slowest: outside collectives it works "
        f"{units.duration(extra)}{relative} longer than device {fastest.device_id}."
    )


@dataclass(frozen=True)
class OpCodeTime(Answer):
    op_code: str
    ops: int
    device_time_us: float
    share_pct: float
