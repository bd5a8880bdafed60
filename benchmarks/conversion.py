"""Converting the largest inputs that users bring, at full size and at a tenth of it.

`python -m benchmarks.conversion INPUT QUERY OUTPUT` is the measured process.
"""

import functools
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.measure import Bench, Result

_MAX_MEGABYTES = 2048
_MAX_GROWTH = 12
_NOT_REPEATED = (
    *("captured_graph", "nodes", "edges", "operation_arguments", "buffer_chunks"),
    *("tensor_lifetime", "tensor_consumers", "tensor_producers"),
)
_database = functools.partial(inputs.repeated_database, once=_NOT_REPEATED)


def _device_log(samples: Path, rows: int, target: Path) -> None:
    """One core's markers, over a grid of 64 cores and one launch after another."""
    preamble, header, *lines = (samples / "perf/device_logs/wh_eltwise_counters.csv").read_text().splitlines()
    markers = [(cells, int(cells[5])) for cells in (line.split(",") for line in lines)]
    stride = 2 * (max(cycle for _, cycle in markers) - min(cycle for _, cycle in markers))
    repeated = (
        f"0,{1 + core % 8},{1 + core // 8},{cells[3]},{cells[4]},{cycle + launch * stride},{cells[6]},{launch * 1024},"
        f"{','.join(cells[8:])}\n"
        for launch in itertools.count(1)
        for core in range(64)
        for cells, cycle in markers
    )
    with target.open("w") as file:
        file.write(f"{preamble}\n{header}\n")
        file.writelines(itertools.islice(repeated, rows))


def _timeline(samples: Path, size: int, target: Path) -> None:
    """Transfers and timesteps repeat in their own proportion, with ids and cycles moving on."""
    import orjson
    import zstandard

    with zstandard.open(samples / "npe" / "large" / "dram_to_8x8_x60.npeviz.zst") as stream:
        text = stream.read()
    content = orjson.loads(text)
    transfers, steps = content.pop("noc_transfers"), content.pop("timestep_data")
    cycles = max(step["end_cycle"] for step in steps)

    def moved(entry: dict[str, Any], copy: int) -> dict[str, Any]:
        changes = {key: entry[key] + copy * cycles for key in ("start_cycle", "end_cycle")}
        if "id" in entry:
            changes |= {"id": entry["id"] + copy * len(transfers), "route": [moved(p, copy) for p in entry["route"]]}
        if "active_transfers" in entry:
            changes["active_transfers"] = [number + copy * len(transfers) for number in entry["active_transfers"]]
        return entry | changes

    with target.open("wb") as file:
        file.write(orjson.dumps(content)[:-1])
        for key, entries in ((b"noc_transfers", transfers), (b"timestep_data", steps)):
            file.write(b',"%b":[' % key)
            for number in range(len(entries) * size // len(text)):
                copy, place = divmod(number, len(entries))
                file.write((b"," if number else b"") + orjson.dumps(moved(entries[place], copy)))
            file.write(b"]")
        file.write(b"}")


@dataclass(frozen=True)
class Case:
    """`query` converts what the input's first page needs."""

    work: str
    file: str
    build: Callable[[Path, int, Path], None]
    size: int
    query: str

    def built(self, bench: Bench, size: int) -> Path:
        path = bench.work / "conversion" / f"{size}-{self.file}"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            self.build(bench.samples, size, draft := path.with_suffix(".part"))
            draft.rename(path)
        return path


CASES = (
    Case("100 million buffer rows", "db.sqlite", _database, 300, "SELECT count(*) FROM allocations"),
    Case("10-million-row device log", "log.csv", _device_log, 10_000_000, "SELECT count(*) FROM device_programs"),
    Case("900 MB timeline", "timeline.json", _timeline, 900_000_000, "SELECT count(*) FROM npe_chip_hops"),
)


def measure(bench: Bench, case: Case, size: int) -> dict[str, float]:
    output = bench.work / "conversion" / "figures.json"
    cost = bench.cold((sys.executable, "-m", __name__, case.built(bench, size), case.query, output))
    figures: dict[str, float] = json.loads(output.read_text())
    return figures | {"seconds": cost.seconds}


def _text(figures: dict[str, float]) -> str:
    return "{seconds:.1f} s ({cpu:.1f} s of CPU), {megabytes:,.0f} MB".format(**figures)


def run(bench: Bench) -> Iterator[Result]:
    for case in CASES:
        tenth, full = (measure(bench, case, size) for size in (case.size // 10, case.size))
        growth = full["seconds"] / tenth["seconds"]
        yield Result(
            f"{case.work}, against a tenth",
            _text(full),
            _text(tenth),
            f"{growth:.1f}× the time; progress at least every {full['silence']:.1f} s",
            f"{_MAX_GROWTH}× the time, {_MAX_MEGABYTES:,} MB",
            growth <= _MAX_GROWTH and full["megabytes"] <= _MAX_MEGABYTES,
        )


def _convert(path: Path, query: str, output: Path) -> None:
    from ttviz_core import library, open_run
    from ttviz_core.basics import progress

    moments = [time.perf_counter()]
    with progress.listening(lambda _task, _fraction: moments.append(time.perf_counter())):
        library.add_path(path)
        open_run(path)._database.query(query).one()
    silence = max(later - earlier for earlier, later in itertools.pairwise([*moments, time.perf_counter()]))
    # The peak that `wait4` gives is never below the parent's, and the parent may just have built the input.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    megabytes = int(status["VmHWM"].split()[0]) / 1024
    output.write_text(json.dumps({"cpu": time.process_time(), "silence": silence, "megabytes": megabytes}))


if __name__ == "__main__":
    _convert(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
