"""How well a trace's ops use the program cache."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class CacheUse(Answer):
    """The device ops of one op code. `hits` and `misses` are as the trace flags them, and None if it does not.

    `compile_us` is the waiting before them that is inferred to be compilation.
    """

    op_code: str
    ops: int
    programs: int | None
    hits: int | None
    misses: int | None
    compile_us: float | None


@dataclass(frozen=True)
class ProgramCache(Answer):
    """`op_codes` has those that wait longest for compilation first."""

    op_codes: list[CacheUse]

    def verdict(self) -> str:
        ops = units.count(sum(own.ops for own in self.op_codes), "op")
        programs = sum(own.programs or 0 for own in self.op_codes)
        sentences = [f"The trace runs {units.count(programs, 'program')} in {ops}." if programs else f"It has {ops}."]
        if all(own.hits is None for own in self.op_codes):
            sentences.append("It does not flag cache hits.")
        else:
            misses = sum(own.misses or 0 for own in self.op_codes)
            sentences.append(
                f"Flagged as cache misses: {misses:,}. The profiler may copy a program's first flag to its repeats."
            )
        if compile_us := sum(own.compile_us or 0 for own in self.op_codes):
            sentences.append(f"{units.duration(compile_us)} of waiting is inferred to be compilation.")
        return " ".join(sentences)
