"""Mock cards: a cluster descriptor that tt-metal takes in place of hardware."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class _Card:
    """A board's id holds its `product` code from bit 36. The masks name what is disabled on each chip, as on real ones.

    `links` are pairs of Ethernet channels between the first chip and the second.
    """

    arch: str
    product: int
    tensix_mask: int
    dram_mask: int = 0
    eth_mask: int = 0
    pcie_mask: int = 0
    links: tuple[tuple[int, int], ...] = ()


CARDS = {
    "n150": _Card("wormhole_b0", 0x18, tensix_mask=0x40),
    "n300": _Card("wormhole_b0", 0x14, tensix_mask=0x201, links=((8, 0), (9, 1))),
    "p100": _Card("blackhole", 0x43, tensix_mask=0xC0, dram_mask=0x8, eth_mask=0x3FFF, pcie_mask=0x2),
    "p150": _Card("blackhole", 0x40, tensix_mask=0xC0, eth_mask=0x120, pcie_mask=0x2),
}


def descriptor(name: str) -> dict[str, Any]:
    card = CARDS[name]
    chips = range(2 if card.links else 1)
    harvesting = {
        "noc_translation": True,
        "harvest_mask": card.tensix_mask,
        "dram_harvesting_mask": card.dram_mask,
        "eth_harvesting_mask": card.eth_mask,
        "pcie_harvesting_mask": card.pcie_mask,
    }
    return {
        "arch": dict.fromkeys(chips, card.arch),
        # Only Wormhole's chips have coordinates.
        "chips": {chip: [chip, 0, 0, 0] for chip in chips if card.arch == "wormhole_b0"},
        "chip_unique_ids": {chip: chip + 1 for chip in chips},
        "ethernet_connections": [[{"chip": 0, "chan": near}, {"chip": 1, "chan": far}] for near, far in card.links],
        "chips_with_mmio": [{0: 0}],
        "harvesting": {chip: dict(harvesting) for chip in chips},
        "boards": [[{"board_id": card.product << 36}, {"board_type": name}, {"chips": list(chips)}]],
    }


def environment(name: str, folder: Path) -> dict[str, str]:
    """Writes the card's descriptor in `folder`, and returns the settings that make ttnn use it."""
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(descriptor(name), sort_keys=False))
    return {
        "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(path),
        "TTVIZ_RECORD_MOCK": name,
        # Nothing on a mock card is worth watching, so the profiler does not announce itself, nor the inspector listen.
        "TRACY_ONLY_LOCALHOST": "1",
        "TT_METAL_INSPECTOR": "0",
        "TT_METAL_INSPECTOR_RPC": "0",
    }
