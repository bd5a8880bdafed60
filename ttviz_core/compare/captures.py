"""What a memory report can show, and so whether a change in a peak from one report to another means anything."""

from dataclasses import dataclass

from ttviz_core.basics import hardware, units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.engine.database import Database

# A report that shows fewer circular buffers than another would seem to need less L1.
LEAST_RELATIVE_COVERAGE = 0.5
# Short of that, a rise still counts. A fall does only while coverage stays about as high.
_RELATIVE_COVERAGE_FOR_A_FALL = 0.85
# A model may lose its last few calls without having stopped early.
_LEAST_SHARE_OF_CALLS = 0.9

_FACTS = """
    SELECT has_failed, l1_coverage_pct, arch,
        (SELECT min(l1_num_banks) FROM _devices) AS cores,
        coalesce((SELECT list(name ORDER BY operation_id) FROM _calls WHERE rank = (SELECT min(rank) FROM _calls)), [])
            AS calls
    FROM _tracked_state"""


@dataclass(frozen=True)
class Capture:
    """`calls` has the names of the first host's operations, in order."""

    has_failed: bool
    l1_coverage_pct: float
    arch: str | None
    cores: int | None
    calls: list[str]

    @staticmethod
    def of(database: Database) -> "Capture":
        return Capture(**database.query(_FACTS).one())

    @property
    def lacks_most_scratch(self) -> bool:
        return self.l1_coverage_pct < 50

    @property
    def chip(self) -> str:
        label = hardware.chip_label(self.arch) or "a chip"
        return f"{label} with {self.cores} cores" if self.cores else label


def is_other_family(before: Capture, after: Capture) -> bool:
    return None not in (before.arch, after.arch) and before.arch != after.arch


def other_chip(before: Capture, after: Capture) -> Doubt | None:
    has_other_cores = None not in (before.cores, after.cores) and before.cores != after.cores
    if not is_other_family(before, after) and not has_other_cores:
        return None
    fact = (
        f"The runs used different chips: {before.chip}, then {after.chip}. "
        "The same tensor takes a different share of each bank on them."
    )
    return chips_differ(fact)


def chips_differ(fact: str) -> Doubt:
    return Doubt("other_chip", "The chips differ", fact, "Record both runs on one kind of chip.")


def unlike_scratch(before: Capture, after: Capture) -> Doubt | None:
    coverages = (before.l1_coverage_pct, after.l1_coverage_pct)
    if min(coverages) >= LEAST_RELATIVE_COVERAGE * max(coverages):
        return None
    fact = f"The L1 peaks cannot be compared, as the runs were captured differently. {_coverages(before, after)}"
    remedy = "Record both with `ttviz record`, from the model's first pass and with the same version of TT-NN."
    return Doubt("unlike_captures", "The L1 peaks count different things", fact, remedy)


def missing_scratch(before: Capture, after: Capture) -> Doubt | None:
    """What to say when circular buffers are missing from either report."""
    if min(before.l1_coverage_pct, after.l1_coverage_pct) >= 100:
        return None
    lacks_most = before.lacks_most_scratch or after.lacks_most_scratch
    kind, share = ("most_scratch_missing", "Most") if lacks_most else ("incomplete_peak", "Some")
    fact = (
        f"{share} circular buffers were not recorded, so the L1 peaks are lower bounds, and can hide a change "
        f"such as larger blocks. {_coverages(before, after)}"
    )
    remedy = "Record both runs with `ttviz record`, one test at a time: its dry (NO_DISPATCH) capture shows most."
    return Doubt(kind, "The true L1 peak may be higher", fact, remedy)


def stops_early(before: Capture, after: Capture) -> Doubt | None:
    """An error outside TT-NN ends a run and leaves no trace in its report."""
    count = len(after.calls)
    if count >= _LEAST_SHARE_OF_CALLS * len(before.calls) or before.calls[:count] != after.calls:
        return None
    fact = (
        f"The later run has only the first {count:,} of the earlier one's {len(before.calls):,} operations, "
        "so it may have stopped before its peak."
    )
    return Doubt("stops_early", "The run may have stopped early", fact, "Record both runs to the same end.")


def hides_more(before: Capture, after: Capture, memory: str, are_bounds: tuple[bool, bool]) -> bool:
    """Whether the later peak could be lower just because its report shows less. `are_bounds` is of the two peaks."""
    if are_bounds == (False, True):
        return True
    return memory == "L1" and after.l1_coverage_pct < _RELATIVE_COVERAGE_FOR_A_FALL * before.l1_coverage_pct


def _coverages(before: Capture, after: Capture) -> str:
    old, new = units.percent(before.l1_coverage_pct), units.percent(after.l1_coverage_pct)
    if old == new:
        return f"Each report has circular buffers for {old} of its operations."
    return f"The earlier report has circular buffers for {old} of its operations, and the later for {new}."
