"""The passes of a trace over its model."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.figure import Figure

# The name of `Window(one_pass=True)` on a page and in its address.
ONE_PASS = "One pass"


@dataclass(frozen=True)
class Pass(Answer):
    """The view `perf_passes` describes the fields."""

    pass_number: int
    first_position: int
    last_position: int
    found_by: str | None
    is_judged: bool
    ops: int
    untimed_ops: int
    device_time_us: float | None


@dataclass(frozen=True)
class SetApart(Answer):
    """Ops that are in no pass. `part` completes "Set apart: 3 ops …"."""

    part: str
    ops: int
    host_ops: int
    device_time_us: float | None
    host_time_us: float | None

    def __str__(self) -> str:
        noun = "host op" if self.host_ops == self.ops else "op"
        times = [
            f"{units.duration(time)} on the {place}"
            for place, time in (("chip", self.device_time_us), ("host", self.host_time_us))
            if time
        ]
        return f"{units.count(self.ops, noun)} {self.part} ({' and '.join(times) or 'not timed'})"


@dataclass(frozen=True)
class Passes(Answer):
    """`label` names the judged pass. `may_be_layers` when only their repetition says that the parts are passes."""

    passes: list[Pass]
    label: str
    set_apart: list[SetApart]
    may_be_layers: bool

    @property
    def judged(self) -> Pass:
        return next(own for own in self.passes if own.is_judged)

    @property
    def times_us(self) -> list[float]:
        """Of the passes that are as fully timed as the judged one."""
        alike = (own for own in self.passes if own.untimed_ops == self.judged.untimed_ops)
        return [own.device_time_us for own in alike if own.device_time_us]

    def count(self) -> Figure:
        return Figure(
            name="passes",
            label="Passes",
            value=len(self.passes),
            unit="count",
            footing="inferred" if self.judged.found_by in (None, "repetition") else "measured",
            meaning="How often the trace runs the model. All other figures are for one warm pass.",
        )

    def device_time(self) -> Figure:
        judged = self.judged
        return Figure(
            name="device_time_per_pass_us",
            label="Device time per pass" if len(self.passes) > 1 else "Device time",
            value=judged.device_time_us or None,
            unit="us",
            footing="lower bound" if judged.untimed_ops else "measured",
            covered_pct=100 * (1 - judged.untimed_ops / judged.ops) if judged.ops else None,
            meaning="Time that the chip spent working on one pass over the model.",
        )

    def scope(self) -> str:
        """Which pass the figures are for, how far the others differ, and what is in none of them."""
        sentences = [f"Times are for {self.label}."]
        if len(self.passes) > 1:
            sentences = [f"Times are for {self.label}, found by {self.judged.found_by}."]
        if len(self.times_us) > 1:
            least, most = units.duration(min(self.times_us)), units.duration(max(self.times_us))
            sentences.append(f"Each takes {least}." if least == most else f"They take from {least} to {most}.")
        if self.may_be_layers:
            whole = units.duration(sum(own.device_time_us or 0 for own in self.passes))
            sentences.append(f"If these are the layers of one pass, that takes {whole}.")
        if self.set_apart:
            sentences.append(f"Set apart: {'; '.join(map(str, self.set_apart))}.")
        return " ".join(sentences)
