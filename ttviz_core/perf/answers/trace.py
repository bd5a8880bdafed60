"""The parts of a trace, and the chip that it is scored against."""

import re
from dataclasses import dataclass

from ttviz_core.basics import hardware
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError

MODELLED = "The timings of this trace are modelled from the ops' shapes, not measured on a chip."

_ID_RANGE = re.compile(r"(\d*)-(\d*)")
_ONE_ID = re.compile(r"\d{1,18}|\d{1,3}(,\d{3}){1,5}")
_ARCH_SOURCES = {
    "chosen": "as chosen",
    "stated": "as the trace states",
    "clock": "going by the device clock",
    "rates": "going by the table's rates",
    "cores": "going by the core counts",
    "assumed": "by default, since the trace does not say",
}
_RAW_TRACE_ADDS = {
    "csv": "This is a per-op table: the raw ops_perf_results CSV would add every op's shapes and attributes, "
    "rates for ops other than matmuls, and each chip's own times.",
    "printed": "This is a printed table, in whole µs: the raw ops_perf_results CSV would add exact times, every op's "
    "shapes, memory, attributes and rates, and each chip's own times.",
}


def parse_id_range(text: str) -> tuple[int | None, int | None]:
    """The first and the last id, either of which may be open. One id is a range of itself."""
    if _ONE_ID.fullmatch(text.strip()):
        only = int(text.replace(",", ""))
        return only, only
    match = _ID_RANGE.fullmatch(re.sub(r"[,\s]", "", text))
    if not match or not any(match.groups()) or max(map(len, match.groups())) > 18:
        raise ReportError(f"{text!r} is not an id range. Write it as 7, 5-10, 31- or -12.")
    first, last = (int(end) if end else None for end in match.groups())
    if first is not None and last is not None and first > last:
        raise ReportError(f"The id range {text!r} ends before it starts. Write it as {last}-{first}.")
    return first, last


@dataclass(frozen=True)
class TraceSetup(Answer):
    """The chip that ops are scored against. Its peaks are None where they are not known."""

    arch: str
    arch_source: str
    devices: int
    worker_cores: int | None
    dram_gb_s: float | None
    core_tflops: list[float] | None
    table_form: str | None = None

    def scoring(self) -> str:
        chip = f"Scored as {hardware.chip_label(self.arch)}, {_ARCH_SOURCES[self.arch_source]}."
        return f"{chip} {self.raw_trace_adds()}".rstrip()

    def raw_trace_adds(self) -> str:
        """Empty for a raw trace."""
        return _RAW_TRACE_ADDS.get(self.table_form or "", "")

    def peak_tflops(self) -> dict[str, float]:
        """The whole chip's compute limit at each fidelity. Empty for an unknown chip."""
        if not self.core_tflops or not self.worker_cores:
            return {}
        rates = zip(hardware.FIDELITIES, self.core_tflops, strict=True)
        return {fidelity: rate * self.worker_cores for fidelity, rate in rates}


@dataclass(frozen=True)
class TraceSection(Answer):
    section_id: int
    depth: int
    name: str
    path: list[str]
    first_position: int
    last_position: int


@dataclass(frozen=True)
class TraceOutline(Answer):
    """What a `Window` can name."""

    sections: list[TraceSection]
    iterations: list[int]
    signposts: list[str]
    passes: int


@dataclass(frozen=True)
class Coverage(Answer):
    """What a window holds. `left_out` is a sentence on the ops outside it, if there are any."""

    label: str
    left_out: str | None
    ops: int
    setup: TraceSetup
    doubts: list[Doubt]
