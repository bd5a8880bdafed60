"""The ops of a trace. Fields are described by the columns of `perf_ops` that have their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ttviz_core.basics import hardware, padding, units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.perf.answers.configs import MatmulConfigs
from ttviz_core.perf.answers.stacked import StackedGroup
from ttviz_core.perf.answers.time import TimeSplit

OpPart = Literal["tensors", "attributes", "kernels", "other_columns"]

PROCESSORS = {
    "brisc_us": "BRISC (writer)",
    "ncrisc_us": "NCRISC (reader)",
    "trisc0_us": "TRISC0 (unpack)",
    "trisc1_us": "TRISC1 (math)",
    "trisc2_us": "TRISC2 (pack)",
    "erisc_us": "ERISC (Ethernet)",
}
FILTER_COLUMNS = ("part", "op_code", "category", "input_0_memory", "input_0_layout", "fidelity", "bound")

_BOUNDS = {
    "DRAM": "It is limited by DRAM bandwidth.",
    "FLOP": "It is limited by compute.",
    "BOTH": "It is near the limits of both compute and DRAM bandwidth.",
    "SLOW": "It reaches neither the compute limit nor the DRAM limit, so it could be faster.",
    "HOST": "It ran on the host, while the chip waited. Move it onto the device.",
}
_RATE_FAULTS = {
    "stale shapes": "Its rates are unknown: the trace repeats the shapes of this program's first use, which do not fit "
    "its time.",
    "partial read": "Its shapes give no rates: it reads only part of its cache, and the trace does not say how much.",
    "above limit": "A rate is unknown: its shapes and time give more than the chip can do.",
}
# A processor that is active for this share of the op is on its critical path.
_DOMINANT_SHARE = 0.9


@dataclass(frozen=True, kw_only=True)
class OpFilter:
    """`text` is sought in the label. `chosen` gives the values to keep for any of `FILTER_COLUMNS`.

    `decade` keeps device times from that power of ten of µs up to the next.
    `module` keeps the ops in that module or inside it, and may be folded: `layers[*].mlp`.
    """

    text: str = ""
    chosen: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decade: int | None = None
    module: str | None = None


@dataclass(frozen=True)
class ScoredOp(Answer):
    """An op with its rates, bound and advice."""

    id: int
    position: int
    op_code: str
    label: str
    category: str | None
    model: str | None
    device_id: int | None
    device_time_us: float | None
    gap_us: float | None
    host_time_us: float | None
    cores: int | None
    available_cores: int | None
    flops_pct: float | None
    useful_flops_pct: float | None
    dram_pct: float | None
    dram_origin: str | None
    dram_pct_from_shapes: float | None
    dram_is_estimate: bool
    rate_fault: str | None
    bound: str | None
    advice: str | None

    @property
    def flops_is_estimate(self) -> bool:
        return self.model == "attention"

    @property
    def is_padded(self) -> bool:
        """Enough of its arithmetic is on padding to be worth a mention."""
        if self.useful_flops_pct is None or self.flops_pct is None:
            return False
        return self.useful_flops_pct < (1 - padding.WASTEFUL_SHARE) * self.flops_pct

    @property
    def has_high_gap(self) -> bool:
        return self.gap_us is not None and self.gap_us > hardware.HIGH_GAP_US

    @property
    def is_nearer_dram_limit(self) -> bool:
        if self.bound == "SLOW" and self.dram_pct is not None and self.flops_pct is not None:
            return self.dram_pct > self.flops_pct
        return self.bound == "DRAM"

    def limit(self) -> str:
        """A sentence on what limits the op. Empty if it was not judged."""
        return _BOUNDS.get(self.bound or "", "")

    def rate_notes(self) -> list[str]:
        """Sentences on a rate that is the trace's own, and on one that is unknown."""
        notes = []
        if self.dram_origin == "tt-npe":
            notes.append(
                f"{units.percent(self.dram_pct)} of DRAM bandwidth is the trace's own figure, which tt-npe takes from "
                "the recorded traffic."
            )
            if self.dram_pct_from_shapes:
                notes.append(f"Moving each tensor once would need {units.percent(self.dram_pct_from_shapes)}.")
        if self.rate_fault:
            notes.append(_RATE_FAULTS[self.rate_fault])
        return notes

    def advice_items(self) -> list[str]:
        return self.advice.split(" • ") if self.advice else []


@dataclass(frozen=True)
class ReportLine(ScoredOp):
    """An op or a signpost, as `ttviz perf` lists it.

    `total_pct` is its share of device time plus gaps, and `device_pct` of device time alone.
    """

    total_pct: float | None
    device_pct: float | None
    tflops: float | None
    dram_bytes: float | None
    dram_gb_s: float | None
    is_dram_sharded: bool | None
    fidelity_text: str
    fidelity_verdict: str | None
    sub_device_id: str | None


@dataclass(frozen=True)
class PerfTable(Answer):
    """The lines of a window in execution order, with their totals."""

    lines: list[ReportLine]
    split: TimeSplit
    peak_dram_gb_s: float | None

    @property
    def dram_gb_s(self) -> float | None:
        """The DRAM traffic of the matmuls, over all device time."""
        moved = sum((op.dram_gb_s or 0) * (op.device_time_us or 0) for op in self.lines if op.model == "matmul")
        return moved / self.split.device_us if moved and self.split.device_us else None

    @property
    def dram_pct(self) -> float | None:
        rate = self.dram_gb_s
        return 100 * rate / self.peak_dram_gb_s if rate and self.peak_dram_gb_s else None


@dataclass(frozen=True)
class PerfDocument(Answer):
    """A window in full, for programs. Each of `ops` is the JSON of a row of `perf_ops`."""

    window: str
    totals: TimeSplit
    ops: list[dict[str, Any]]
    stacked: list[StackedGroup]

    def as_json(self) -> dict[str, Any]:
        # `ops` is JSON already, and too long to walk through again.
        return {
            "window": self.window,
            "totals": to_json(self.totals),
            "ops": self.ops,
            "stacked": to_json(self.stacked),
        }


@dataclass(frozen=True)
class Tip(Answer):
    """One thing to try on an op. `measured` is what it has gained in other models; without that it is a guess."""

    topic: str
    action: str
    measured: str | None = None

    @property
    def text(self) -> str:
        return f"{self.action} ({f'a measured pattern: {self.measured}' if self.measured else 'a guess'})."


@dataclass(frozen=True)
class OpAdvice(Answer):
    """What to try in the `call` that launched an op, the likeliest gain first. `notes` are not about speed."""

    call: str
    tips: list[Tip]
    notes: list[str]
    configs: MatmulConfigs | None


@dataclass(frozen=True)
class TraceOp(ScoredOp):
    """One op in detail. `processor_us` has the kernel time of each processor that ran, by label.

    `is_merged` when it stands for the rows of several `devices`. `own_time_us` is the time on `device_id` alone.
    """

    devices: int | None
    is_merged: bool | None
    is_collective: bool | None
    own_time_us: float | None
    ideal_time_us: float | None
    fpu_util_pct: float | None
    rank: int | None
    operation_id: int | None
    module: str | None
    part: str | None
    processor_us: dict[str, float]

    @property
    def time_is_mean(self) -> bool:
        return bool(self.is_merged and self.is_collective)

    def whose_figures(self) -> str | None:
        """A sentence on the chip that the figures come from."""
        if self.device_id is None or self.category == "Host":
            return None
        if self.time_is_mean:
            return (
                f"Device time is the mean of {self.devices} chips, which wait for each other in this op. The gap and "
                f"kernel times are those of device {self.device_id}, where it took {units.duration(self.own_time_us)}."
            )
        if self.is_merged:
            return f"It ran on {self.devices} chips. The figures are those of device {self.device_id}, its slowest."
        return f"The figures are those of device {self.device_id}."

    def critical_path(self) -> str | None:
        """A sentence on the processors that run longest."""
        times = self.processor_us
        if not times:
            return None
        longest = max(times, key=lambda label: times[label])
        others = [label for label in times if label != longest and times[label] >= _DOMINANT_SHARE * times[longest]]
        close = f" Close behind: {', '.join(others)}. Their times include waiting for each other." if others else ""
        return f"{longest} runs longest, for {units.duration(times[longest])}.{close}"


@dataclass(frozen=True)
class OpCharts(Answer):
    """Timed ops in order, thinned in a long trace; totals by op code; and counts by power of ten of µs."""

    points: Table
    op_codes: Table
    durations: Table


@dataclass(frozen=True)
class Roofline(Answer):
    """The ops that have a compute rate, and the matmuls and convolutions alone. Each is thinned in a long trace."""

    points: Table
    matmuls: Table
    convolutions: Table
