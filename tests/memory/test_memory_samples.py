import pytest

from tests.support import needs
from tests.support.build import rows
from ttviz_core import open_run

CASES = needs.sample_cases(
    "memory/expected.json", lambda index: [pytest.param((k, v), id=k) for k, v in index.items() if k[0] != "_"]
)

# The expected figures add up sizes as they are listed. The allocator aligns them, which adds this much at the peak.
ALIGNMENT_BYTES = {
    "n300_mlp": {"L1_SMALL": 112},
    "t3k_mlp": {"L1": 168},
    "two_ranks_merged#rank1": {"L1_SMALL": 400},
    "wh_convnet": {"L1_SMALL": 400},
    "wh_convnet_legacy": {"L1_SMALL": 400},
    "wh_spellings": {"L1": 90},
}
# Nor do they count what was loaded before the capture.
LISTED_USAGE = "(SELECT *, bytes_per_bank - preloaded_bytes AS listed_bytes FROM memory_usage)"
LISTED_ROWS = """SELECT count(*) AS n FROM memory_usage u JOIN allocations USING (rank, device_id, memory)
    WHERE rank = $rank AND NOT is_preloaded AND u.operation_id BETWEEN first_operation_id AND last_operation_id"""


def aligned(case, memory, expected):
    return expected | {"bytes": expected["bytes"] + ALIGNMENT_BYTES.get(case[0], {}).get(memory, 0)}


@pytest.fixture
def report(case, sample_cache):
    name, _, rank = case[0].partition("#rank")
    with open_run(needs.memory_sample(name)) as run:
        yield lambda query: run._database.query(query, rank=int(rank or 0)).rows()


def peak(report, view, column, where="true"):
    found = report(
        f"""SELECT {column} AS bytes, min(operation_id) AS first_op, count(DISTINCT operation_id) AS ops_at_peak
        FROM {view} WHERE rank = $rank AND {where} AND {column} > 0 GROUP BY 1 ORDER BY 1 DESC LIMIT 1"""
    )
    return found[0] if found else None


def count(report, view, where="true"):
    return report(f"SELECT count(*) AS n FROM {view} WHERE rank = $rank AND {where}")[0]["n"]


@pytest.mark.thorough(every=2)
@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_counts_and_snapshot_peaks(case, report):
    peaks = {m: peak(report, LISTED_USAGE, "listed_bytes", f"memory = '{m}'") for m in ("DRAM", "L1", "L1_SMALL")}
    listed = case[1]["sql"]
    true_peaks = {memory: aligned(case, memory, found) for memory, found in listed["peak_per_bank"].items()}
    assert listed | {"peak_per_bank": true_peaks} == {
        "operations": count(report, "operations"),
        "tensors": count(report, "tensors"),
        "buffer_rows": report(LISTED_ROWS)[0]["n"],
        "peak_per_bank": {memory: found for memory, found in peaks.items() if found},
    }
    assert (
        count(report, "tensors", "shard_shape IS NOT NULL AND shard_cores > 0")
        == case[1]["peer_api"]["sharded_tensors"]
    )
    # The peer does not follow views, so it can miss readers of a tensor that has some.
    certain = count(report, "tensors", "has_many_consumers AND len(view_ids) = 0")
    possible = count(report, "tensors", "has_many_consumers")
    assert certain <= case[1]["peer_api"]["tensors_with_over_6_consumers"] <= possible


@pytest.mark.parametrize("case", CASES)
def test_replayed_peaks_and_late_allocations(case, report):
    sources = {"recorded": "recorded", "carried": "inferred", "unknown_or_none": "unknown"}
    launches = {
        name: count(report, "device_operations", f"completed AND cb_source = '{s}'") for name, s in sources.items()
    }
    late = report(
        """SELECT address, bytes_per_bank AS size, first_operation_id AS first_op,
            last_read_operation_id AS last_read_op,
            last_operation_id AS last_op FROM allocations WHERE rank = $rank AND is_late"""
    )
    expected = dict(case[1]["replay"])
    # The t3k's aligned buffers are made after its peak without carried circular buffers.
    for name in ("peak_l1_with_carried_cbs", "peak_l1_with_recorded_cbs"):
        if expected[name] and (case[0], name) != ("t3k_mlp", "peak_l1_with_recorded_cbs"):
            expected[name] = aligned(case, "L1", expected[name])
    assert all(entry in late for entry in expected.pop("late_allocation_list"))
    assert expected == {
        "peak_l1_with_recorded_cbs": peak(report, "l1_usage", "recorded_peak_bytes"),
        "peak_l1_with_carried_cbs": peak(report, "l1_usage", "peak_bytes"),
        "largest_cb_total_on_one_core": peak(
            report, "device_operations", "circular_buffer_bytes", "cb_source = 'recorded'"
        ),
        "device_op_launches": {name: number for name, number in launches.items() if number},
        "l1_allocations": count(report, "allocations", "memory = 'L1'"),
        "late_allocations": len(late),
        "never_read_allocations": count(report, "allocations", "is_never_read"),
    }
    parts = "resident_bytes, late_bytes, temporary_bytes, circular_buffer_bytes"
    assert count(report, "l1_usage", f"(peak_bytes != list_sum([{parts}]) OR least({parts}) < 0)") == 0


@pytest.mark.parametrize("case", CASES)
def test_per_core_rows_at_the_l1_peak(case, report):
    at = case[1]["sql"]["peak_per_bank"].get("L1", {}).get("first_op", 0)
    chunks = count(report, "core_allocations", f"{at} BETWEEN first_operation_id AND last_operation_id")
    assert chunks == (case[1]["peer_api"].get("chunk_rows_at_l1_peak_op") or 0)


def test_dataflow_buffers_show_without_dispatch(sample_cache):
    run = open_run(needs.memory_sample("wh_encoder_no_dispatch"))
    assert rows(run, "SELECT circular_buffer_bytes, peak_bytes FROM l1_usage WHERE operation_id = 3") == [
        (335_872, None)
    ]
