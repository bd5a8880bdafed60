"""Collectives, scored against the links between the chips."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ttviz_core.basics import hardware, units
from ttviz_core.perf.advice.facts import OpFacts
from ttviz_core.perf.answers.ops import Tip

# Below this share of its links, a collective's time is mostly start-up and waiting.
BUSY_PCT = 20
_SMALL_US = 100


@dataclass(frozen=True)
class LinkRate:
    gb_s: float
    links: int
    is_ring: bool
    limit_gb_s: float

    @property
    def pct(self) -> float:
        return 100 * self.gb_s / self.limit_gb_s

    def __str__(self) -> str:
        links = units.count(self.links, "link") + (", both ways round a ring" if self.is_ring else "")
        return f"{self.gb_s:.3g} GB/s, {units.percent(self.pct)} of the {self.limit_gb_s:g} GB/s of its {links}"


def link_rate(op: OpFacts) -> LinkRate | None:
    """Each chip sends or receives all of the whole tensor but its own part; twice that in an all-reduce."""
    source, result = op.tensors.get("INPUT_0"), op.tensors.get("OUTPUT_0")
    arch = hardware.find_architecture(op.arch or "")
    if not (source and result and arch and arch.link_gb_s and op.device_time_us):
        return None
    if op.category != "CCL" or not op.named("^(AllGather|ReduceScatter|AllReduce)"):
        return None
    small, large = sorted(math.prod(tensor.logical) for tensor in (source, result))
    # A reduce-scatter may list its scratch tensor as the first output.
    is_telling = op.named("^AllGather") or math.prod(result.logical) == small
    chips = op.number("ring_size") or op.number("num_devices") or (large // small if is_telling else 0)
    if chips < 2:
        return None
    whole = result if op.named("^AllGather") else source
    moved = whole.size_bytes * (chips - 1) / chips * (2 if op.named("^AllReduce") else 1)
    links = op.number("num_links") or 1
    is_ring = "Ring" in (op.setting("topology") or "")
    rate = LinkRate(moved / op.device_time_us / 1000, links, is_ring, arch.link_gb_s * links * (2 if is_ring else 1))
    return rate if rate.pct <= hardware.POSSIBLE_PCT else None


def tips(op: OpFacts) -> Iterator[Tip]:
    """More links are never advised: they have been slower, or have crashed, and all_gather ignores the argument."""
    rate = link_rate(op)
    smaller = {"FLOAT32": "bfloat16", "BFLOAT16": "bfloat8_b"}.get(op.input_0_dtype or "")
    if smaller and (rate is None or rate.pct >= BUSY_PCT):
        yield Tip("bytes", f"Send half the bytes: pass dtype=ttnn.{smaller} to the op before it, and check accuracy")
    if (rate is None or rate.pct < BUSY_PCT) and (op.device_time_us or 0) < _SMALL_US:
        yield Tip(
            "count",
            "A small collective is mostly start-up: join the tensors with ttnn.concat and send them in one call",
        )
