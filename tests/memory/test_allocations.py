import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.build import (
    DEVICE,
    KIB,
    L1_END,
    L1_SIZE,
    L1_START,
    allocate,
    buffer,
    free,
    launch,
    memory_report,
    op,
    rows,
    tensor,
)
from ttviz_core import open_run

A, B, C = (L1_END - n * 8 * KIB for n in (1, 2, 3))
LIVES = "SELECT address, first_operation_id, last_operation_id, tensor_id FROM allocations"
READS = "SELECT address, last_read_operation_id, is_late, is_never_read FROM allocations"


def held(*addresses):
    return [buffer(address, 8 * KIB) for address in addresses]


def work(*addresses, **options):
    return op(buffers=held(*addresses), graph=launch("Add"), **options)


def test_late_and_never_read(tmp_path):
    ops = [
        work(A, outputs=[1]),
        work(A, B, inputs=[1], outputs=[2]),
        work(A, B, C, inputs=[2], outputs=[3]),
        op("ttnn.deallocate", inputs=[1], buffers=held(B, C)),
        op("ttnn.deallocate", inputs=[2], buffers=held(C)),
    ]
    run = open_run(memory_report(tmp_path, ops, tensors=[tensor(1, A), tensor(2, B), tensor(3, C)]))
    assert rows(run, READS) == [(A, 2, True, False), (B, 3, False, False), (C, None, False, True)]
    assert rows(run, "SELECT operation_id, late_bytes FROM l1_usage WHERE late_bytes > 0") == [(3, 8 * KIB)]
    assert rows(run, "SELECT producer_id, consumer_ids, last_use_id, deallocate_id FROM tensors LIMIT 1") == [
        (1, [2, 4], 2, 4)
    ]


def test_a_view_reads_its_owner_and_dram_at_the_same_address_does_not(tmp_path):
    ops = [work(A, outputs=[1]), work(A, inputs=[1], outputs=[2]), work(A, inputs=[2]), op(buffers=held(A), inputs=[3])]
    tensors = [tensor(1, A), tensor(2, None, device_id=None, buffer_type=0), tensor(3, A, "DRAM")]
    behind = [{"tensor_id": 2, "device_id": 0, "address": A}]
    run = open_run(memory_report(tmp_path, ops, tensors=tensors, device_tensors=behind))
    assert rows(run, LIVES) == [(A, 1, 4, 1)]
    assert rows(run, READS) == [(A, 3, False, False)]


def test_an_address_taken_again_has_a_new_owner(tmp_path):
    again = op(buffers=held(A), inputs=[1], outputs=[2], graph=launch("Move", free(A, 8 * KIB), allocate(A, 8 * KIB)))
    ops = [work(A, outputs=[1]), again, work(), work(A)]
    run = open_run(memory_report(tmp_path, ops, tensors=[tensor(1, A), tensor(2, A)]))
    assert rows(run, LIVES) == [(A, 1, 1, 1), (A, 2, 2, 2), (A, 4, 4, None)]


def test_lives_span_id_jumps_and_failed_calls_whose_inputs_count_as_needed(tmp_path):
    ops = [
        work(A, B, outputs=[1, 2]),
        work(A, B, inputs=[1, 2]),
        work(A, B, operation_id=10_001),
        op(inputs=[1], error="bad shape", operation_id=10_002),
        op(buffers=held(A, B), operation_id=10_003),
    ]
    run = open_run(memory_report(tmp_path, ops, tensors=[tensor(1, A), tensor(2, B)]))
    assert rows(run, LIVES) == [(B, 1, 10_003, 2), (A, 1, 10_003, 1)]
    assert rows(run, READS) == [(B, 2, True, False), (A, 10_002, False, False)]
    assert rows(run, "SELECT operation_id FROM l1_usage WHERE peak_bytes IS NULL") == [(10_002,)]


def test_ranks_that_reuse_ids_stay_apart(tmp_path):
    ops = [work(address, outputs=[1], rank=rank, operation_id=1) for rank, address in enumerate((A, B))]
    run = open_run(memory_report(tmp_path, ops, tensors=[tensor(1, A, rank=0), tensor(1, B, rank=1)]))
    assert rows(run, "SELECT rank, address, tensor_id FROM allocations") == [(0, A, 1), (1, B, 1)]


def test_padding_bytes(tmp_path):
    tensors = [
        tensor(1, A, shape=(2, 1, 33)),
        tensor(2, A, shape=(1, 33), layout="Layout.ROW_MAJOR"),
        tensor(3, A, shape=(16, 32), dtype="DataType.BFLOAT8_B"),
        tensor(4, A, dtype="DataType.NEW"),
    ]
    run = open_run(memory_report(tmp_path, [op()], tensors=tensors))
    assert rows(run, "SELECT size_bytes, padding_bytes FROM tensors") == [
        (8192, 8060),
        (66, 0),
        (1088, 544),
        (None, None),
    ]


SLOT = L1_SIZE // 4
BUFFERS = st.lists(
    st.tuples(st.integers(0, 1), st.sampled_from(["L1", "DRAM"]), st.integers(0, 3), st.sampled_from([32, SLOT])),
    unique_by=lambda entry: entry[:3],
    max_size=8,
)
# A stretch repeats one snapshot, for longer than a 64-bit mask at most, after a jump in the ids or a failed call.
STRETCHES = st.tuples(BUFFERS, st.sampled_from([1, 2, 130]), st.sampled_from([0, 0, 61, 10_000]), st.booleans())


@pytest.mark.slow
@settings(max_examples=4)
@given(st.lists(st.lists(STRETCHES, min_size=2, max_size=6), min_size=4, max_size=4))
def test_allocations_expand_to_their_snapshots_and_gaps_fill_the_window(tmp_path_factory, hosts):
    ops, expected = [], []
    for rank, stretches in enumerate(hosts):
        last = 0
        for entries, length, jump, fails in stretches:
            first = last + jump + 2
            last = first + length - 1
            ops += [op(error="no", rank=rank, operation_id=first - 1)] * fails
            placed = [(L1_START + slot * SLOT, size, memory, chip) for chip, memory, slot, size in entries]
            for number in range(first, last + 1):
                ops.append(op(buffers=[buffer(*entry) for entry in placed], rank=rank, operation_id=number))
                expected += [(rank, number, *entry) for entry in placed]
    devices = [DEVICE | {"rank": rank} for rank in range(len(hosts))]
    with open_run(memory_report(tmp_path_factory.mktemp("report"), ops, devices=devices)) as run:
        expanded = """SELECT rank, operation_id, address, bytes_per_bank, memory, device_id
            FROM allocations JOIN operations USING (rank)
            WHERE status = 'ok' AND operation_id BETWEEN first_operation_id AND last_operation_id"""
        assert sorted(rows(run, expanded)) == sorted(expected)
        totals = """SELECT DISTINCT free_bytes + coalesce(bytes_per_bank, 0)
            FROM l1_free LEFT JOIN (FROM memory_usage WHERE memory = 'L1') USING (rank, device_id, operation_id)"""
        assert rows(run, totals) == [(L1_SIZE,)]
