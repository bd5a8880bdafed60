"""The chip waits although its ops are replayed from a trace."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import HIGH_GAP_US, STALL_US
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

# The next op of a replay can start this soon.
_SHORTEST_GAP_US = 1
# Short gaps are normal, and only matter when they add up to this share of a pass.
_MUCH_IDLE_SHARE = 0.25
_BEFORE_PASSES = """
    SELECT count(*) AS waits, median(gap_us) AS wait_us, min(id) AS id, arg_min(label, id) AS label
    FROM (FROM _pass_scores WHERE kind = 'device' QUALIFY position = min(position) OVER (PARTITION BY pass_number))
    WHERE pass_number > 1 AND gap_us IS NOT NULL"""
_IS_TRACED = "FROM _perf_rows WHERE trace_id IS NOT NULL LIMIT 1"


def find(study: Study) -> Iterator[Finding]:
    if study.has("ops") and study.split.device_us and study.database.query(_IS_TRACED).first():
        yield from _inside_a_pass(study)
        yield from _between_passes(study)


def _inside_a_pass(study: Study) -> Iterator[Finding]:
    split = study.split
    least_us = _SHORTEST_GAP_US if (split.waiting_us or 0) >= _MUCH_IDLE_SHARE * split.total_us else HIGH_GAP_US
    where = f"trace_id IS NOT NULL AND gap_us > {least_us} AND gap_us <= {STALL_US}"
    if not (claim := study.claim(where, f"wait_us - {_SHORTEST_GAP_US}", budget="wait_us")):
        return
    top = claim.top
    if top["time_us"] > HIGH_GAP_US:
        next_step = (
            f"If a replay begins at ID {top['id']}, call ttnn.execute_trace with blocking=False, and move reads and "
            "ttnn.synchronize_device out from between the replays. Inside a replay, a wait is the loading of the next "
            "op's kernels and arguments, or another chip: fuse the ops there. This is a guess."
        )
    else:
        next_step = (
            "The ops are no longer than the gaps, so only fewer ops can help. Fuse them, as with ttnn.linear's "
            "bias and activation arguments. This is a guess."
        )
    yield Finding(
        level="saving",
        kind="traced_gaps",
        title="The chip waits between ops, although they are replayed from a trace",
        evidence=(
            f"It sat idle for {units.duration(claim.time_us)} before {units.count(claim.ops, 'op')}, against "
            f"{units.duration(split.device_us)} of work. The longest wait is {units.duration(top['time_us'])}, "
            f"before {top['label']}."
        ),
        basis=f"Each of these gaps cut to {_SHORTEST_GAP_US} µs.",
        next_step=next_step,
        claim=claim,
        page="performance",
        page_query={"order": "Execution order", "row": top["id"]},
    )


def _between_passes(study: Study) -> Iterator[Finding]:
    """These waits lie outside the pass that is judged, so no saving is taken from it."""
    found = study.database.query(_BEFORE_PASSES).one()
    if not found["waits"] or found["wait_us"] < max(
        HIGH_GAP_US, _MUCH_IDLE_SHARE * (found["wait_us"] + study.split.total_us)
    ):
        return
    yield Finding(
        level="saving",
        kind="replay_gaps",
        title="The chip waits for the host between passes",
        evidence=(
            f"It typically sits idle for {units.duration(found['wait_us'])} before {found['label']}, the first op of "
            f"a pass that takes {units.duration(study.split.total_us)}."
        ),
        basis="No saving is claimed: the wait may be the profiler's own reading of the chip.",
        next_step=(
            "Call ttnn.execute_trace with blocking=False, and prepare the next input while the chip works. Sample on "
            "the chip, so that little is read back between passes. This is a guess."
        ),
        places=[{"what": found["label"], "ops": 1, "time_us": found["wait_us"], "id": found["id"]}],
        page="performance",
    )
