"""Large inputs, built by repeating real ones."""

import csv
import itertools
import json
import shutil
import sqlite3
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

from benchmarks.measure import TTVIZ, Bench, timed

CLIP = "perf/traces/wh_clip_encoder2.csv"
OPS_CSV = "ops_perf_results.csv"

# Where in the CLIP trace its first layer lies.
_LAYER = slice(5, 34)
_SIGNPOSTED_OPS = 10_000

Row = dict[str, str]


def _built(folder: Path, build: Callable[[Path], object]) -> Path:
    """The folder, which is filled only if an earlier run did not."""
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.part")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        build(draft)
        draft.rename(folder)
    return folder


def _clip(bench: Bench) -> list[Row]:
    with (bench.samples / CLIP).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _repeated(rows: list[Row], count: int) -> Iterator[Row]:
    """Host times and call counts move on with each repeat, as in a longer run."""
    moving = ("HOST START TS", "HOST END TS", "GLOBAL CALL COUNT")
    strides = {name: max(int(row[name]) for row in rows) for name in moving}
    for number, row in enumerate(itertools.islice(itertools.cycle(rows), count)):
        yield row | {name: str(int(row[name]) + number // len(rows) * stride) for name, stride in strides.items()}


def _trace(bench: Bench, name: str, rows: Iterable[Row]) -> Path:
    """A folder laid out as the profiler writes it."""

    def build(folder: Path) -> None:
        shutil.copy(bench.samples / "perf" / "excerpts" / "n300_llama_pair" / "profile_log_device.csv", folder)
        (folder / "tracy_profile_log_host.tracy").touch()
        with (folder / OPS_CSV).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(_clip(bench)[0]))
            writer.writeheader()
            writer.writerows(rows)

    return _built(bench.work / name, build)


def large_trace(bench: Bench, rows: int) -> Path:
    """The CLIP trace repeated."""
    return _trace(bench, f"clip_{rows}", _repeated(_clip(bench), rows))


def layered_trace(bench: Bench, layers: int) -> Path:
    """One pass of CLIP with this many layers."""
    rows = _clip(bench)
    start, layer = rows[: _LAYER.start], rows[_LAYER]
    return _trace(bench, f"layers_{layers}", itertools.chain(start, _repeated(layer, layers * len(layer))))


def signposted_trace(bench: Bench, signposts: int) -> Path:
    """Always the same ops, cut into sections that each have a name of their own."""

    def rows() -> Iterator[Row]:
        for number, row in enumerate(_repeated(_clip(bench), _SIGNPOSTED_OPS)):
            if number % (_SIGNPOSTED_OPS // signposts) == 0:
                yield {"OP CODE": f"part_{number}", "OP TYPE": "signpost", "HOST START TS": row["HOST START TS"]}
            yield row

    return _trace(bench, f"signposts_{signposts}", rows())


def repeated_database(samples: Path, copies: int, target: Path, *, once: Collection[str] = ()) -> None:
    """The 32-layer encoder, with ids moving on in each copy. Tables in `once` are not repeated."""
    with zipfile.ZipFile(samples / "memory" / "wh_encoder_32_layers.zip") as archive:
        target.write_bytes(archive.read("wh_encoder_32_layers/db.sqlite"))
    with closing(sqlite3.connect(target, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        strides = {
            f"{name}_id": connection.execute(f"SELECT max({name}_id) - min({name}_id) + 1 FROM {name}s").fetchone()[0]
            for name in ("operation", "tensor")
        }
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            names = [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))]
            steps = [next((step for end, step in strides.items() if name.endswith(end)), 0) for name in names]
            if table in once or not any(steps):
                continue
            moved = ", ".join(
                f"{name} + {step} * :copy" if step else name for name, step in zip(names, steps, strict=True)
            )
            connection.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
            for copy in range(1, copies):
                connection.execute(f"INSERT INTO {table} SELECT {moved} FROM first_{table}", {"copy": copy})


def memory_report(bench: Bench, copies: int = 10) -> Path:
    """Ten copies have 11,380 operations and 3.4 million buffer rows."""

    def build(folder: Path) -> None:
        (folder / "config.json").write_text(json.dumps({"report_name": f"encoder_x{copies}"}))
        repeated_database(bench.samples, copies, folder / "db.sqlite")

    return _built(bench.work / f"encoder_x{copies}", build)


def library(bench: Bench, name: str, runs: Mapping[str, Path], *, with_demo: bool = False) -> Path:
    """A TTVIZ_HOME that lists these reports, each as a run of the given name."""

    def build(home: Path) -> None:
        for run, path in runs.items():
            timed((*TTVIZ, "add", path, "--name", run), home)
        if with_demo:
            timed((*TTVIZ, "demo"), home)

    return _built(bench.work / f"home_{name}", build)


def largest_library(bench: Bench) -> Path:
    """The demo, the `report` of 11,380 operations, a `trace` of 100,000 rows and a `short` one of 10,000."""
    runs = {"report": memory_report(bench), "trace": large_trace(bench, 100_000), "short": large_trace(bench, 10_000)}
    return library(bench, "largest", runs, with_demo=True)


def library_of_many(bench: Bench, count: int) -> tuple[Path, list[Path]]:
    """A TTVIZ_HOME of short traces, the first named `run`, and the files of that tenth of them that is a series."""
    model = layered_trace(bench, 2) / OPS_CSV
    paths = [bench.work / f"many_{count}" / f"{number}.csv" for number in range(count)]

    def copy(folder: Path) -> None:
        for path in paths:
            shutil.copy(model, folder / path.name)

    def build(home: Path) -> None:
        # Adding each would convert each, which takes minutes.
        timed((*TTVIZ, "add", paths[0], "--name", "run"), home)
        (first,) = home.glob("library/*/report.json")
        for number, path in enumerate(paths[1:], 1):
            labels = {"series": "nightly", "commit": f"{number:07x}"} if number % 10 == 1 else {}
            own = {"name": f"run {number}", "files": [["ops", path.name]], "labels": labels}
            folder = home / "library" / f"{number:012x}"
            folder.mkdir()
            (folder / first.name).write_text(json.dumps(json.loads(first.read_text()) | own))

    _built(paths[0].parent, copy)
    return _built(bench.work / f"home_many_{count}", build), paths[1::10]
