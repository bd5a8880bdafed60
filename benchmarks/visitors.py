"""Twenty visitors at once, each on a run of their own that has not been converted yet."""

import shutil
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs, servers
from benchmarks.measure import Bench, Result
from benchmarks.socket_visitor import PageView, visiting

_MOST_MEGABYTES = 1000
_REPORTS = (
    *("wh_encoder", "wh_oom", "t3k_mlp", "wh_convnet", "wh_spellings"),
    *("bh_encoder", "n300_mlp", "wh_cb_clash", "wh_encoder_tidy", "two_ranks_merged"),
)
_TRACES = (
    *("wh_clip_encoder2", "wh_segformer_2024_10", "wh_segformer_2025_02", "bh20_oft_2025_12", "bh_p100_deeplabv3"),
    *("bh20_oft_2025_09", "bh_8xp150_deepseek_mla", "wh_n300_distilbert_2024_09", "wh_forge_mlp_2025_03"),
    "bh20_integral_image",
)
_TOURS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_REPORTS, ("overview", "buffers", "operations", "tensors")),
    **dict.fromkeys(_TRACES, ("overview", "performance", "stacked")),
}


@dataclass(frozen=True)
class _Round:
    views: list[PageView]
    megabytes: float

    @property
    def median(self) -> float:
        return statistics.median(view.seconds for view in self.views)

    @property
    def worst(self) -> float:
        return max(view.seconds for view in self.views)

    @property
    def answers(self) -> list[str]:
        return [view.answer for view in self.views]


def _round(bench: Bench, home: Path) -> _Round:
    """On a new server with an empty cache. No visitor pauses between pages."""
    shutil.rmtree(home / "cache", ignore_errors=True)
    with servers.ttviz(bench, home=home) as server, ThreadPoolExecutor(len(_TOURS)) as pool:

        def tour(run: str) -> list[PageView]:
            with visiting(server) as visitor:
                return [visitor.open(page, run=run) for page in _TOURS[run]]

        return _Round([view for views in pool.map(tour, _TOURS) for view in views], server.peak_megabytes())


def run(bench: Bench) -> Iterator[Result]:
    paths = {name: bench.samples / "memory" / name for name in _REPORTS}
    paths |= {name: bench.samples / "perf" / "traces" / f"{name}.csv" for name in _TRACES}
    home = inputs.library(bench, "visitors", paths)
    rounds = [_round(bench, home) for _ in range(bench.rounds)]
    problems = [error for own in rounds for view in own.views for error in view.errors]
    if not all(rounds[0].answers):
        problems.append("a page gave no answer")
    if any(own.answers != rounds[0].answers for own in rounds):
        problems.append("answers differ between runs")
    median, worst = statistics.median(own.median for own in rounds), statistics.median(own.worst for own in rounds)
    megabytes = max(own.megabytes for own in rounds)
    yield Result(
        f"{len(paths)} visitors at once",
        f"median {median:.1f} s, worst {worst:.1f} s",
        f"{megabytes:,.0f} MB",
        "; ".join(dict.fromkeys(problems)) or "no error, and the same answers in every run",
        "no error, under 1 GB",
        not problems and megabytes < _MOST_MEGABYTES,
    )
