"""The one pass that stands for a trace in `diff`, `check` and the history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

from ttviz_core.basics import noise
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare import lost_rows
from ttviz_core.compare.answers.passes import PassCount
from ttviz_core.compare.pairing import Op, match
from ttviz_core.engine.database import Database

# With fewer times than this, the median cannot leave out a warm-up.
_LEAST_FOR_MEDIAN = 3
# A pass is taken for several of another run's if it is this much longer, and this share of its ops is of their kinds.
_LEAST_LENGTH_RATIO = 1.4
_LEAST_FAMILIAR_SHARE = 0.7


@dataclass(frozen=True)
class Trace:
    """The device ops of each pass. `judged` indexes `passes`, and `window` also has the ops around them.

    `joined` and `is_narrowed` say how the passes were made like those of another trace.
    `unfinished` is set if that showed this one to stop within a pass.
    """

    passes: list[list[Op]]
    window: list[Op]
    judged: int = 0
    found_by: str | None = None
    may_be_layers: bool = False
    is_cut_off: bool = False
    chip: str | None = None
    joined: int = 1
    is_narrowed: bool = False
    unfinished: Doubt | None = None

    @property
    def cut(self) -> Doubt | None:
        """Why the trace is known to lack its end."""
        return lost_rows.CUT_OFF if self.is_cut_off else self.unfinished

    @cached_property
    def ops(self) -> list[Op]:
        """The judged pass, each op with its median time over the passes and the noise of that."""
        own = self.passes[self.judged]
        if len(self.passes) == 1:
            return own
        return [_typical(op, times) for op, times in zip(own, zip(*self._times, strict=True), strict=True)]

    @cached_property
    def spread(self) -> float:
        """The noise of the total, going by the passes."""
        totals = [
            sum(time or op.device_time_us or 0 for op, time in zip(self.ops, times, strict=True))
            for times in self._times
        ]
        return noise.between_passes(totals, noise.TOTAL)

    @cached_property
    def _times(self) -> list[list[float | None]]:
        """For each pass, its time for each op of the judged one."""
        return [_times_in(other, self.passes[self.judged]) for other in self.passes]

    def count(self) -> PassCount:
        return PassCount(len(self.passes), self.may_be_layers, self.joined)

    def every_pass(self) -> list[Op]:
        return [op for own in self.passes for op in own]

    def like(self, other: "Trace") -> "Trace":
        """With its passes joined, if a pass of `other` is several of them.

        Repetition can find the layers in one run and the whole model in another, whose times must not be compared.
        """
        ours, theirs = self.passes[self.judged], other.passes[other.judged]
        if len(self.passes) == 1 < len(other.passes):
            return self._last_whole_pass(other) or self._without_set_up(other)
        is_stated = self.found_by != "repetition" and other.found_by is not None
        if len(self.passes) in (1, len(other.passes)) or is_stated or len(theirs) < _LEAST_LENGTH_RATIO * len(ours):
            return self
        kinds = {op.outline for op in ours}
        size = max(2, round(sum(op.outline in kinds for op in theirs) / max(len(ours), 1)))
        if size >= len(self.passes):
            kinds = {op.outline for op in self.window}
        if sum(op.outline in kinds for op in theirs) < _LEAST_FAMILIAR_SHARE * len(theirs):
            return self
        if size >= len(self.passes):
            whole = self.every_pass() if other.is_narrowed else self.window
            return replace(self, passes=[whole], judged=0, may_be_layers=False, joined=len(self.passes))
        starts = range(0, len(self.passes) - size + 1, size)
        passes = [[op for own in self.passes[start : start + size] for op in own] for start in starts]
        return replace(self, passes=passes, judged=len(passes) - 1, may_be_layers=False, joined=size)

    def _last_whole_pass(self, other: "Trace") -> "Trace | None":
        """A pass and a part of the next are too little to show repetition, but are seen to be how `other` begins."""
        (ops,) = self.passes
        if other.may_be_layers or [op.outline for op in ops] != [op.outline for op in other.window[: len(ops)]]:
            return None
        places = {op.id: place for place, op in enumerate(other.window)}
        spans = [(places[own[0].id], places[own[-1].id] + 1) for own in other.passes]
        whole = [(start, stop) for start, stop in spans if stop <= len(ops)]
        if not 0 < len(whole) < len(spans) or len(ops) - spans[len(whole)][0] < lost_rows.LEAST_LOST_END:
            return None
        start, stop = whole[-1]
        return replace(self, passes=[ops[start:stop]], is_narrowed=True, unfinished=lost_rows.MID_PASS)

    def _without_set_up(self, other: "Trace") -> "Trace":
        """A trace of one pass cannot show where that begins and ends, but a trace of several can."""
        (ops,), outlines = self.passes, [op.outline for op in other.window]
        head = outlines[: other.window.index(other.passes[0][0])]
        tail = outlines[other.window.index(other.passes[-1][-1]) + 1 :]
        ours = [op.outline for op in ops]
        start = len(head) if ours[: len(head)] == head else 0
        stop = len(ops) - len(tail) if ours[len(ops) - len(tail) :] == tail else len(ops)
        length = len(other.passes[other.judged])
        if other.may_be_layers or stop <= start or abs(stop - start - length) >= abs(len(ops) - length):
            return self
        return replace(self, passes=[ops[start:stop]], is_narrowed=True)


def read(database: Database) -> Trace:
    return from_rows(database.query("FROM _tracked_ops").rows())


def from_rows(rows: Iterable[Row]) -> Trace:
    """`rows` are those of `_tracked_ops`, in order."""
    passes: dict[int, list[Op]] = {}
    window, judged = [], None
    for row in rows:
        window.append(Op.of(row))
        if row["pass_number"] is not None:
            passes.setdefault(row["pass_number"], []).append(window[-1])
        if row["is_judged"]:
            judged = row
    if judged is None:
        return Trace([[]], [])
    return Trace(
        passes=list(passes.values()),
        window=window,
        judged=list(passes).index(judged["pass_number"]),
        found_by=judged["found_by"],
        may_be_layers=bool(judged["may_be_layers"]),
        is_cut_off=judged["is_cut_off"],
        chip=judged["chip"],
    )


def alike(traces: Sequence[Trace]) -> list[Trace]:
    """The traces, with passes of the same extent."""
    most_passes = max(traces, key=lambda trace: len(trace.passes))
    narrowed = [trace.like(most_passes) if len(trace.passes) == 1 else trace for trace in traces]
    longest = max(narrowed, key=lambda trace: len(trace.passes[trace.judged]))
    return [trace if len(trace.passes) == 1 else trace.like(longest) for trace in narrowed]


def _times_in(other: list[Op], judged: list[Op]) -> list[float | None]:
    if len(other) == len(judged) and all(a.op_code == b.op_code for a, b in zip(other, judged, strict=True)):
        return [op.device_time_us for op in other]
    times = {
        own.after: other[own.before].device_time_us
        for own in match(other, judged)
        if own.before is not None and own.is_same_work
    }
    return [times.get(index) for index in range(len(judged))]


def _typical(op: Op, times: Sequence[float | None]) -> Op:
    known = [time for time in times if time]
    if not known:
        return op
    time = median(known) if len(known) >= _LEAST_FOR_MEDIAN else op.device_time_us or known[-1]
    spread = noise.between_passes(known, noise.of_ops(op.category, 1))
    return op._replace(device_time_us=time, has_timing=True, spread=spread)
