"""Reads `db.sqlite` of every generation. Features are detected from the tables and columns present."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import orjson

from ttviz_core.basics import hardware, progress
from ttviz_core.basics.answer import Row
from ttviz_core.engine import catalog
from ttviz_core.engine.job import Job
from ttviz_core.engine.source import Source
from ttviz_core.ingest import side_files, sqlite_file
from ttviz_core.memory import raw_capture, tensor_text

if TYPE_CHECKING:
    import sqlite3

MEMORIES = ("DRAM", "L1", "SYSTEM_MEMORY", "L1_SMALL", "TRACE")  # indexed by buffer_type

# Tables copied under the column names that `sql/memory_tables.sql` declares.
COPIED_TABLES = {
    "_operations": "operations",
    "_arguments": "operation_arguments",
    "_stack_traces": "stack_traces",
    "_source_files": "source_files",
    "_input_tensors": "input_tensors",
    "_output_tensors": "output_tensors",
    "_device_tensors": "device_tensors",
    "_devices": "devices",
    "_errors": "errors",
    "_metadata": "report_metadata",
    "_executions": "operation_executions",
    "_local_comparisons": "local_tensor_comparison_records",
    "_global_comparisons": "global_tensor_comparison_records",
}

_LARGE_BYTES = 64 << 20
_ANY_BANK_COUNT = sorted({count for counts in hardware.DRAM_BANK_CHOICES.values() for count in counts})


def is_large(source: Source) -> bool:
    """A memory report whose buffers take seconds to convert. They wait until something needs them."""
    return source.kind == "memory" and source.size_bytes() > _LARGE_BYTES


def column_expression(name: str, present: set[str], kind: str = "BIGINT") -> str:
    """SQLite lets a column mix types, so every value is cast. Reports from before ranks existed are rank 0."""
    if name == "rank":
        return "coalesce(CAST(rank AS INTEGER), 0)" if name in present else "0"
    if name not in present:
        return "NULL"
    if name == "buffer_type":
        named = " ".join(f"WHEN '{memory}' THEN {code}" for code, memory in enumerate(MEMORIES))
        as_text = "replace(replace(upper(buffer_type), 'BUFFERTYPE::', ''), 'BUFFERTYPE.', '')"
        return (
            "CASE WHEN typeof(buffer_type) = 'integer' THEN buffer_type "
            f"ELSE CASE {as_text} {named} ELSE {_number(name, 'INTEGER')} END END"
        )
    if kind == "VARCHAR":
        return f'CAST("{name}" AS TEXT)'
    return _number(name, "REAL" if kind == "DOUBLE" else "INTEGER")


def _number(name: str, kind: str) -> str:
    """A bare cast would read blank or wordy text as 0, which is a real address and means DRAM."""
    is_number = f"""typeof("{name}") != 'text' OR ltrim("{name}", ' +-.') GLOB '[0-9]*'"""
    return f'CASE WHEN {is_number} THEN CAST("{name}" AS {kind}) END'


def read_table(connection: "sqlite3.Connection", table: str, columns: dict[str, str], order: str = "") -> Iterator[Row]:
    present = sqlite_file.columns(connection, table)
    if not present:
        return
    total = sqlite_file.row_count(connection, table)
    selected = ", ".join(column_expression(name, present, kind) for name, kind in columns.items())
    for number, values in enumerate(connection.execute(f"SELECT {selected} FROM {table} {order}")):
        if number % 500 == 0:
            progress.report(f"Reading {table.replace('_', ' ')}", number, total)
        yield dict(zip(columns, values, strict=True))


def copy_table(job: Job, table: str) -> None:
    with sqlite_file.connect(job.source.main) as connection:
        job.write_rows(table, read_table(connection, COPIED_TABLES[table], catalog.relations()[table].columns))


def convert_tensors(job: Job) -> None:
    integers = dict.fromkeys(("rank", "tensor_id", "device_id", "address", "buffer_type"), "BIGINT")
    texts = dict.fromkeys(("shape", "dtype", "layout", "memory_config", "storage_type"), "VARCHAR")
    with sqlite_file.connect(job.source.main) as connection:
        job.write_rows("_tensors", map(_parse_tensor, read_table(connection, "tensors", integers | texts)))


def memory_name(buffer_type: object) -> str | None:
    return MEMORIES[buffer_type] if isinstance(buffer_type, int) and 0 <= buffer_type < len(MEMORIES) else None


def _parse_tensor(row: Row) -> Row:
    config = tensor_text.memory_config(row["memory_config"])
    logical, padded = tensor_text.shape(row["shape"]) or (None, None)
    layout, storage = tensor_text.enum_name(row["layout"]), tensor_text.enum_name(row["storage_type"])
    if padded and layout == "TILE":
        tiled = [1, *padded] if len(padded) == 1 else padded
        padded = tiled[:-2] + [-(-size // hardware.TILE) * hardware.TILE for size in tiled[-2:]]
    # Up to schema 3.3, host tensors and views carry a false buffer_type of 0, so the config decides.
    on_host = "HOST" in storage if storage else not row["memory_config"]
    return row | {
        **vars(config),
        "shape": logical,
        "padded_shape": padded,
        "shape_text": row["shape"],
        "dtype": tensor_text.enum_name(row["dtype"]),
        "layout": layout,
        "memory": "HOST" if on_host else config.memory or memory_name(row["buffer_type"]),
    }


def convert_side_files(job: Job) -> None:
    notes: list[str] = []
    job.write_rows("_config", _config_entries(job, notes))
    job.write_rows("_operation_history", _history(job, notes))
    by_rank = side_files.latest_run(paths)[0] if (paths := job.source.paths("cluster")) else {}
    descriptors = [side_files.read(path, dict, notes) for path in by_rank.values()]
    chips = [entry["arch"] for entry in descriptors if isinstance(entry.get("arch"), dict)]
    names = [name for host in chips for name in host.values() if isinstance(name, str)]
    sizes = job.rows("SELECT max(worker_l1_size) AS size FROM _devices")
    named = names[0] if names else hardware.ARCH_BY_L1_SIZE.get(sizes[0]["size"])
    arch = hardware.find_architecture(named or "")
    facts = {
        "arch": arch.name if arch else named,
        "chips": len(names) or None,
        "dram_bank_bytes": hardware.DRAM_BANK_BYTES.get(arch.name) if arch else None,
        "dram_bank_choices": hardware.DRAM_BANK_CHOICES.get(arch.name if arch else "", _ANY_BANK_COUNT),
        "alignment_bytes": hardware.ALIGNMENT_BYTES.get(arch.name) if arch else None,
        "has_journal": bool(job.source.paths("journal")),
        "has_other_capture": raw_capture.is_of_another_run(job),
        "notes": notes,
    }
    job.write_rows("_memory_facts", [facts])


def _config_entries(job: Job, notes: list[str]) -> Iterator[Row]:
    for path in job.source.paths("config"):
        for key, value in side_files.read(path, dict, notes).items():
            text = value if isinstance(value, str) else orjson.dumps(value).decode()
            yield {"rank": side_files.rank_of("config", path), "key": key, "value": text}


def _history(job: Job, notes: list[str]) -> Iterator[Row]:
    for path in job.source.paths("history"):
        for entry in side_files.read(path, list, notes):
            if isinstance(entry, dict):
                yield {key: None if value is None else str(value) for key, value in entry.items()}
