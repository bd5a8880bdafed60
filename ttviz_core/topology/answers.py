"""What questions about a system's chips return."""

from dataclasses import dataclass

from ttviz_core.basics import hardware, units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt

_PLACEMENTS = {
    "mesh": "by the mesh mapping",
    "coordinates": "by the descriptor's coordinates, shelves side by side",
    "grid": "by the grid that their links form",
    "hops": "near those they are linked to",
}


@dataclass(frozen=True)
class SystemChip(Answer):
    """A row of `cluster_chips`, with its number of links and its device time. `key` names it in a URL."""

    key: str
    rank: int
    chip_id: int
    arch: str | None
    board_type: str | None
    board: int | None
    is_host_attached: bool
    device_time_us: float | None
    links: int
    usable_cores: int | None
    harvested_cores: int | None
    pcie_index: int | None
    pci_location: str | None
    unique_id: str | None
    board_id: str | None
    drawn_x: int
    drawn_y: int


@dataclass(frozen=True)
class LinkBundle(Answer):
    """All links between two chips or, without `peer_key`, all unresolved links of one. Each is a pair of channels."""

    key: str
    peer_key: str | None
    reach: str
    channels: list[list[int]]


@dataclass(frozen=True)
class TensixCore(Answer):
    noc_x: int
    noc_y: int
    is_harvested: bool


@dataclass(frozen=True, kw_only=True)
class Topology(Answer):
    """The chips of all hosts. `timed_in` names the part of the trace that their device times cover, if any."""

    chips: list[SystemChip]
    bundles: list[LinkBundle]
    hosts: int
    archs: list[str]
    boards: int | None
    board_types: list[str]
    host_attached: int
    usable_cores: int | None
    harvested_cores: int | None
    links: int
    links_between_hosts: int
    unresolved_links: int
    placed_by: list[str]
    timed_in: str | None
    doubts: list[Doubt]

    def verdict(self) -> str:
        family = " and ".join(hardware.chip_label(arch) or "" for arch in self.archs)
        text = units.count(len(self.chips), f"{family} chip")
        if self.board_types:
            text += f" ({units.listing(self.board_types, most=3)})"
        text += f" on {units.count(self.hosts, 'host')}"
        if self.links:
            text += f", joined by {units.count(self.links, 'Ethernet link')}"
        elif len(self.chips) > 1:
            text += ", with no Ethernet links between them"
        if self.links_between_hosts:
            text += f", {self.links_between_hosts:,} of them between hosts"
        if self.unresolved_links:
            text += (
                f". {units.count(self.unresolved_links, 'link leads', 'links lead')} to chips that were not captured"
            )
        return text + "."

    def placement(self) -> str:
        return f"Chips are placed {', or '.join(_PLACEMENTS[rule] for rule in self.placed_by)}."
