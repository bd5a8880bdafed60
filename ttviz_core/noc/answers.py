"""What questions about NoC timelines take and return."""

from dataclasses import dataclass, replace
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt

ESTIMATES = "Link loads and transfer times are estimates from tt-npe's model, not measurements."
LAST_STEP = 1 << 30
# Fields that the questions compute, and so no view describes.
MEANINGS = {
    "peak_pct": "The highest demand in any timestep, as a share of capacity. Above 100, transfers are slowed.",
    "congested_pct": "Share of the time in which at least one link is asked for more than it can carry.",
    "bytes_pct": "Share of the bytes.",
}

_SMALL_BYTES = 1024


@dataclass(frozen=True)
class Spot(Answer):
    """A link or, without `link`, a cell with all its links and ports."""

    chip: int
    row: int
    col: int
    link: str | None = None

    @staticmethod
    def parse(key: str) -> "Spot | None":
        parts = key.split(".", 3)
        numbers, link = parts[:3], "".join(parts[3:])
        if len(numbers) != 3 or not all(number.isdecimal() and len(number) < 7 for number in numbers):
            return None
        chip, row, col = map(int, numbers)
        return Spot(chip, row, col, link or None)

    @property
    def key(self) -> str:
        return ".".join(str(part) for part in (self.chip, self.row, self.col, self.link) if part is not None)

    def __str__(self) -> str:
        return f"{self.link or 'the cell'} at chip {self.chip}, row {self.row}, col {self.col}"


@dataclass(frozen=True, kw_only=True)
class TrafficFilter:
    """Some of the traffic of one timeline, which is the first unless named. A filter of None lets everything pass."""

    timeline: str | None = None
    first: int = 0
    last: int = LAST_STEP
    noc: str | None = None
    chip: int | None = None
    event_type: str | None = None
    is_fabric: bool | None = None
    zone: str | None = None

    def during(self, first: int, last: int) -> "TrafficFilter":
        """The same, within these timesteps."""
        return replace(self, first=first, last=last)

    @property
    def picks_transfers(self) -> bool:
        return (self.event_type, self.is_fabric, self.zone) != (None, None, None)


@dataclass(frozen=True)
class TrafficChoices(Answer):
    """The values that a timeline offers to a `TrafficFilter`."""

    chips: list[int]
    event_types: list[str]
    has_fabric: bool
    zones: list[str]


@dataclass(frozen=True)
class TimelineSummary(Answer):
    """A row of `npe_timelines`, with its totals and its worst link. `peak_link` is None when no link has any demand."""

    timeline_id: int
    name: str
    call_count: int | None
    arch: str | None
    system: str | None
    format: str
    congestion_model: str | None
    grid_rows: int | None
    grid_cols: int | None
    link_capacity: float | None
    cycles_per_timestep: float | None
    dram_util_pct: float | None
    link_util_pct: float | None
    mean_demand_pct: float | None
    multicast_util_pct: float | None
    part: int | None
    parts: int | None
    timesteps: int | None
    first_timestep: int | None
    last_timestep: int | None
    last_cycle: int | None
    peak_pct: float | None
    congested_pct: float | None
    peak_timestep: int | None
    peak_cycle: int | None
    transfers: int
    total_bytes: int | None
    peak_link: Spot | None
    notes: list[str]

    def verdict(self) -> str:
        if not self.timesteps:
            return "This timeline holds no timesteps."
        if self.congestion_model == "none":
            return "This timeline was made with the congestion model turned off, so it has transfers but no link loads."
        if self.peak_link is None:
            return "No link carries any traffic in this timeline."
        if self.peak_pct is None:
            return f"The link capacity of {self.arch} is not known, so demand can only be given in bytes per cycle."
        worst = f"{self.peak_link}, is asked for {self.peak_pct:,.0f} % of its capacity at cycle {self.peak_cycle:,}"
        if not self.congested_pct:
            return f"The network is never congested. The busiest link, {worst}."
        share = units.percent(self.congested_pct)
        return f"The worst link, {worst}. Some link is over capacity for {share} of the time."

    def doubts(self) -> list[Doubt]:
        doubts = [Doubt("timeline_manifest", "The manifest could not be used in full", note) for note in self.notes]
        if self.parts is not None:
            fact = (
                f"This is part {(self.part or 0) + 1} of {self.parts} of a split timeline, "
                "and lacks the transfers that cross its ends."
            )
            remedy = "Open the file without _split_ in its name."
            doubts.append(Doubt("split_timeline", "This is only part of a timeline", fact, remedy))
        return doubts


@dataclass(frozen=True, kw_only=True)
class HotLink(Spot):
    """The demand on a link or port. `peak_timestep` is the earliest at which it is highest."""

    peak_pct: float | None
    mean_pct: float | None
    cycles_over_capacity: int
    peak_timestep: int


@dataclass(frozen=True)
class ByteShare(Answer):
    """The bytes of one sender, receiver or zone. `by` says which, and is the JSON key of `name`."""

    by: str
    name: str
    total_bytes: int | None
    bytes_pct: float | None

    def as_json(self) -> dict[str, Any]:
        return {self.by: self.name, "total_bytes": self.total_bytes, "bytes_pct": self.bytes_pct}


@dataclass(frozen=True)
class NocUse(Answer):
    """Each NoC runs one way round, so the other one's hop count hints at which transfers should swap."""

    noc: str
    transfers: int
    total_bytes: int | None
    mean_hops: float | None
    mean_hops_on_other_noc: float | None
    shorter_on_other_noc_pct: float | None


@dataclass(frozen=True)
class ControllerUse(Answer):
    chip: int
    dram_controller: int
    read_bytes: int
    written_bytes: int
    bytes_pct: float | None


@dataclass(frozen=True)
class ChipToChip(Answer):
    source_chip: int
    target_chip: int
    transfers: int
    total_bytes: int | None


@dataclass(frozen=True)
class TrafficBalance(Answer):
    """How traffic is spread over the two NoCs, the DRAM controllers and pairs of chips."""

    nocs: list[NocUse]
    dram_controllers: list[ControllerUse]
    chip_to_chip: list[ChipToChip]


@dataclass(frozen=True)
class SizeBucket(Answer):
    up_to_bytes: int
    transfers: int
    total_bytes: int | None


@dataclass(frozen=True)
class TransferSizes(Answer):
    """Transfers by size, rounded up to a power of two."""

    sizes: list[SizeBucket]

    def verdict(self) -> str:
        total = sum(bucket.transfers for bucket in self.sizes)
        if not total:
            return "There are no transfers."
        small = sum(bucket.transfers for bucket in self.sizes if bucket.up_to_bytes <= _SMALL_BYTES)
        return (
            f"{units.percent(100 * small / total)} of the transfers are {units.size(_SMALL_BYTES)} or less. "
            "In the model, packets under 1 to 2 KiB cannot fill a link."
        )


@dataclass(frozen=True)
class RankedTimeline(Answer):
    """A timeline beside what the trace says of its op, which is row `id`."""

    timeline: str
    lost_to_congestion_us: float | None
    congestion_pct: float | None
    device_time_us: float | None
    peak_pct: float | None
    congested_pct: float | None
    dram_util_pct: float | None
    link_util_pct: float | None
    transfers: int
    total_bytes: int | None
    id: int | None


@dataclass(frozen=True, kw_only=True)
class Congestion(Answer):
    """One timeline in full. `blame` is for the first of `links`; `ranking` is empty unless the run has several."""

    summary: TimelineSummary
    links: list[HotLink]
    blame: dict[str, list[ByteShare]]
    balance: TrafficBalance
    sizes: TransferSizes
    ranking: list[RankedTimeline]

    def as_json(self) -> dict[str, Any]:
        own = super().as_json()
        return {
            **own["summary"],
            "verdict": self.summary.verdict(),
            "links": own["links"],
            "blame": own["blame"],
            **own["balance"],
            **own["sizes"],
            "ops": own["ranking"],
        }


@dataclass(frozen=True, kw_only=True)
class Playback(Answer):
    """What the browser's player draws, in the compact form that it reads.

    It has either `frames`, a bounded window of timesteps around `step`, or the `fixed` loads of a range.
    """

    board: dict[str, Any]
    step: int
    spot: str | None
    frames: dict[int, list[int]]
    fixed: dict[str, Any] | None
    routes: list[int]
    zones: list[dict[str, Any]]

    def as_json(self) -> dict[str, Any]:
        # The fields are JSON already, and walking a window's numbers would slow playback.
        return dict(vars(self))
