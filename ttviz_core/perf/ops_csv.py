"""Reads `ops_perf_results*.csv` of every generation. Columns are found by name."""

import functools
import re

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.job import Job
from ttviz_core.ingest import csv_file, csv_table
from ttviz_core.ingest.csv_file import Header
from ttviz_core.ingest.csv_table import File
from ttviz_core.ingest.csv_tidy import TOTAL_LABELS, NumberColumns, NumberKind
from ttviz_core.perf import raw_logs, tracy_messages
from ttviz_core.perf.tables import rows as table_rows

# Marks a trace whose timings were computed rather than measured.
MODELLED_COLUMN = "TTVIZ MODELLED"

_TEXTS = {
    "op_code": "OP CODE",
    "attributes": "ATTRIBUTES",
    "arch": "DEVICE ARCH",
    "sub_device_id": "SUB DEVICE ID",
    "program_hash": "PROGRAM HASH",
    "cache_hit": "PROGRAM CACHE HIT",
    "location": "LOC",
}
_NUMBERS = {
    "call_count": "GLOBAL CALL COUNT",
    "device_id": "DEVICE ID",
    "cores": "CORE COUNT",
    "available_cores": "AVAILABLE WORKER CORE COUNT",
    "trace_id": "METAL TRACE ID",
    "replay_id": "METAL TRACE REPLAY SESSION ID",
    "host_start_ns": "HOST START TS",
    "host_ns": "HOST DURATION [ns]",
    "compile_ns": "CompileProgram_TT_HOST_FUNC [ns]",
    "fw_start_cycle": "DEVICE FW START CYCLE",
    "fw_end_cycle": "DEVICE FW END CYCLE",
    "fw_ns": "DEVICE FW DURATION [ns]",
    "kernel_ns": "DEVICE KERNEL DURATION [ns]",
    "latency_ns": "OP TO OP LATENCY [ns]",
    "ideal_ns": "PM IDEAL [ns]",
    "noc_util_pct": "NOC UTIL (%)",
    "congestion_pct": "NPE CONG IMPACT (%)",
    "dram_util_pct": "DRAM BW UTIL (%)",
    "fpu_util_pct": "FPU Util Avg (%)",
    **{
        f"{processor.lower()}_ns": f"DEVICE {processor} KERNEL DURATION [ns]"
        for processor in ("BRISC", "NCRISC", "TRISC0", "TRISC1", "TRISC2", "ERISC")
    },
}
_FIGURES = {
    **{column: NumberKind.MEASURE for name, column in _NUMBERS.items() if name.endswith("_ns")},
    **{column: NumberKind.PERCENTAGE for name, column in _NUMBERS.items() if name.endswith("_pct")},
    **{column: NumberKind.OPTIONAL for name, column in _NUMBERS.items() if name.endswith("_cycle")},
    "PROGRAM HASH": NumberKind.OPTIONAL,
}
_TENSOR_COLUMN = re.compile(r"((?:IN|OUT)PUT \d+) ")
_SIZE_COLUMN = re.compile(r"(?:IN|OUT)PUT \d+ [WZYX]( PAD\[LOGICAL\])?")
# Three decimals are left out, since the point could stand between thousands.
_USUAL_NUMBER = r"(?:-?\d+(?:\.\d\d?|\.\d{4,})?|\d+\[\d+\]|-|nan|-?inf)?"
# A size is written `64.0` whenever its column has a blank cell. Looking for that is far quicker than replacing it.
_WHOLE_SIZES = r"if(contains(slots, '.'), regexp_replace(slots, '\.0+([]|[])', '\1', 'g'), slots)"
# A spreadsheet keeps six digits of a number from 1e11 up, and may later show it in full, ending in zeros.
_ROUNDED_HOSTS = """
    SELECT host FROM read_parquet($path) WHERE host_start_ns >= 1e11 GROUP BY host
    HAVING count(*) >= 4 AND bool_and(host_start_ns % 1e6 = 0)"""


def convert_rows(job: Job) -> None:
    write_rows(job)


def write_rows(job: Job) -> bool:
    """Fills `_perf_rows` and `_perf_files`. Says whether the files were the profiler's own, read as they are."""
    if table_rows.holds_table(job):
        table_rows.write_rows(job)
        return False
    files = csv_table.write(job, "_perf_rows", _FORMAT, functools.partial(_select_rows, job))
    if not job.rows("FROM read_parquet($path) LIMIT 1", path=job.pattern("_perf_rows")):
        raise ReportError(f"{files[0].name} has a header but no whole row. Copy it again once the run has ended.")
    devices = _devices_per_host(job, files)
    rounded = {row["host"] for row in job.rows(_ROUNDED_HOSTS, path=job.pattern("_perf_rows"))}
    job.write_rows(
        "_perf_files",
        (
            {
                "host": host,
                "file": file.name,
                "device_offset": host * devices,
                "cut_off_line": file.cut_off_line,
                "notes": _notes(file, has_round_times=host in rounded),
                "is_modelled": MODELLED_COLUMN in file.header.names,
                "is_from_logs": raw_logs.MARK_COLUMN in file.header.names,
            }
            for host, file in enumerate(files)
        ),
    )
    return not any(file.is_tidied for file in files)


def convert_cells(job: Job) -> None:
    """Every other cell of each row. Only an op's detail needs them, so they are read apart."""
    if table_rows.holds_table(job):
        table_rows.write_cells(job)
    else:
        csv_table.write(job, "_perf_cells", _FORMAT, _select_cells)


def _notes(file: File, *, has_round_times: bool) -> list[str]:
    if has_round_times and not any("has rounded" in note for note in file.notes):
        return [*file.notes, f"A spreadsheet has rounded HOST START TS in {file.name}, so the order of ops may be off."]
    return list(file.notes)


def _layout(header: Header) -> NumberColumns:
    named = dict.fromkeys(_NUMBERS.values(), NumberKind.EXACT) | _FIGURES
    figures = {column: figure for name, figure in named.items() if (column := header.position(name)) is not None}
    sizes = {column: NumberKind.EXACT for column, name in enumerate(header.names) if _SIZE_COLUMN.fullmatch(name)}
    return NumberColumns(figures | sizes, header.position("OP TYPE"))


_FORMAT = csv_table.CsvFormat("ops", "OP CODE", _layout, raw_logs.assemble)


def _from(file: File) -> str:
    """Both tables come through here, so that their rows match one to one."""
    code, kind = file.header.cell("OP CODE"), file.header.cell("OP TYPE")
    numbers = ", ".join(["''", *(f"c{column}" for column in file.layout.figures)])
    is_op = f"lower({code}) NOT IN {TOTAL_LABELS}" if file.layout.proof is None else f"{kind} IS NOT NULL"
    is_usual = (
        f"regexp_full_match(concat_ws('|', {numbers}), '(?:\\|{_USUAL_NUMBER})*') AND ({code} IS NULL OR {is_op})"
    )
    return file.rows(f"coalesce({code}, {kind}) != ''", options=csv_file.STANDARD_QUOTING, is_usual=is_usual)


def _select_rows(job: Job, host: int, file: File) -> str:
    header = file.header
    texts = (f"{header.cell(column)} AS {name}" for name, column in _TEXTS.items())
    numbers = (f"try_cast({header.cell(column)} AS DOUBLE) AS {name}" for name, column in _NUMBERS.items())
    return f"""
        SELECT *, {_WHOLE_SIZES} AS tensor_text, hash(op_code, attributes, tensor_text) AS case_id, NULL AS stated
        FROM (
            SELECT {host} AS host, {", ".join((*texts, *numbers))}, {_tensor_text(header)} AS slots,
                lower({header.cell("OP TYPE")}) AS op_type, {_const_eval(job, host, header)} AS const_eval,
                try_cast(regexp_extract({header.cell("PROGRAM_METADATA")}, 'loop_number\\W+(\\d+)', 1) AS INTEGER)
                    AS loop_number,
                replace(replace(lower({header.cell("MATH FIDELITY")}), 'hifi', 'HiFi'), 'lofi', 'LoFi') AS fidelity
            {_from(file)})"""


def _const_eval(job: Job, host: int, header: Header) -> str:
    """A compiler's one-time work: `ttrt perf` marks it in a column, and plain Tracy only in its messages."""
    messages = job.source.paths("ops")[host].with_name(tracy_messages.FILE_NAME)
    if header.position("CONST_EVAL_OP") is not None or messages not in job.source.paths("op_messages"):
        return header.cell("CONST_EVAL_OP")
    stretches = (f"call_count BETWEEN {first} AND {last}" for first, last in tracy_messages.one_time_calls(messages))
    return f"({' OR '.join(['false', *stretches])})::VARCHAR"


def _tensor_text(header: Header) -> str:
    """All tensor slots in one text, a line each, so that equal ops are parsed once."""
    slots = dict.fromkeys(match[1].replace(" ", "_") for name in header.names if (match := _TENSOR_COLUMN.match(name)))
    pieces = ["''"]
    for slot in sorted(slots, key=lambda slot: (slot[0], len(slot), slot)):
        sizes = [header.cell(f"{slot}_{axis}_PAD[LOGICAL]", f"{slot}_{axis}") for axis in "WZYX"]
        cells = sizes + [header.cell(f"{slot}_{field}") for field in ("LAYOUT", "DATATYPE", "MEMORY")]
        pieces += [f"'\n{slot}'", *(f"'|', {cell}" for cell in cells)]
    return f"concat({', '.join(pieces)})"


def _select_cells(_host: int, file: File) -> str:
    entries = ", ".join(
        f"{{'name': {literal(spelling.replace(chr(0), ''))}, 'value': c{column}}}"
        for column, (name, spelling) in enumerate(zip(file.header.names, file.header.spellings, strict=True))
        if name not in ("", "ATTRIBUTES", raw_logs.MARK_COLUMN) and not _TENSOR_COLUMN.match(name)
    )
    return f"SELECT list_filter([{entries}], lambda cell: cell.value IS NOT NULL) AS cells {_from(file)}"


def _devices_per_host(job: Job, files: list[File]) -> int:
    if len(files) == 1:
        return 0
    for file in files:
        if "DEVICE ID" not in file.header.names:
            raise ReportError(
                f"{file.name} has no DEVICE ID column, so it cannot be one of several hosts. Open it alone."
            )
    counts = job.rows(
        """SELECT host, max(device_id)::BIGINT + 1 AS devices FROM read_parquet($path)
        WHERE device_id BETWEEN 0 AND 1e6 AND device_id = floor(device_id) GROUP BY host ORDER BY host""",
        path=job.pattern("_perf_rows"),
    )
    if len({row["devices"] for row in counts}) > 1:
        stated = ", ".join(f"{files[row['host']].name} has {row['devices']}" for row in counts)
        raise ReportError(f"Hosts of one run have the same number of devices, but {stated}. Open the files one by one.")
    return counts[0]["devices"] if counts else 0
