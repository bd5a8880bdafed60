"""`ttviz sync` against `scp -r`, through a relay with a 40 ms round trip and 25 MB/s: whole process, empty library."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import TTVIZ, Bench, Result
from tests.support import sshd
from ttviz_core.ingest import side_files


def _stage(samples: Path, root: Path) -> None:
    """The samples in a checkout's layout, with only the files that ttviz fetches, so both tools move the same."""
    for database in samples.glob("memory/*/db.sqlite"):
        folder = root / "ttnn" / "reports" / database.parent.name
        folder.mkdir(parents=True)
        for path in (database, *(path for _, path in side_files.find(database.parent))):
            shutil.copyfile(path, folder / path.name)
    for trace in samples.glob("perf/traces/*.csv"):
        folder = root / "profiler" / "reports" / trace.stem
        folder.mkdir(parents=True)
        shutil.copyfile(trace, folder / "ops_perf_results.csv")


def run(bench: Bench) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        folder = Path(scratch)
        keys, root = sshd.Keys.make(folder / "keys"), folder / "generated"
        _stage(bench.samples, root)
        sizes = [path.stat().st_size for path in root.rglob("*") if path.is_file()]
        with sshd.serving(keys) as port, closing(sshd.Relay(port, round_trip=0.04, bytes_per_second=25e6)) as relay:
            config = keys.client_config(folder, {"lab": relay.port})
            pairs = [
                (
                    bench.cold((*TTVIZ, "sync", f"lab:{root}", "--ssh-config", config)).seconds,
                    bench.cold(("scp", "-q", "-r", "-F", config, f"lab:{root}", folder / f"copy{number}")).seconds,
                )
                for number in range(bench.rounds)
            ]
    ours, theirs = (statistics.median(seconds) for seconds in zip(*pairs, strict=True))
    work = f"sync, {len(sizes)} files, {sum(sizes) / 1e6:.0f} MB, against scp -r"
    yield Result(
        work, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}× faster", "2× faster", theirs >= 2 * ours
    )
