"""Gaps that are kernel compilation, which a warmed-up model does not pay for."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

_NOTICEABLE_SHARE = 0.1
_WARM_UP = "Run the model once to warm up, call tracy.signpost('start'), and run it again in the same process."
_KEEP_PROGRAMS = (
    "Later passes wait like the first, so their programs seem to be built again. Keep the program cache on "
    "(device.enable_program_cache()), and do not clear it or reopen the device between passes."
)


def find(study: Study) -> Iterator[Finding]:
    if not study.has("ops") or (study.split.compile_us or 0) <= _NOTICEABLE_SHARE * study.split.total_us:
        return
    split = study.split
    waits = study.window.ops().then("FROM this WHERE is_compile_gap")
    places = waits.then(
        """SELECT label AS what, count(*) AS ops, _steady_sum(gap_us) AS time_us,
            first(id ORDER BY gap_us DESC, id) AS id
        FROM this GROUP BY label ORDER BY time_us DESC, id"""
    ).rows()
    yield Finding(
        level="doubt",
        kind="cold_run",
        title="This is a cold run" if split.is_cold else "Part of this run is cold",
        evidence=(
            f"The chip waited {units.duration(split.gaps_us)} between ops, and "
            f"{units.duration(split.compile_us)} of that came just before the first use of "
            f"{units.count(sum(row['ops'] for row in places), 'program')}, which is when a program is compiled. "
            "Device times are not affected."
        ),
        basis="No saving is claimed: a model compiles once, not on every pass.",
        next_step=_KEEP_PROGRAMS if study.passes.judged.pass_number > 1 else _WARM_UP,
        places=places,
        page="performance",
    )
