"""What one of TT-NN's memory errors says, and what its figures alone suggest."""

import math
from dataclasses import dataclass
from typing import Literal

from ttviz_core.basics import hardware, units
from ttviz_core.basics.answer import Answer

Kind = Literal[
    "allocation",
    "clash",
    "circular_buffers",
    "scratch_room",
    "address_limit",
    "trace_region",
    "trace_overlap",
    "shard",
    "kernel_config",
    "arena",
]

# DRAM fills with weights that stay. Past this, closing its holes would only make a later call fail instead.
_NEARLY_FULL_PCT = 95
_WORTH_SAYING_PCT = 80
_LARGEST_BANKS = {"L1": max(hardware.ARCH_BY_L1_SIZE), "DRAM": max(hardware.DRAM_BANK_BYTES.values())}

_MEANINGS: dict[Kind, str] = {
    "allocation": "There was no room for a buffer.",
    "clash": (
        "The program's circular buffers clash with a tensor. "
        "They are its scratch space and fill L1 from the bottom, while tensors fill it from the top."
    ),
    "circular_buffers": "The program's circular buffers, its scratch space, are too large for L1.",
    "scratch_room": "The op's circular buffers, its scratch space, need more of L1 than the tensors leave free.",
    "address_limit": "L1 is full: tensors fill it from the top, and the next would lie too low.",
    "trace_region": "The recorded traces do not fit in the part of DRAM that is reserved for them.",
    "trace_overlap": (
        "A trace was stored among the tensors in DRAM, at an address that its own operations use. "
        "Replaying it would overwrite it."
    ),
    "shard": "A circular buffer is a window onto a tensor in L1, and is larger than that tensor's shard.",
    "kernel_config": "The program's code and arguments do not fit in the part of L1 that is reserved for them.",
    "arena": "The part of L1 that holds buffers from one program to the next is full.",
}
_REMEDIES: dict[Kind, str] = {
    "clash": "Move the lowest L1 tensors to DRAM or free them, or shrink the program config's block sizes.",
    "circular_buffers": (
        "No tensor is in the way, so freeing one cannot help. "
        "Shrink the program config's block sizes, or use more cores."
    ),
    "scratch_room": "Free the lowest L1 tensors before this call, or move them to DRAM.",
    "address_limit": "Free L1 tensors before this call, move some to DRAM, or use a smaller data type.",
    "trace_region": "Open the device with a larger trace_region_size.",
    "trace_overlap": "Open the device with a non-zero trace_region_size, so that traces have room of their own.",
    "shard": (
        "Freeing tensors cannot help. Make the shard shape and data type of the call's sharded tensors agree with "
        "its program config (per_core_M, per_core_N or the block sizes)."
    ),
    "kernel_config": (
        "Freeing tensors cannot help. Turn off the watcher, debug printing and the profiler, which enlarge kernels, "
        "or give the operation fewer inputs or fused steps."
    ),
    "arena": "Release persistent buffers that are no longer needed on those cores, or make this one smaller.",
}


@dataclass(frozen=True, kw_only=True)
class Request(Answer):
    """What a message says. Sizes are per bank; None is what it does not say.

    `bank_bytes` is the whole of the room that was asked for: a bank, the trace region, a shard or the kernel config
    buffer. `is_needed_a_bound` marks a need that was worked out from the total, without rounding to pages.
    """

    kind: Kind
    memory: str = "L1"
    total_bytes: int | None = None
    banks: int | None = None
    needed_bytes: int | None = None
    is_needed_a_bound: bool = False
    bank_bytes: int | None = None
    allocated_bytes: int | None = None
    free_bytes: int | None = None
    largest_block_bytes: int | None = None
    core_range: str | None = None
    core_type: str | None = None
    buffer_address: int | None = None
    region_end: int | None = None

    @property
    def cause(self) -> str:
        """The kind, or for an allocation: capacity, fragmentation, reserved or capacity_or_fragmentation."""
        if self.kind != "allocation":
            return self.kind
        if self.can_never_fit:
            return "capacity"
        if self.needed_bytes is None or self.free_bytes is None:
            return "capacity_or_fragmentation"
        is_nearly_full = self.memory == "DRAM" and (self._full_pct or 0) >= _NEARLY_FULL_PCT
        if self.needed_bytes > self.free_bytes or is_nearly_full:
            return "capacity"
        is_block_enough = self.needed_bytes <= (self.largest_block_bytes or 0)
        return "reserved" if is_block_enough and not self.is_needed_a_bound else "fragmentation"

    @property
    def bank(self) -> str:
        return units.bank(self.memory)

    @property
    def can_never_fit(self) -> bool:
        return self.kind == "allocation" and self._room is not None and (self.needed_bytes or 0) > self._room

    @property
    def _room(self) -> int | None:
        return _LARGEST_BANKS.get(self.memory) if self.bank_bytes is None else self.bank_bytes

    @property
    def _full_pct(self) -> float | None:
        if self.free_bytes is None or not self.bank_bytes:
            return None
        return 100 * (1 - self.free_bytes / self.bank_bytes)

    def explanation(self) -> str:
        if self.kind == "allocation" and self.needed_bytes is not None:
            return self._about_allocation(self.needed_bytes)
        figures = self._about_figures() or (
            "This message has no figures to say by how much; the full log usually has a line that does."
        )
        return f"{_MEANINGS[self.kind]} {figures}"

    def _about_figures(self) -> str | None:
        needed, room, address, end = self.needed_bytes, self.bank_bytes, self.buffer_address, self.region_end
        if self.kind == "trace_overlap":
            return "No room was reserved for traces." + (f" It lies at address {address:#x}." if address else "")
        if self.kind == "arena" and needed is not None:
            return (
                f"It could not place {_exact(needed)} on {f'cores {self.core_range}' if self.core_range else 'a core'}."
            )
        if address is not None and end is not None:
            if self.kind == "address_limit":
                return (
                    f"It would start at {address:#x}, which is {units.size(end - address)} below the limit of {end:#x}."
                )
            return (
                f"Here the two reach up to address {end:#x} and down to {address:#x}: "
                f"an overlap of {units.size(end - address)} per core."
            )
        if room is not None and end is not None:
            return f"They alone need {units.size(end - room)} more than a core's {units.size(room)} of L1."
        if room is None or needed is None:
            return None
        excess = units.size(needed - room)
        if self.kind == "trace_region":
            return f"They take {_exact(needed)}, and trace_region_size is {_exact(room)}."
        if self.kind == "scratch_room":
            return f"They take {_exact(needed)} per core, which is {excess} more than there was."
        if self.kind == "shard":
            return f"At {_exact(needed)}, it is {excess} larger than its shard of {_exact(room)}."
        cores = f" on {self.core_type} cores" if self.core_type else ""
        return f"The program is {excess} too large: it takes {needed:,} bytes, and there are {room:,}{cores}."

    def _about_allocation(self, needed: int) -> str:
        memory, free = self.memory, _exact(self.free_bytes)
        bound = "at least " if self.is_needed_a_bound else ""
        wanted = f"The operation asked for {bound}{_exact(needed)} of {memory} per {self.bank}"
        if self.can_never_fit:
            whole = f"a whole {self.bank} holds" if self.bank_bytes is not None else f"no chip's {self.bank} holds over"
            return f"The buffer can never fit. {wanted}, and {whole} {_exact(self._room)}."
        if self.free_bytes is None:
            return f"{wanted}. The message does not say how much was free, so {memory} was either full or fragmented."
        if needed > self.free_bytes:
            return f"{memory} is full. {wanted}, and only {free} were free."
        if self.cause == "reserved":
            return (
                f"{wanted}. A free block of {_exact(self.largest_block_bytes)} was large enough, but could not be "
                "used: the same addresses must also be free in other allocators, such as those of single cores."
            )
        pieces = "not in one block"
        if self.largest_block_bytes is not None:
            pieces = f"the largest free block was only {_exact(self.largest_block_bytes)}"
        state = "fragmented"
        if (self._full_pct or 0) >= _WORTH_SAYING_PCT:
            full = f"{self._full_pct:.1f} % full"
            state = full if self.cause == "capacity" else f"{full}, and fragmented"
        return f"{memory} is {state}. {wanted}. {free} were free, but {pieces}."

    def general_remedy(self) -> str:
        """What the message's numbers alone suggest."""
        if self.kind == "trace_region" and self.needed_bytes is not None:
            return f"Raise trace_region_size to at least {self.needed_bytes:,} when you open the device."
        if self.kind != "allocation":
            return _REMEDIES[self.kind]
        if self.memory == "L1_SMALL":
            return "Open the device with a larger l1_small_size."
        if self.memory == "TRACE":
            return _REMEDIES["trace_region"]
        smaller = "use a smaller data type, or split the work"
        if self.can_never_fit:
            return f"No amount of freeing would make it fit. {self._another_place()}, {smaller}."
        if self.cause == "reserved":
            return "Free buffers that were allocated per core or on a sub-device, or allocate this one before them."
        if self.cause == "fragmentation":
            return (
                "Free or move a tensor that splits the free room, "
                "or close the holes with ttnn.reallocate before this call."
            )
        amount = "tensors"
        if self.free_bytes is not None and (short := (self.needed_bytes or 0) - self.free_bytes) > 0:
            amount = f"at least {units.size(short)} per {self.bank}"
        move = "move tensors to DRAM" if self.memory == "L1" else "spread the model over more chips"
        return f"Free {amount} before this call, {move}, {smaller}."

    def _another_place(self) -> str:
        if self.memory != "L1":
            return "Spread it over more chips"
        if self.total_bytes and self._room:
            cores = math.ceil(self.total_bytes / self._room)
            if (self.banks or 0) < cores <= hardware.WORMHOLE.worker_cores:
                return f"Put this tensor in DRAM, shard it over at least {cores} cores"
        return "Put this tensor in DRAM"


def _exact(count: int | None) -> str:
    return f"{count:,} bytes ({units.size(count)})" if count and count >= 1024 else f"{count} bytes"
