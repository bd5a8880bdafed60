"""What a run can be asked about its NoC timelines.

A question about one timeline converts only that one, since a report's timelines together can take minutes.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ttviz_core.basics import lazy
from ttviz_core.basics.answer import Table
from ttviz_core.engine.database import Database
from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    import pandas as pd

    from ttviz_core.noc import answers, npe, npe_scene
    from ttviz_core.noc.answers import (
        ByteShare,
        Congestion,
        HotLink,
        Playback,
        RankedTimeline,
        Spot,
        TimelineSummary,
        TrafficBalance,
        TrafficChoices,
        TrafficFilter,
        TransferSizes,
    )
    from ttviz_core.noc.traffic import Traffic
else:
    answers, npe, npe_scene = lazy.modules("ttviz_core.noc", "answers npe npe_scene")

_OPEN_TIMELINES = 4


class NocQuestions(Questions):
    def npe(self) -> pd.DataFrame:
        """Each NoC timeline's worst link, congestion and totals."""
        return npe.summaries(self._database).df()

    def timeline_names(self, *, row_id: int | None = None) -> list[str]:
        """The timelines in op order, or the one of a row of the trace if it has any. None of them is converted."""
        return npe.names(self._database, row_id)

    def ranked_timelines(self) -> list[RankedTimeline]:
        """All timelines, the most congested first."""
        return npe.ranked_timelines(self._database)

    def congestion(self, timeline: str | None = None, *, links: int = 10) -> Congestion:
        """The hottest links of a timeline and who loads them. By default, of the most congested one."""
        return npe.congestion(self._database, timeline, links)

    def timeline_summary(self, timeline: str | None = None) -> TimelineSummary:
        """The worst link and the totals of a timeline, by default the first."""
        summary = npe.summary(self._traffic(answers.TrafficFilter(timeline=timeline)))
        # A timeline that is read alone knows neither its place in the report nor the manifest.
        file = npe.file_of(self._database, timeline)
        return replace(summary, timeline_id=file["timeline_id"], call_count=file["call_count"], notes=file["notes"])

    def traffic_choices(self, timeline: str | None = None) -> TrafficChoices:
        """What a timeline's traffic can be filtered by."""
        traffic = self._traffic(answers.TrafficFilter(timeline=timeline))
        return npe.filter_choices(traffic, [chip["chip"] for chip in npe_scene.chips(traffic)])

    def traffic_playback(
        self, chosen: TrafficFilter, step: int, spot: Spot | None = None, *, over: Literal["peak", "mean"] | None = None
    ) -> Playback:
        """Link loads around a timestep or, with `over`, across the filter's timesteps; and routes through a spot."""
        return npe_scene.playback(self._traffic(chosen), step, spot, over)

    def hot_links(self, chosen: TrafficFilter, *, limit: int = 200) -> list[HotLink]:
        """Links and ports, the worst first by the demand that they could not meet."""
        return npe.hot_links(self._traffic(chosen), limit)

    def traffic_blame(self, chosen: TrafficFilter, spot: Spot) -> dict[str, list[ByteShare]]:
        """Whose bytes cross a link or cell: by `sender`, by `receiver` and by `zone`, the largest share first."""
        return npe.blame(self._traffic(chosen), spot)

    def traffic_balance(self, chosen: TrafficFilter) -> TrafficBalance:
        """How the traffic is spread over NoCs, DRAM controllers and chips."""
        return npe.balance(self._traffic(chosen))

    def dram_traffic(self, chosen: TrafficFilter) -> Table:
        """Bytes per DRAM controller, over all chips, in 60 stretches of time."""
        return npe.dram_over_time(self._traffic(chosen)).table()

    def transfers(self, chosen: TrafficFilter, spot: Spot | None = None) -> Table:
        """The NoC transfers that pass the filter, or those of them through a link or cell, in order of time."""
        return npe.transfer_table(self._traffic(chosen).transfers(spot)).table()

    def transfer_sizes(self, chosen: TrafficFilter) -> TransferSizes:
        """How many NoC transfers there are of each size."""
        return npe.sizes(self._traffic(chosen))

    def _traffic(self, chosen: TrafficFilter) -> Traffic:
        from ttviz_core.noc.traffic import Traffic

        file = npe.file_of(self._database, chosen.timeline)
        return Traffic(self._timeline_database(file["timeline_id"]), chosen=chosen)

    @functools.cached_property
    def _timeline_database(self) -> Callable[[int], Database]:
        """Keeps the last few open, because a page asks many questions of one timeline."""
        return functools.lru_cache(_OPEN_TIMELINES)(functools.partial(npe.alone, self._database))
