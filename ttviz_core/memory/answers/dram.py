"""What DRAM is spent on, and how much more a KV cache could hold."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.figure import Footing

ROLE_LABELS = {"weight": "Weights", "cache": "KV cache", "activation": "Activations", "unknown": "Unknown"}
ROLE_MEANINGS = {
    "weight": "The model's parameters and other constants: loaded once, and only read.",
    "cache": "The keys and values that attention keeps of earlier tokens. It grows with the context and the batch.",
    "activation": "The data that flows through the model, with its input and output.",
    "unknown": "Buffers whose use the report does not show.",
}


@dataclass(frozen=True, kw_only=True)
class CacheRoom(Answer):
    """The most that DRAM could hold: `context` at today's batch, or `batch` at today's context.

    `l1_batch` is where L1 would run out if its use grew in step with the batch.
    """

    tokens: int
    context: int
    batch: int
    l1_batch: int | None
    footing: Footing = "estimated"


@dataclass(frozen=True, kw_only=True)
class KvCache(Answer):
    """A paged cache shares its `tokens` among the users, so its `context` is an even share. `basis` is of `room`."""

    tensors: int
    is_paged: bool
    tokens: int
    batch: int
    context: int
    room: CacheRoom | None
    basis: str

    def sentence(self) -> str:
        held = f"The KV cache holds a context of {self.context:,} tokens for a batch of {self.batch:,}."
        if self.is_paged:
            held = (
                f"The paged KV cache holds {self.tokens:,} tokens: {self.context:,} each for a batch of {self.batch:,}."
            )
        if self.room is None:
            return held
        fits = (
            f"DRAM has room for a context of about {self.room.context:,} at this batch, "
            f"or a batch of about {self.room.batch:,} at this context."
        )
        if self.room.l1_batch is not None and self.room.l1_batch < self.room.batch:
            fits += f" L1 may run out first: if its use grows in step, at a batch of {self.room.l1_batch:,} or sooner."
        return f"{held} {fits}"


@dataclass(frozen=True, kw_only=True)
class DramRoles(Answer):
    """One bank of the fullest chip at the DRAM peak. `bytes_per_bank` has the keys of `ROLE_LABELS`."""

    rank: int
    operation_id: int
    bytes_per_bank: dict[str, int]
    banks: int | None
    free_bytes: int | None
    footing: Footing
    kv_cache: KvCache | None

    @property
    def unit(self) -> str:
        return "per chip" if self.banks else "per bank"

    def amount(self, bytes_per_bank: int) -> str:
        """A size in `unit`."""
        return units.size(bytes_per_bank * (self.banks or 1))

    def sentence(self) -> str:
        words = {"weight": "weights", "cache": "KV cache", "activation": "activations", "unknown": "unknown use"}
        parts = [f"{self.amount(size)} of {words[role]}" for role, size in self.bytes_per_bank.items() if size]
        listed = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
        bound = "at least " if self.footing == "lower bound" else ""
        total = sum(self.bytes_per_bank.values())
        held = f"{listed} {self.unit}"
        if self.bytes_per_bank["unknown"] == total:
            held = f"{self.amount(total)} {self.unit}, all of unknown use"
        # Peaks are given per bank everywhere else.
        banks = f" That is {units.size(total)} in each of its {self.banks:,} banks." if (self.banks or 1) > 1 else ""
        return f"At its peak, DRAM holds {bound}{held}.{banks}"
