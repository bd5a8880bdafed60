"""Waits that are far too long for dispatch, before programs that were already compiled."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import STALL_US
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study


def find(study: Study) -> Iterator[Finding]:
    # In a cold pass, an op that looks like an earlier one may still have needed a program of its own.
    if not study.has("ops") or study.split.compile_us:
        return
    if claim := study.claim(f"gap_us > {STALL_US}", "wait_us", budget="wait_us"):
        # A stall in one recorded layer may not come again in the others, so only the recorded waits are a fact.
        recorded_us = sum(row["time_us"] / row["weight"] for row in claim.rows)
        is_multiplied = claim.ops != len(claim.rows)
        yield Finding(
            level="saving",
            kind="stalls",
            title="The chip stalls in a warm pass",
            evidence=(
                f"It waited {units.duration(recorded_us)} before {units.count(len(claim.rows), 'op')}, longest before "
                f"{claim.top['label']}. No program was compiled then, and the trace does not show what the host did."
            ),
            basis="All of those waits, if every layer has them." if is_multiplied else "All of those waits.",
            next_step=(
                "Look at the host code just before that op: reading a tensor back, loading data, logging, "
                "or ttnn.ReadDeviceProfiler. Move it out of the pass."
            ),
            claim=claim,
            page="performance",
            page_query={"row": claim.top["id"]},
        )
