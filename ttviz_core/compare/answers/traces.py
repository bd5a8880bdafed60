"""Two traces, op by op. The changes of the ops add up to the change in device time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ttviz_core.basics import module_paths, units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare.answers.passes import ComparedPasses

if TYPE_CHECKING:
    import pyarrow as pa

_MEANINGS = {
    "delta_us": "What the op adds to the change in device time.",
    "differences": "What differs, with what usually matters most first. For an added or removed op, its tensors.",
    "source": "The Python line that made the call.",
    "module": "The op's module in the later run, or for a removed op in the earlier one.",
}
MODULE_MEANINGS = {
    "module": "The innermost module of the ops. With [*], that module in every layer.",
    "layers": "How many layers, or other repeats, the [*] stands for.",
    "delta_us": "What the module adds to the change in device time.",
    "most_in": "The one layer that has most of the change, if there is one.",
}


@dataclass(frozen=True)
class TraceTotals(Answer):
    """A run in which no op has a time has no device time, and then the change is unknown too.

    An op that only one of the runs has timed is left out of both totals.
    """

    before_us: float | None
    after_us: float | None
    delta_us: float | None
    paired: int
    added: int
    removed: int
    changed: int
    before_host_us: float
    after_host_us: float


@dataclass(frozen=True)
class OpTypeChange(Answer):
    """`op_codes` are all the spellings of the type in the two runs."""

    op_code: str
    delta_us: float
    before_ops: int
    after_ops: int
    op_codes: list[str]


@dataclass(frozen=True, kw_only=True)
class ModuleChange(Answer):
    """One module, in all layers together. `MODULE_MEANINGS` describes the fields."""

    module: str
    layers: int | None
    delta_us: float
    before_us: float
    after_us: float
    before_ops: int
    after_ops: int
    most_in: str | None


@dataclass(frozen=True)
class OpChange(Answer):
    """One of the ops that differ. An added op has no `before_id`, and a removed one no `after_id`."""

    label: str
    change: str
    before_id: int | None
    after_id: int | None
    before_us: float | None
    after_us: float | None
    delta_us: float | None
    source: str | None


@dataclass(frozen=True)
class OpFact(Answer):
    """A property of an op in both runs. None where a trace does not state it."""

    name: str
    before: str | None
    after: str | None

    @property
    def differs(self) -> bool:
        return None not in (self.before, self.after) and self.before != self.after


@dataclass(frozen=True, kw_only=True)
class UnchangedGain(Answer):
    """Time gained in ops whose tensors and settings are the same in both runs. Most of it is in those of `op_code`."""

    gain_us: float
    op_code: str
    ops: int
    op_gain_us: float

    def __str__(self) -> str:
        ops = units.count(self.ops, f"{self.op_code} op")
        cause = "which experts the tokens were routed to" if "sparse" in self.op_code.lower() else "other input values"
        return (
            f"{units.duration(self.gain_us)} of the gain lies in ops whose shapes and settings did not change, "
            f"led by {ops} with {units.duration(self.op_gain_us)}. "
            "Unless you changed their kernels, or a setting that these traces do not record, "
            f"that may come from {cause} or from the machine: repeat both runs."
        )


@dataclass(frozen=True, kw_only=True)
class TraceDiff(Answer):
    """`op_types` and `changed_ops` have the largest change first. `scope` says which windows are compared.

    `is_beyond_noise` is whether a check against the earlier run alone would flag a total that moved this far,
    or the ops that were changed account for the move.
    `shortfall` completes "The later run …" with why a lower total would be no gain.
    `modules` is empty unless both runs name them alike. `location` says which has most of the change, if one has.
    """

    totals: TraceTotals
    op_types: list[OpTypeChange]
    changed_ops: "pa.Table"
    is_beyond_noise: bool
    unchanged_gain: UnchangedGain | None
    scope: str
    caveats: list[Doubt]
    passes: ComparedPasses
    shortfall: str | None
    modules: list[ModuleChange]
    location: str | None

    def changes(self, only: Sequence[str] = (), *, op_codes: Sequence[str] = (), module: str | None = None) -> Table:
        """The ops that differ in any way, or `only` in these ways. `module` is that of one of `modules`."""
        import pandas as pd
        import pyarrow as pa

        # Ids stay whole beside missing ones.
        frame = self.changed_ops.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        if only:
            frame = frame[frame["change"].isin(only)]
        if op_codes:
            frame = frame[frame["op_code"].isin(op_codes)]
        if module:
            names = frame["module"].fillna(module_paths.NO_MODULE).map(module_paths.folded)
            frame = frame[names == module_paths.folded(module)]
        return Table(frame.reset_index(drop=True), ("perf_ops",), _MEANINGS)

    def op(self, before_id: int | None, after_id: int | None) -> OpChange | None:
        """The change with these two ids, if there is one."""
        ids = list(zip(*(self.changed_ops[side].to_pylist() for side in ("before_id", "after_id")), strict=True))
        if (before_id, after_id) not in ids:
            return None
        (row,) = self.changed_ops.slice(ids.index((before_id, after_id)), 1).to_pylist()
        return OpChange(*(row[own.name] for own in fields(OpChange)))

    def verdict(self) -> str:
        is_unrelated = not self.shortfall and any(doubt.kind == "few_pairs" for doubt in self.caveats)
        warning = "These may be different models." if is_unrelated else ""
        unchanged = str(self.unchanged_gain) if self.unchanged_gain and not self.shortfall else ""
        return " ".join(filter(None, (warning, self._outcome(), unchanged, self.passes.sentence())))

    def _outcome(self) -> str:
        before, after, delta = self.totals.before_us, self.totals.after_us, self.totals.delta_us
        if not before and not after:
            return "Neither run has any device time, so their speed cannot be compared."
        if not before or not after:
            side = "later" if before else "earlier"
            return f"The {side} run does not have any device time, so their speed cannot be compared."
        if delta is None:
            return "No op has a time in both runs, so their speed cannot be compared."
        if not self.totals.changed:
            if self.passes.before.passes != self.passes.after.passes:
                return f"Device time is the same: {units.duration(after)} a pass, op for op."
            return f"Nothing changed: both runs take {units.duration(after)} of device time, op for op."
        ends = f"from {units.duration(before)} to {units.duration(after)}"
        if self.shortfall and (delta <= 0 or not self.is_beyond_noise):
            return f"The later run {self.shortfall}, so it cannot be called faster. The time that is known went {ends}."
        top = self.op_types[0]
        largest = f"The largest change is in {top.op_code}, {units.signed(units.duration, top.delta_us)}."
        if not self.is_beyond_noise:
            moved = f"{ends} ({units.signed(units.duration, delta)})"
            return f"Device time is about the same: it went {moved}. {largest}"
        verb = "rose" if delta > 0 else "fell"
        share = units.percent(100 * abs(delta) / before)
        where = f", {self.location}" if self.location else ""
        return f"Device time {verb} by {units.duration(abs(delta))} ({share}), {ends}{where}. {largest}"

    def doubts(self) -> list[Doubt]:
        return self.caveats

    def as_json(self) -> dict[str, Any]:
        return {
            "device_time_delta_us": self.totals.delta_us,
            "ops": self.changed_ops.to_pylist(),
            "totals": self.totals.as_json(),
            "op_types": to_json(self.op_types),
            "modules": to_json(self.modules),
            "location": self.location if self.is_beyond_noise else None,
            "unchanged_gain": to_json(self.unchanged_gain),
            "scope": self.scope,
            "passes": self.passes.as_json(),
        }
