"""Chip constants."""

from dataclasses import dataclass

from ttviz_core.basics.errors import ReportError

TILE = 32
# Block floats store one shared exponent byte per 16 values.
TILE_BYTES = {
    "FLOAT32": 4096,
    "INT32": 4096,
    "UINT32": 4096,
    "BFLOAT16": 2048,
    "UINT16": 2048,
    "UINT8": 1024,
    "INT8": 1024,
    "BFLOAT8_B": 1088,
    "BFLOAT4_B": 576,
}
FIDELITIES = ("LoFi", "HiFi2", "HiFi3", "HiFi4")
# About the most of a peak rate that real kernels reach.
REACHABLE_PCT = 65
# A rate above this share of its peak cannot be true. The margin allows for clocks and for rounded peaks.
POSSIBLE_PCT = 105
# Matches tt-perf-report, so both tools flag the same ops.
HIGH_GAP_US = 6.5
# About what dispatch costs under trace replay.
TRACED_GAP_US = 6
# Dispatch never takes this long. Compiling a kernel takes longer.
STALL_US = 20_000
# A global call count is its program's number times this, plus its chip.
CALLS_PER_PROGRAM = 1024


@dataclass(frozen=True)
class Architecture:
    name: str
    label: str
    worker_cores: int
    dram_banks: int
    dram_gb_s: float
    core_tflops: tuple[float, ...]  # in the order of FIDELITIES
    aliases: tuple[str, ...] = ()
    link_gb_s: float | None = None  # one Ethernet link, each way


def _by_phases(ghz: float) -> tuple[float, ...]:
    return tuple(4096 * ghz / 1000 / phases for phases in (1, 2, 3, 4))


# Tenstorrent publishes Wormhole's peaks for the 72 cores of an N150.
_WORMHOLE_TFLOPS = (262 / 72, 148 / 72, 74 / 72 * 4 / 3, 74 / 72)
_P150_NAMES = ("p150", "p150a", "p150b", "p150c", "blackhole_p150")
_P100_NAMES = ("p100", "p100a", "blackhole_p100a")

WORMHOLE = Architecture("wormhole", "Wormhole", 64, 12, 288, _WORMHOLE_TFLOPS, ("wormhole_b0",), 12.5)
BLACKHOLE = Architecture("blackhole", "Blackhole", 110, 8, 512, _by_phases(1.35), _P150_NAMES, 50)
ARCHITECTURES = (
    WORMHOLE,
    BLACKHOLE,
    Architecture("blackhole_p100", "Blackhole P100", 110, 7, 448, _by_phases(1.35), _P100_NAMES),
    Architecture("bh20", "Blackhole, 20 cores", 20, 8, 512, _by_phases(1.35)),
    Architecture("n1", "N1", 20, 8, 120, _by_phases(0.65)),
)

ARCH_BY_L1_SIZE = {1_499_136: WORMHOLE.name, 1_572_864: BLACKHOLE.name, 1_048_576: "grayskull"}
# The columns and rows of cores that ops can use, from the fewest cores up. Harvesting and dispatch decide which.
_BLACKHOLE_GRIDS = ((5, 4), (11, 10), (12, 10), (13, 10), (14, 10))
CORE_GRIDS = {
    WORMHOLE.name: ((8, 7), (8, 8), (7, 10), (8, 9)),
    BLACKHOLE.name: _BLACKHOLE_GRIDS,
    "blackhole_p100": _BLACKHOLE_GRIDS,
    "bh20": ((5, 4),),
}
# A memory report does not record DRAM capacity.
DRAM_BANK_BYTES = {WORMHOLE.name: 1 << 30, BLACKHOLE.name: 4_278_190_080}
# Nor does it record how many banks there are. A P100 has one fewer than other Blackholes.
DRAM_BANK_CHOICES = {WORMHOLE.name: (12,), BLACKHOLE.name: (8, 7)}
# The allocator rounds every buffer, and every page in DRAM, up to this.
ALIGNMENT_BYTES = {WORMHOLE.name: 32, BLACKHOLE.name: 64}


def find_architecture(name: str) -> Architecture | None:
    wanted = name.strip().lower()
    return next((arch for arch in ARCHITECTURES if wanted in (arch.name, *arch.aliases)), None)


def require_architecture(name: str) -> Architecture:
    if arch := find_architecture(name):
        return arch
    known = ", ".join(arch.name for arch in ARCHITECTURES)
    raise ReportError(f"There are no peak figures for the architecture {name!r}. Choose one of: {known}.")


def chip_label(name: str | None) -> str | None:
    if not name:
        return None
    arch = find_architecture(name)
    return arch.label if arch else name.capitalize()


def arch_for_clock(mhz: float) -> str:
    """Wormhole runs at 1000 MHz, Grayskull at about 1200 and Blackhole at 1350."""
    if mhz >= 1300:
        return BLACKHOLE.name
    return "grayskull" if mhz >= 1150 else WORMHOLE.name
