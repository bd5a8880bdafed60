"""Which chip a table was scored against, and whether its chips are merged. A CSV states neither."""

from collections import defaultdict

from ttviz_core.basics import hardware
from ttviz_core.basics.hardware import CALLS_PER_PROGRAM, Architecture
from ttviz_core.perf.tables.model import Line, Table

_MOST_WORMHOLE_CORES = 80
_PEAK_TOLERANCE = 0.03
# So many kinds of op do not fall into the same order by chance.
_TELLING_KINDS = 8


def scored_as(table: Table) -> str | None:
    """A rate and its percentage give the peak. The highest percentage has the most digits."""
    if table.arch:
        known = hardware.find_architecture(table.arch)
        return known.name if known else table.arch
    reads = [line for line in table.lines if line.gb_s and line.dram_pct]
    sums = [line for line in table.lines if line.tflops and line.flops_pct and line.cores and line.fidelity]
    read, summed = max(reads, key=_gb_s, default=None), max(sums, key=_tflops, default=None)
    by_dram = [arch for arch in hardware.ARCHITECTURES if read and _fits_dram(arch, read)]
    by_flops = [arch for arch in hardware.ARCHITECTURES if summed and _fits_flops(arch, summed)]
    fitting = [arch for arch in by_dram if arch in by_flops] or by_dram or by_flops
    return fitting[0].name if fitting else None


def _gb_s(line: Line) -> float:
    return line.gb_s or 0


def _tflops(line: Line) -> float:
    return line.tflops or 0


def _fits_dram(arch: Architecture, line: Line) -> bool:
    expected = arch.dram_gb_s * (line.dram_pct or 0) / 100
    return abs(expected - _gb_s(line)) <= _PEAK_TOLERANCE * expected + 0.5


def _fits_flops(arch: Architecture, line: Line) -> bool:
    peaks = dict(zip(hardware.FIDELITIES, arch.core_tflops, strict=True))
    expected = peaks.get(line.fidelity or "", 0) * (line.cores or 0) * (line.flops_pct or 0) / 100
    return abs(expected - _tflops(line)) <= _PEAK_TOLERANCE * expected + 0.05


def chip(table: Table, scored: str | None) -> tuple[str | None, str | None]:
    """The chip, and how it is known. tt-perf-report scores as Wormhole whenever a trace does not name its chip."""
    most_cores = max((line.cores or 0 for line in table.lines), default=0)
    if scored in (None, hardware.WORMHOLE.name) and most_cores > _MOST_WORMHOLE_CORES:
        return hardware.BLACKHOLE.name, "cores"
    if scored is None:
        return None, None
    return scored, "stated" if table.arch else "rates"


def are_merged(table: Table) -> bool:
    """A merged row names its slowest chip. Unmerged, every chip lists the same ops in the same order."""
    by_device: dict[float, list[Line]] = defaultdict(list)
    for line in table.lines:
        if line.kind == "device" and line.device_id is not None:
            by_device[line.device_id].append(line)
    if table.merged_devices or len(by_device) < 2:
        return True
    longest, *others = sorted(by_device.values(), key=len, reverse=True)
    return not all(_repeats(other, longest) for other in others)


def _repeats(lines: list[Line], longest: list[Line]) -> bool:
    remaining = (line.op_code for line in longest)
    if not all(line.op_code in remaining for line in lines):
        return False
    kinds, share = len({line.label for line in lines}), len(lines) / len(longest)
    if kinds >= _TELLING_KINDS:
        return share >= 0.5
    ours, theirs = ({(line.call_count or 0) // CALLS_PER_PROGRAM for line in own} for own in (lines, longest))
    if ours != {0}:
        return share >= 0.9 and ours <= theirs
    return share == 1 and kinds > 1
