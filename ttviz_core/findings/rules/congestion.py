"""Links of the on-chip network that are asked for more than they can carry."""

from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.noc import npe
from ttviz_core.noc.answers import ESTIMATES, TimelineSummary

# Briefer overloads happen at the start of most ops.
_OFTEN_PCT = 10
# Timelines that come with a trace can take minutes to convert, which must not hold up its findings.
_QUICK_BYTES = 32 << 20
_NEXT_STEP = "Spread the traffic: use both NoCs, read from more DRAM banks, or multicast data that many cores need."


def find(study: Study) -> Iterator[Finding]:
    detail = "printf('%.0f %% lost to congestion', congestion_pct)"
    if claim := study.claim("congestion_pct > 0", "device_time_us * congestion_pct / 100", detail=detail):
        yield Finding(
            level="saving",
            kind="congestion",
            title="Ops are slowed by congestion on the chip's network",
            evidence=f"{study.cost(claim)}. The worst is {claim.top['label']}, with {claim.top['detail']}.",
            basis="The share of each op's time that tt-npe's model puts down to congestion.",
            next_step=_NEXT_STEP,
            claim=claim,
            stands_alone=True,
            page="npe" if study.has("timeline") else "performance",
        )
    elif (worst := _worst_timeline(study)) and worst.congested_pct:
        is_often = worst.congested_pct >= _OFTEN_PCT
        yield Finding(
            level="risk" if is_often else "note",
            kind="congestion",
            title=f"Links of the chip's network are {'often' if is_often else 'briefly'} congested",
            evidence=f"{worst.name}: {worst.verdict()} {ESTIMATES}",
            next_step=f"The NPE page shows who loads that link. {_NEXT_STEP}",
            page="npe",
        )


def _worst_timeline(study: Study) -> TimelineSummary | None:
    source = study.database.tables.source_by_role.get("timeline")
    if source is None:
        return None
    if study.has("ops") and sum(path.stat().st_size for path in source.paths("timeline")) > _QUICK_BYTES:
        return None
    return npe.worst(study.database, by="congested_pct")
