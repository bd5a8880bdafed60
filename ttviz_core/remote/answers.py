"""What a host says about a report that stays there.

The host only adds up the report's own rows, so these figures are named apart from those of a synced report.
"""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class PeakBetweenOperations(Answer):
    """The most in one bank after any operation. Scratch space inside an operation is not in it."""

    rank: int
    device_id: int
    memory: str
    bytes_per_bank: int
    operation_id: int
    name: str | None


@dataclass(frozen=True)
class RecordedError(Answer):
    rank: int
    operation_id: int | None
    name: str | None
    message: str | None


@dataclass(frozen=True)
class MemoryInPlace(Answer):
    """`errors` are the first of `error_count`. `tables` gives each table's columns."""

    operations: int
    peaks: list[PeakBetweenOperations]
    error_count: int
    errors: list[RecordedError]
    tables: dict[str, list[str]]

    def headline(self) -> str:
        errors = units.count(self.error_count, "error") if self.error_count else "no errors"
        highest = [
            f"{memory} peaks at {units.size(max(sizes))}"
            for memory in ("L1", "DRAM")
            if (sizes := [peak.bytes_per_bank for peak in self.peaks if peak.memory == memory])
        ]
        # Only a synced report gets true sizes, and the tensors from before its capture.
        peaks = f" Between operations, {' and '.join(highest)} per bank, or more." if highest else ""
        return f"{units.count(self.operations, 'operation')}, {errors}.{peaks}"


@dataclass(frozen=True)
class _KernelSum(Answer):
    """Kernel durations added up over every row: all chips, and all passes."""

    summed_kernel_us: float | None

    def as_json(self) -> dict[str, object]:
        # Programs read the sum under this key too.
        return super().as_json() | {"device_time_us": self.summed_kernel_us}


@dataclass(frozen=True)
class OpCodeSum(_KernelSum):
    op_code: str | None
    ops: int


@dataclass(frozen=True)
class TraceInPlace(_KernelSum):
    """`operations` counts rows, so an op that ran on several chips counts once for each."""

    operations: int
    devices: int | None
    op_codes: list[OpCodeSum]
    tables: dict[str, list[str]]

    def headline(self) -> str:
        rows = f"{units.count(self.operations, 'op row')} in the whole trace."
        if self.summed_kernel_us is None:
            return f"{rows} None has a kernel time."
        chips = f" over {self.devices} chips, which work at the same time" if (self.devices or 0) > 1 else ""
        return (
            f"{rows} Their kernel times add up to {units.duration(self.summed_kernel_us)}{chips}. "
            "Sync the report for the device time of one pass."
        )
