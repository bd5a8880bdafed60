"""Large inputs, built by repeating real ones."""

import csv
import itertools
import json
import shutil
import sqlite3
import zipfile
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from benchmarks.measure import Bench


def repeated_trace(source: Path, rows: int, target: Path) -> Path:
    """Host times and call counts move on with each repeat, as in a longer run."""
    with source.open(newline="", encoding="utf-8") as file:
        header, *body = csv.reader(file)
    moving = [header.index(name) for name in ("HOST START TS", "HOST END TS", "GLOBAL CALL COUNT")]
    strides = {column: max(int(row[column]) for row in body) for column in moving}
    with target.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for number, row in enumerate(itertools.islice(itertools.cycle(body), rows)):
            moved = list(row)
            for column, stride in strides.items():
                moved[column] = str(int(row[column]) + number // len(body) * stride)
            writer.writerow(moved)
    return target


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


def large_memory_report(bench: Bench) -> Path:
    """11,380 operations and 3.4 million buffer rows."""
    folder = bench.work / "encoder_x10"
    if not (folder / "db.sqlite").exists():
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps({"report_name": folder.name}))
        repeated_database(bench.samples, 10, folder / "draft")
        (folder / "draft").rename(folder / "db.sqlite")
    return folder


def large_trace(bench: Bench, rows: int) -> Path:
    """The CLIP trace repeated, in a folder laid out as the profiler writes it."""
    folder = bench.work / f"clip_{rows}"
    if not (folder / "ops_perf_results.csv").exists():
        folder.mkdir(exist_ok=True)
        shutil.copy(bench.samples / "perf" / "excerpts" / "n300_llama_pair" / "profile_log_device.csv", folder)
        (folder / "tracy_profile_log_host.tracy").touch()
        source = bench.samples / "perf" / "traces" / "wh_clip_encoder2.csv"
        repeated_trace(source, rows, folder / "draft").rename(folder / "ops_perf_results.csv")
    return folder
