"""The chip waits for the host to send the next op."""

from collections.abc import Iterator

from ttviz_core import units
from ttviz_core.findings.model import Finding, Subject
from ttviz_core.queries.perf_report import HIGH_GAP_US, TRACED_GAP_US


def find(subject: Subject) -> Iterator[Finding]:
    # The other gaps of a cold run are first-use work too, and say nothing about later passes.
    if not subject.has("ops") or subject.split.is_cold:
        return
    where = f"gap_us > {HIGH_GAP_US} AND NOT is_compile_gap AND trace_id IS NULL"
    if claim := subject.claim(where, f"wait_us - {TRACED_GAP_US}", budget="wait_us"):
        first = "Move the host ops onto the chip, since a trace cannot hold them. Then capture"
        yield Finding(
            level="saving",
            kind="dispatch_gaps",
            title="The chip waits for the host between ops",
            evidence=(
                f"It sat idle for {units.duration(claim.time_us)} before {units.count(claim.ops, 'op')}, "
                f"against {units.duration(subject.split.device_us)} of work."
            ),
            basis=(
                f"Each of these gaps cut to {TRACED_GAP_US} µs, about what is left when ops are replayed from a trace. "
                "Time that your own code spends between calls is not removed by that."
                + " Part of this run is cold, so a second pass would shrink some of them too."
                * bool(subject.split.compile_us)
            ),
            next_step=(
                f"{first if subject.split.host_ops else 'Capture'} one pass between ttnn.begin_trace_capture and "
                "ttnn.end_trace_capture, and replay it with ttnn.execute_trace."
            ),
            claim=claim,
            page="performance",
        )
