"""The network on each chip: its grid of cells, and what its links and ports can carry."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

CELL_KINDS = {
    "T": "Tensix",
    "D": "DRAM",
    "E": "Ethernet",
    "P": "PCIe",
    "A": "Management",
    "C": "CPU",
    "S": "Security",
    ".": "Router",
}


@dataclass(frozen=True)
class Network:
    """Rates are in bytes per cycle. `ports` gives a kind of cell's limits for sending and for receiving."""

    arch: str
    names: tuple[str, ...]
    link_capacity: float
    ports: dict[str, tuple[float, float]]
    grid: tuple[str, ...]
    # For each DRAM column, the controller that serves each row.
    controllers: dict[int, str]

    def cells(self) -> Iterator[dict[str, Any]]:
        for row, letters in enumerate(self.grid):
            for col, letter in enumerate(letters):
                kind = CELL_KINDS[letter]
                sending, receiving = self.ports.get(kind, (None, None))
                controller = int(self.controllers[col][row]) if letter == "D" else None
                yield {
                    "row": row,
                    "col": col,
                    "kind": kind,
                    "controller": controller,
                    "sending": sending,
                    "receiving": receiving,
                }


NETWORKS = (
    Network(
        "wormhole",
        ("wormhole", "wormhole_b0", "n150", "n300", "t3k", "tg", "galaxy"),
        30,
        {"Tensix": (28.1, 28.1), "DRAM": (23.2, 24), "Ethernet": (28.1, 24)},
        (
            "DEEEEDEEEE",
            "DTTTTDTTTT",
            ".TTTTDTTTT",
            "PTTTTDTTTT",
            ".TTTTDTTTT",
            "DTTTTDTTTT",
            "DEEEEDEEEE",
            "DTTTTDTTTT",
            ".TTTTDTTTT",
            ".TTTTDTTTT",
            "ATTTTDTTTT",
            "DTTTTDTTTT",
        ),
        {0: "00...111...0", 5: "223445554332"},
    ),
    Network(
        "blackhole",
        ("blackhole", "p100", "p150", "p300", "p150_x8", "blackhole_galaxy"),
        60.9,
        {"Tensix": (60.9, 60.9), "DRAM": (40, 40)},
        (
            "D.P.....AD.P.....",
            "DEEEEEEE.DEEEEEEE",
            "DTTTTTTTSDTTTTTTT",
            *["DTTTTTTTCDTTTTTTT", "DTTTTTTT.DTTTTTTT"] * 4,
            "DTTTTTTT.DTTTTTTT",
        ),
        {0: "001123332210", 9: "445567776654"},
    ),
)


def find_network(*names: object) -> Network | None:
    """By architecture or system name, such as `wormhole_b0` or `T3K`. The first that is known decides."""
    return next((network for name in names for network in NETWORKS if str(name).lower() in network.names), None)
