"""Doubts about a trace, each with what to do about it."""

from collections import Counter
from collections.abc import Iterator

from ttviz_core.basics import hardware, units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Database
from ttviz_core.ingest.csv_tidy import ORIGINAL
from ttviz_core.perf import performance
from ttviz_core.perf.answers.trace import MODELLED
from ttviz_core.perf.window import ResolvedWindow, resolve

UNTIMED_CAUSES = (
    "Either the profiler's buffer overflowed (raise --op-support-count, or call ttnn.ReadDeviceProfiler(device) more "
    "often), or those ops were captured into a trace that was never replayed."
)

# The hosts of one run launch the same ops, but for a few that only one of them runs.
_HOSTS_SHARE = 0.9
_OPS_OF_HOSTS = """
    SELECT host, c.op_code, _shape_key(input_0_shape) AS shape, count(*) AS ops
    FROM _perf_sorted JOIN _perf_cases c USING (case_id) WHERE kind = 'device' GROUP BY ALL"""


def trace_doubts(database: Database, resolved: ResolvedWindow | None = None) -> Iterator[Doubt]:
    """Timing faults are counted within `resolved`, by default the default window."""
    files = database.query("FROM _perf_files, _perf_setup ORDER BY host").rows()
    if not files:
        return
    yield from resolved.doubts if resolved else ()
    if any(file["is_modelled"] for file in files):
        yield Doubt(
            "modelled_timings", "The timings are modelled", MODELLED, "Profile a real run before acting on them."
        )
    for file in files:
        if file["table_fault"]:
            remedy = "Copy the whole table again, unless it was narrowed on purpose, as with --id-range."
            if file["cut_off_line"]:
                yield Doubt("cut_off", "The table is cut off", file["table_fault"], remedy)
            else:
                yield Doubt("table_total", "The table does not add up", file["table_fault"], remedy)
        elif file["cut_off_line"]:
            fact = f"{file['file']} is cut off inside line {file['cut_off_line']:,}; the whole rows before it are used."
            yield Doubt("cut_off", "The trace is cut off", fact, "Copy the file again to get the rest.")
        if file["is_from_logs"]:
            yield _raw_logs_doubt(database, file["host"])
        for note in file["notes"]:
            yield Doubt("saved_again", "The trace was changed after it was recorded", note, ORIGINAL)
    if hardware.find_architecture(files[0]["arch"]) is None:
        fact = f"There are no peak figures for {files[0]['arch']}, so ops have no percentages or bounds."
        yield Doubt("unknown_chip", "Efficiency cannot be judged on this chip", fact, "Go by device time.")
    if len(files) > 1:
        yield from _host_doubts(database, {file["host"]: file["file"] for file in files})
    resolved = resolved or resolve(database, Window())
    yield from _timing_doubts(resolved)
    yield from _rate_doubts(resolved)


def _raw_logs_doubt(database: Database, host: int) -> Doubt:
    query = """SELECT count(*) AS ops, count(*) - count(kernel_ns) AS untimed
        FROM _perf_rows WHERE host = $host AND op_type != 'signpost'"""
    counts = database.query(query, host=host).one()
    fact = "This trace was put together from the profiler's raw logs, without host ops or host times."
    if not counts["untimed"]:
        return Doubt("raw_logs", "The trace comes from raw logs", fact, "Open the run's ops CSV, if it has one.")
    return Doubt(
        "raw_logs",
        "The trace is partial",
        f"{fact} They lack the times of {counts['untimed']:,} of {counts['ops']:,} ops, "
        "as when the profiler's buffer on the chip overflows.",
        "Record again with `python -m tracy -r --op-support-count N`, where N is above the number of ops that a chip "
        "runs. The default is 1,000.",
    )


def _host_doubts(database: Database, names: dict[int, str]) -> Iterator[Doubt]:
    counts: dict[int, Counter[tuple[str, str]]] = {host: Counter() for host in names}
    for row in database.query(_OPS_OF_HOSTS).rows():
        counts[row["host"]][row["op_code"], row["shape"]] = row["ops"]
    first, *others = names
    for other in others:
        shared, most = (counts[first] & counts[other]).total(), max(counts[first].total(), counts[other].total())
        if shared < _HOSTS_SHARE * most:
            yield Doubt(
                "unlike_hosts",
                "The files may not be one run",
                f"{names[first]} and {names[other]} are merged as hosts of one run, but differ too much for that: "
                f"only {shared:,} of {most:,} ops have their like in the other file.",
                "Open them one by one, or compare them with `ttviz diff`.",
            )
            return


def _rate_doubts(resolved: ResolvedWindow) -> Iterator[Doubt]:
    query = "SELECT rate_fault, list(id ORDER BY id) AS ids FROM this WHERE rate_fault IS NOT NULL GROUP BY rate_fault"
    faulty = {row["rate_fault"]: row["ids"] for row in resolved.scores().then(query).rows()}
    if ids := faulty.get("stale shapes"):
        yield Doubt(
            "stale_shapes",
            "Some ops carry another op's shapes",
            f"Rates are unknown for {units.count(len(ids), 'elementwise op')} (ID {units.listing(ids, 4)}). Rows of "
            "one program hash repeat the first one's shapes, and these times do not fit them. The times still hold.",
            "Record with `python -m tracy -r --no-op-info-cache` to get each op's own shapes.",
        )
    if ids := faulty.get("above limit"):
        setup = performance.setup(resolved.database)
        yield Doubt(
            "impossible_rates",
            "Some rates are above the chip's limit",
            f"A rate is unknown for {units.count(len(ids), 'op')} (ID {units.listing(ids, 4)}): it comes to over "
            f"{hardware.POSSIBLE_PCT} % of the peak, and the trace does not show why. {setup.scoring()}",
            "Go by device time for those ops. If the chip is another one, name it with --arch.",
        )


def _timing_doubts(resolved: ResolvedWindow) -> Iterator[Doubt]:
    query = """SELECT count(*) AS ops, count(device_time_us) AS timed, coalesce(sum(device_time_us), 0) AS total_us,
            list(id ORDER BY id) FILTER (device_time_us IS NULL AND has_timing) AS corrupt_ids
        FROM this WHERE kind = 'device'"""
    counts = resolved.scores().then(query).one()
    ops, corrupt = counts["ops"], counts["corrupt_ids"] or []
    if corrupt:
        yield Doubt(
            "corrupt_timings",
            "Some timings are corrupt",
            f"Corrupt timings are left out of the totals for {units.count(len(corrupt), 'op')}: "
            f"ID {units.listing(corrupt)}.",
            "Record the run again if those ops matter.",
        )
    if ops > len(corrupt) and not counts["total_us"]:
        yield Doubt(
            "no_timings",
            "The trace has no device times",
            "No device time was recorded.",
            "Use a tt-metal build with the profiler, and run under `python -m tracy -r`.",
        )
    elif ops - len(corrupt) > counts["timed"]:
        yield Doubt(
            "missing_timings",
            "Some ops have no time",
            f"Totals are partial: only {counts['timed']:,} of {ops:,} device ops "
            f"({units.percent(100 * counts['timed'] / ops)}) have a time.",
            UNTIMED_CAUSES,
        )
