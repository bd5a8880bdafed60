import pytest

from tests.support import needs
from tests.support.build import read_csv, row, rows, signpost, trace
from ttviz_core import open_run
from ttviz_core.perf import device_log

FIRST = "PCIe slot, core_x, core_y, RISC processor type, timer_id, time[cycles since reset]"
GENERATIONS = {
    "2023": "",
    "2024-03": ", stat value, Run ID, zone name, zone phase, source line, source file",
    "2024-08": ", stat value, run ID, run host ID, zone name, zone phase, source line, source file",
    "2024-12": ", data, run ID, run host ID,  zone name, type, source line, source file",
    "2025-03": ", data, run ID, run host ID,  zone name, type, source line, source file, meta data",
    "2025-04": ", data, run host ID,  zone name, type, source line, source file, meta data",
    "2025-12": ", data, run host ID, trace id, trace id counter, zone name, type, source line, source file, meta data",
}
SAMPLES = needs.sample_cases(
    "perf/expected/device_logs.json", lambda index: [pytest.param(case, id=case[0]) for case in index["files"].items()]
)
JOINED = "SELECT op_code, kernel_cycles FROM device_programs"


def marker(zone, cycle, is_start, *, chip=0, core=1, count=1024, **cells):
    return {
        "PCIe slot": chip,
        "core_x": core,
        "core_y": 1,
        "RISC processor type": "BRISC",
        "timer_id": {"BRISC-FW": (4, 1), "BRISC-KERNEL": (3, 2)}.get(zone, (9, 9))[is_start],
        "time[cycles since reset]": cycle,
        "run host ID": count,
        "zone name": zone,
        "type": "ZONE_START" if is_start else "ZONE_END",
        "zone phase": "begin" if is_start else "end",
    } | {name.replace("_", " "): value for name, value in cells.items()}


def zone(name, start, end, **options):
    return [marker(name, start, True, **options), marker(name, end, False, **options)]


def program(start, cycles, **options):
    return zone("BRISC-FW", start, start + cycles + 12, **options) + zone(
        "BRISC-KERNEL", start + 6, start + 6 + cycles, **options
    )


def log(folder, markers, generation="2025-12", ops=(), preamble="ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1200"):
    header = FIRST + GENERATIONS[generation]
    lines = [",".join(str(entry.get(name.strip(), "")) for name in header.split(",")) for entry in markers]
    folder.mkdir(exist_ok=True)
    (folder / "profile_log_device.csv").write_text("\n".join([preamble, header, *lines, ""]))
    if ops:
        trace(folder / "ops_perf_results.csv", ops)
    return folder


def counted(code, count, *, device=0, **cells):
    return row(code, device=device, cells={"GLOBAL CALL COUNT": count, **cells})


@pytest.mark.parametrize("generation", GENERATIONS)
def test_every_generation_with_rows_out_of_order(generation, tmp_path):
    markers = (
        program(100, 60) + program(130, 90, core=2) + program(500, 24, core=3, count=2048) + program(100, 6, chip=1)
    )
    ops = [counted("A", 1024), signpost("s"), counted("C", 1024, device=1), counted("B", 2048)]
    clock = {"preamble": "Chip clock is at 1.2 GHz"} if generation == "2023" else {}
    run = open_run(log(tmp_path, markers[::-1], generation, ops, **clock))
    assert rows(run, "SELECT op_code, id, cores, kernel_ns, firmware_ns, unpaired_markers FROM device_programs") == [
        ("A", 2, 2, 100, 110, 0),
        ("B", 5, 1, 20, 30, 0),
        ("C", 4, 1, 5, 15, 0),
    ]


def test_nested_zones_and_lost_markers(tmp_path):
    nested = zone("loop", 10, 50) + zone("loop", 20, 30) + zone("loop", 50, 55)
    lost = [marker("tail", 60, True), marker("head", 8, False)]
    run = open_run(log(tmp_path, program(0, 120) + nested + lost))
    assert rows(run, "SELECT zone, start_cycle, end_cycle FROM device_zones WHERE zone NOT LIKE 'B%' ORDER BY ALL") == [
        ("head", None, 8),
        ("loop", 10, 50),
        ("loop", 20, 30),
        ("loop", 50, 55),
        ("tail", 60, None),
    ]
    assert "2 unpaired markers in 1 launch:" in str(run.device_log().facts.doubts[0])
    loop = device_log.zone_statistics(run._database, in_cycles=True).rows()[2]
    assert (loop["zone"], loop["times"], loop["total_cycles"], loop["max_cycles"]) == ("loop", 3, 55, 40)
    assert device_log.core_times(run._database, 1).rows() == [{"core_x": 1, "core_y": 1, "length": 0.1}]
    assert [entry["start"] * 1200 for entry in device_log.zones(run._database, 1).rows()] == pytest.approx(
        [0, 6, 10, 20, 50]
    )


@pytest.mark.parametrize("generation", ["2024-03", "2025-04"])
def test_a_core_that_starts_again_begins_a_launch_even_without_a_pause(generation, tmp_path):
    markers = program(0, 10) + program(0, 30, core=2) + program(40, 50) + program(44, 20, core=2)
    run = open_run(log(tmp_path, markers, generation, [counted("A", 1024), counted("B", 1024)]))
    assert rows(run, JOINED) == [("A", 30), ("B", 50)]


def test_replays_join_by_their_ids_and_id_0_joins_nothing(tmp_path):
    markers = [entry for n in (1, 2) for entry in program(100 * n, n, trace_id=0, trace_id_counter=n)]
    ops = [counted(f"R{n}", 1024, **{"METAL TRACE ID": 0, "METAL TRACE REPLAY SESSION ID": n}) for n in (2, 1)]
    run = open_run(log(tmp_path, markers + program(900, 9, count=0), ops=[*ops, counted("Z", 0), counted("Y", "-")]))
    assert rows(run, JOINED) == [("R1", 1), ("R2", 2), (None, 9)]
    assert (
        run.sql(f"SELECT replay_id FROM device_programs WHERE launch_id = {run.logged_launch(2).launch_id}").values == 2
    )


def test_a_cut_off_log_keeps_its_whole_rows(tmp_path):
    instant = marker("", 7, True, type="TS_DATA", data=2**64 - 1, meta_data='{"a":"b";"c":1}', source_line=2**40)
    path = log(tmp_path, [instant, *program(0, 10), *program(100, 20, count=2048)]) / "profile_log_device.csv"
    path.write_bytes(path.read_bytes()[:-25].replace(b"\n", b"\r\n"))
    run = open_run(path)
    assert rows(run, "SELECT kernel_cycles, unpaired_markers FROM device_programs") == [(10, 0), (None, 1)]
    assert rows(run, "SELECT data, meta_data FROM device_markers WHERE kind = 'TS_DATA'") == [
        (2**64 - 1, '{"a":"b";"c":1}')
    ]


def test_a_log_without_rows_does_not_stop_its_trace(tmp_path):
    assert open_run(log(tmp_path, [], ops=[counted("A", 1024)])).has("ops")
    found = open_run(tmp_path / "ops_perf_results.csv").device_log().facts
    assert (found.launches, found.markers, found.doubts) == (0, 0, [])


def test_hosts_that_reuse_ids_stay_apart(tmp_path):
    hosts = [log(tmp_path / name, program(0, n), ops=[counted(name, 1024)]) for name, n in (("a", 10), ("b", 20))]
    assert rows(open_run(*hosts), "SELECT rank, op_code, kernel_cycles FROM device_programs") == [
        (0, "a", 10),
        (1, "b", 20),
    ]


@pytest.mark.parametrize("case", SAMPLES)
def test_sample_durations(case, sample_cache):
    name, expected = case
    run = open_run(sample_cache / "perf" / name)
    assert dict(rows(run, "SELECT kind, count(*) FROM device_markers GROUP BY kind")) == expected["rows_by_type"]
    found = rows(run, "SELECT device_id, call_count, kernel_cycles, kernel_ns, firmware_cycles FROM device_programs")
    assert [(f"device {chip}, run host ID {count}", *times) for chip, count, *times in found] == [
        (key, op["kernel_cycles"], op["kernel_ns"], op["fw_cycles"]) for key, op in expected["ops"].items()
    ]


def test_a_sample_agrees_with_its_ops_csv(sample_cache):
    folder = sample_cache / "perf/excerpts/n300_llama_pair"
    ((row_id, *times),) = rows(
        open_run(folder), "SELECT id, kernel_ns, firmware_ns FROM device_programs WHERE call_count = 2048"
    )
    cells = read_csv(next(folder.glob("ops_perf*.csv")))[row_id - 2]
    assert times == [int(cells[f"DEVICE {part} DURATION [ns]"]) for part in ("BRISC KERNEL", "FW")] == [7467, 8608]
