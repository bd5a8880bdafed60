"""The device log: zone statistics, and one launch core by core."""

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf.answers.device_log import DeviceLogFacts, LaunchCores, LoggedCore, LoggedLaunch

MAX_TIMELINE_ZONES = 4000
MAX_LISTED_LAUNCHES = 2000


def facts(database: Database) -> DeviceLogFacts:
    found = database.query(
        """SELECT any_value(mhz) AS mhz, count(launch_id) AS launches, coalesce(sum(unpaired_markers), 0) AS unpaired,
            count(*) FILTER (unpaired_markers > 0) AS damaged_launches, any_value(notes) AS notes,
            any_value(cut_off_file) AS cut_off_file, (SELECT count(*) FROM _device_markers) AS markers
        FROM _device_log_facts LEFT JOIN device_programs ON true"""
    ).one()
    doubts = [
        Doubt("saved_again", "The device log was changed after it was recorded", note) for note in found["notes"] or ()
    ]
    if incomplete := _incompleteness(found):
        doubts.insert(0, incomplete)
    return DeviceLogFacts(found["mhz"], found["markers"], found["launches"], found["unpaired"], doubts)


def _incompleteness(found: Row) -> Doubt | None:
    if found["cut_off_file"]:
        fact = f"{found['cut_off_file']} is cut off inside its last line, so times are incomplete."
        return Doubt("cut_off", "The device log is cut off", fact, "Copy the file again to get the rest.")
    if not found["unpaired"]:
        return None
    cause, remedy = "the profiler's on-device buffer overflowed", "Call ttnn.ReadDeviceProfiler(device) more often."
    # A cut between two lines leaves zones open in one launch only, which an overflow can do too.
    if found["damaged_launches"] == 1:
        cause = f"the file is cut off, or {cause}"
        remedy = "Copy the file again. If it was whole, call ttnn.ReadDeviceProfiler(device) more often."
    fact = (
        f"The device log has {units.count(found['unpaired'], 'unpaired marker')} in "
        f"{units.count(found['damaged_launches'], 'launch', 'launches')}: {cause}, so times are incomplete."
    )
    return Doubt("unpaired_markers", "The device log is incomplete", fact, remedy)


def zone_statistics(database: Database, *, in_cycles: bool) -> Query:
    value, unit = ("cycles", "cycles") if in_cycles else ("duration_ns / 1000", "us")
    figures = ", ".join(
        f"{f}({value})::DOUBLE AS {name}_{unit}"
        for name, f in {"total": "sum", "mean": "avg", "min": "min", "max": "max"}.items()
    )
    return database.query(
        f"""SELECT zone, processor, count(cycles) AS times, {figures}, count(*) - count(cycles) AS unpaired_markers
        FROM device_zones GROUP BY ALL ORDER BY total_{unit} DESC NULLS LAST"""
    )


def slowest_launches(database: Database) -> list[LoggedLaunch]:
    return database.query(
        f"FROM device_programs ORDER BY kernel_cycles DESC NULLS LAST LIMIT {MAX_LISTED_LAUNCHES}"
    ).records(LoggedLaunch)


def launch_of_row(database: Database, row_id: int) -> LoggedLaunch | None:
    return database.query("FROM device_programs WHERE id = $id", id=row_id).record(LoggedLaunch)


def cores(database: Database, launch_id: int) -> list[LoggedCore]:
    return database.query(
        """SELECT core_x, core_y FROM device_zones WHERE launch_id = $id AND cycles IS NOT NULL GROUP BY ALL
        ORDER BY max(end_cycle) FILTER (ends_with(zone, '-KERNEL'))
            - min(start_cycle) FILTER (ends_with(zone, '-KERNEL')) DESC NULLS LAST, core_y, core_x""",
        id=launch_id,
    ).records(LoggedCore)


def zones(database: Database, launch_id: int, core: LoggedCore | None = None) -> Query:
    """One launch's zones, timed from its start: in µs, or in cycles for a simulator. Past the limit, the longest."""
    return database.query(
        """SELECT core_x, core_y, processor, zone,
            (start_cycle - min(start_cycle) OVER ()) / coalesce(mhz, 1) AS start, cycles / coalesce(mhz, 1) AS length
        FROM device_zones, _device_log_facts WHERE launch_id = $id AND cycles IS NOT NULL""",
        id=launch_id,
    ).then(
        f"""SELECT *, count(*) OVER () AS zones FROM this
        WHERE $x::INTEGER IS NULL OR (core_x = $x AND core_y = $y) ORDER BY length DESC LIMIT {MAX_TIMELINE_ZONES}""",
        x=core and core.core_x,
        y=core and core.core_y,
    )


def core_times(database: Database, launch_id: int) -> Query:
    """Each core's own span of kernel time."""
    return database.query(
        """SELECT core_x, core_y, (max(end_cycle) - min(start_cycle)) / coalesce(any_value(mhz), 1) AS length
        FROM device_zones, _device_log_facts WHERE launch_id = $id AND ends_with(zone, '-KERNEL') AND cycles IS NOT NULL
        GROUP BY core_x, core_y""",
        id=launch_id,
    )


def by_core(database: Database, launch: LoggedLaunch, core: LoggedCore | None = None) -> LaunchCores:
    unit = "µs" if facts(database).mhz else "cycles"
    number = launch.launch_id
    return LaunchCores(launch, unit, zones(database, number, core).table(), core_times(database, number).table())
