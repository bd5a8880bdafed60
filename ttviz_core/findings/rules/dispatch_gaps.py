"""The chip waits for the host to send the next op."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import STALL_US, TRACED_GAP_US
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study


def find(study: Study) -> Iterator[Finding]:
    # The other gaps of a cold run are first-use work too, and say nothing about later passes.
    if not study.has("ops") or study.split.is_cold or not study.split.traceable_us:
        return
    if claim := study.claim(f"traceable_us > 0 AND gap_us <= {STALL_US}", "traceable_us", budget="wait_us"):
        basis = (
            f"Each of these gaps cut to {TRACED_GAP_US} µs, about what is left when ops are replayed from a trace. "
            "Time that your own code spends between calls is not removed by that."
        )
        if study.split.compile_us:
            basis += " Part of this run is cold, so a second pass would shrink some of them too."
        first = "Move the host ops onto the chip, since a trace cannot hold them. Then capture"
        yield Finding(
            level="saving",
            kind="dispatch_gaps",
            title="The chip waits for the host between ops",
            evidence=(
                f"It sat idle for {units.duration(claim.time_us)} before {units.count(claim.ops, 'op')}, "
                f"against {units.duration(study.split.device_us)} of work."
            ),
            basis=basis,
            next_step=(
                f"{first if study.split.host_ops else 'Capture'} one pass between ttnn.begin_trace_capture and "
                "ttnn.end_trace_capture, and replay it with ttnn.execute_trace(device, trace_id, blocking=False). "
                "Open the device with a trace_region_size for it. The gaps are measured, and a replay removes the "
                "host's part of them."
            ),
            claim=claim,
            page="performance",
        )
