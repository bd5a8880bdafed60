"""A device log, and one launch of it core by core."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table
from ttviz_core.basics.doubt import Doubt


@dataclass(frozen=True)
class DeviceLogFacts(Answer):
    """`mhz` is None for a simulator, whose times are in cycles."""

    mhz: float | None
    markers: int
    launches: int
    unpaired: int
    doubts: list[Doubt]

    def __str__(self) -> str:
        clock = f"at {self.mhz:,.0f} MHz" if self.mhz else "from a simulator, so times are in cycles"
        launches = units.count(self.launches, "launch", "launches")
        return f"The device log has {units.count(self.markers, 'marker')} of {launches}, {clock}."


@dataclass(frozen=True)
class LoggedLaunch(Answer):
    """One run of a program on one chip. `id` and `op_code` are those of its row in the trace, if it has one."""

    launch_id: int
    device_id: int
    id: int | None
    op_code: str | None
    cores: int
    kernel_cycles: int | None
    kernel_ns: float | None

    def __str__(self) -> str:
        name = f"ID {self.id} {self.op_code}" if self.id else "program"
        return f"{self.launch_id}: {name} on device {self.device_id}"

    def verdict(self) -> str | None:
        if self.kernel_cycles is None:
            return None
        time = f"{self.kernel_cycles:,} cycles" if self.kernel_ns is None else units.duration(self.kernel_ns / 1000)
        return f"Its kernels span {time} on {units.count(self.cores, 'core')}."


@dataclass(frozen=True)
class LoggedCore(Answer):
    """A core, by its physical position."""

    core_x: int
    core_y: int

    def __str__(self) -> str:
        return f"{self.core_x},{self.core_y}"


@dataclass(frozen=True)
class DeviceLog(Answer):
    facts: DeviceLogFacts
    zone_statistics: Table
    slowest_launches: list[LoggedLaunch]


@dataclass(frozen=True)
class LaunchCores(Answer):
    """The longest zones of a launch, and each core's kernel time. Times are in `unit`: µs or cycles."""

    launch: LoggedLaunch
    unit: str
    zones: Table
    cores: Table
