"""The allocator's replay: against recorded addresses, and with changes."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import mock_reports, needs
from tests.support.build import L1_END, L1_SIZE, allocate, buffer, launch, memory_report, op, tensor
from tests.support.mock_reports import packed
from ttviz_core import Free, FreeLate, MoveToDram, Reallocate, ReportError, Retype, open_run
from ttviz_core.memory.answers import changes
from ttviz_core.memory.answers.what_if import Buffer
from ttviz_core.memory.replay import what_if
from ttviz_core.memory.replay.allocator import FreeList, Room
from ttviz_core.memory.replay.playback import play
from ttviz_core.memory.replay.program import Allocate, Call, Launch, Program
from ttviz_core.memory.replay.replayer import Replayer

SAMPLES = needs.sample_cases(
    "memory/expected.json", lambda index: sorted({k.split("#")[0] for k in index if k[0] != "_"})
)


def assert_reproduced(run, memories=("L1", "DRAM")):
    answer = run.what_if()
    placed = {one.buffer_id: one.address for one in answer.before.placements}
    recorded = run.buffers().query("rank == 0 and memory in @memories")
    recorded = recorded[recorded["device_id"] == recorded["device_id"].min()]
    assert len(recorded)
    assert [placed.get(key) for key in recorded["allocation_id"]] == list(recorded["address"])
    return answer


def named(answer, variable, module):
    (found,) = [
        one for one in answer.buffers.values() if one.name.startswith(f"{variable} = ") and one.name.endswith(module)
    ]
    return found.buffer_id


def kinds(answer):
    return [doubt.kind for doubt in answer.doubts]


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans(), st.integers(0, 12)), max_size=30))
def test_the_free_list_is_first_fit(requests):
    free, taken, held = FreeList(Room(start=10, end=50)), set(), []
    for size, from_top, victim in requests:
        places = [start for start in range(10, 51 - size) if taken.isdisjoint(range(start, start + size))]
        address = free.take(size, from_top=from_top)
        assert address == (max if from_top else min)(places, default=None)
        if address is not None:
            held.append((address, size))
            taken.update(range(address, address + size))
        if victim < len(held):
            start, length = held.pop(victim)
            free.give(start, length)
            taken.difference_update(range(start, start + length))
        assert free.at_bottom == min(taken, default=50) - 10


def test_changes_keep_their_meaning_in_a_link():
    every = [Free(3), Free(3, 7), FreeLate(), MoveToDram(3), Retype(3, "BFLOAT8_B"), Reallocate(3, 7)]
    assert [changes.parse(str(change)) for change in every] == every
    assert [changes.parse(text) for text in ("", "free", "free:x", "free:3:x", "dram:3:4", "reallocate:3")] == [
        None
    ] * 6


@pytest.mark.parametrize(
    ("launched", "clashes", "doubt"),
    [
        (Launch(40), True, None),
        (Launch(40, adapts=True), None, "blocks_follow_l1"),
        (Launch(None), None, "unknown_scratch"),
    ],
)
def test_a_tensor_that_grows_into_the_circular_buffers(launched, clashes, doubt):
    form = {"dtype": "BFLOAT16", "layout": "TILE", "pages": 1, "page_bytes": 40}
    program = Program(
        rooms={"L1": Room(start=0, end=100, banks=1)},
        buffers={1: Buffer(buffer_id=1, memory="L1", bytes_per_bank=40, first_operation_id=1, **form)},
        calls=[Call(1, "ttnn.matmul", [Allocate(1), launched])],
    )
    replayer = Replayer(program, play(program), {})
    assert what_if.answer(replayer, []).runs_to_end is True
    answer = what_if.answer(replayer, [Retype(1, "FLOAT32")])
    assert (answer.clashes, answer.runs_to_end) == (clashes, False if clashes else None)
    assert kinds(answer) == [*filter(None, [doubt]), "readers_follow"]
    program.buffers[1] = replace(program.buffers[1], layout="ROW_MAJOR")
    with pytest.raises(ReportError, match="needs tiles"):
        play(program, [Retype(1, "BFLOAT8_B")])
    temporary = Buffer(buffer_id=1, memory="L1", bytes_per_bank=32, first_operation_id=1, pages=1, page_bytes=32)
    with pytest.raises(ReportError, match="does not give the type"):
        play(Program(rooms={}, buffers={1: temporary}), [Retype(1, "FLOAT32")])


def test_changes_to_the_decoder():
    with open_run(packed("decoder_b2"), packed("decoder_b2_dry")) as run:
        recorded = assert_reproduced(run)
        assert (recorded.before.peaks["L1"], recorded.before.l1_peak_operation_id) == (509_952, 98)
        tidy = run.what_if([FreeLate()])
        assert (tidy.before.l1_tensor_peak_bytes, tidy.after.l1_tensor_peak_bytes) == (425_984, 212_992)
        assert (tidy.runs_to_end, tidy.clashes, tidy.request_fits, tidy.doubts) == (True, False, None, [])
        assert json.loads(json.dumps(tidy.as_json()))["changes"] == [{"kind": "late"}]

        gate = named(recorded, "gate", "layers[1].mlp")
        for change, memory, size in ((MoveToDram(gate), "DRAM", 350_208), (Retype(gate, "BFLOAT8_B"), "L1", 34_816)):
            answer = run.what_if([change])
            (placed,) = [one for one in answer.after.placements if one.buffer_id == gate]
            assert (placed.memory, placed.bytes_per_bank, kinds(answer)) == (memory, size, ["readers_follow"])
        weight = next(key for key, one in recorded.buffers.items() if (one.role, one.layout) == ("weight", "TILE"))
        assert run.what_if([Retype(weight, "BFLOAT4_B")]).sentence().startswith("The DRAM peak goes from")
        with pytest.raises(ReportError, match="Operation 95 still reads gate"):
            run.what_if([Free(gate, 94)])
        with pytest.raises(ReportError, match="has no buffer 9999"):
            run.what_if([Free(9999)])


def test_a_dry_capture_carries_the_replay_past_the_failure():
    with open_run(packed("decoder_b8_oom")) as run:
        recorded = assert_reproduced(run)
        assert (recorded.before.stop.operation_id, recorded.before.stop.room_bytes) == (76, 213_664)
        # Every size is four times that of batch 2, so the estimated lives must give four times its peak.
        assert recorded.before.l1_tensor_peak_bytes == 4 * 425_984
        one = run.what_if([Free(named(recorded, "gate", "layers[0].mlp"))])
        assert (one.request_fits, one.runs_to_end, one.after.stop.operation_id) == (True, False, 77)
        tidy = run.what_if([FreeLate()])
        assert (tidy.request_fits, tidy.runs_to_end, kinds(tidy)) == (True, True, ["past_failure_estimated"])
        assert tidy.after.l1_tensor_peak_bytes == 4 * 212_992
        (failure,) = run.failures()
        assert "not enough for the whole run: operation 77" in failure.remedy


def test_freeing_or_moving_makes_room_in_a_fragmented_dram():
    with open_run(packed("dram_oom")) as run:
        second = run.buffers()["allocation_id"].tolist()[1]
        assert run.what_if().request_fits is False
        for change in (Free(second), Reallocate(second, 3)):
            answer = run.what_if([change])
            assert (answer.request_fits, answer.runs_to_end, kinds(answer)) == (True, None, ["past_failure"])
        assert run.what_if([Reallocate(second, 2)]).request_fits is False


def test_a_report_that_is_not_reproduced_gets_no_prediction(tmp_path):
    low = L1_END - 8192
    made = op(outputs=[1], buffers=[buffer(low, 2048)], graph=launch("Add", before=[allocate(low, 2048)]))
    with open_run(memory_report(tmp_path, [made], tensors=[tensor(1, low)])) as run:
        answer = run.what_if([Free(1)])
    assert (answer.after, answer.runs_to_end, kinds(answer)) == (None, None, ["not_reproduced"])
    assert f"{low:#x}, where the replay puts it at {L1_END - 2048:#x}" in answer.doubts[0].fact


def test_a_proposal_grows_when_a_later_buffer_would_take_the_freed_room(tmp_path):
    """From the top lie tensors 1, 2 and 3. Only the late tensor 1 seems in the way, but 3 would take its place."""
    slot = L1_SIZE // 10 // 2048 * 2048
    sizes = {1: 6 * slot, 2: slot, 3: 2 * slot}
    tops = {1: L1_END - 6 * slot, 2: L1_END - 7 * slot, 3: L1_END - 9 * slot}

    def making(number, inputs=()):
        held = [buffer(tops[n], sizes[n]) for n in range(1, number + 1)]
        graph = launch("Add", before=[allocate(tops[number], sizes[number])])
        return op(inputs=inputs, outputs=[number], buffers=held, graph=graph)

    message = (
        f"Out of Memory: Not enough space to allocate {6 * slot * 64} B L1 buffer across 64 banks, "
        f"where each bank needs to store {6 * slot} B"
    )
    ops = [making(1), making(2, [1]), making(3, [2]), op("ttnn.tanh", inputs=[3], error=message, duration=0)]
    ops.insert(3, ops[2] | {"inputs": [3], "outputs": [], "graph": launch("Check")})
    with open_run(memory_report(tmp_path, ops, tensors=[tensor(n, tops[n]) for n in tops])) as run:
        assert run.what_if([Free(1)]).request_fits is False
        (failure,) = run.failures()
    assert sorted(row.tensor_id for row in failure.proposal) == [1, 2]
    assert failure.gap_after_bytes == L1_SIZE - 2 * slot


@pytest.mark.thorough(every=3)
@pytest.mark.slow
@pytest.mark.parametrize("name", mock_reports.NORMAL)
def test_each_mock_capture_is_reproduced(name):
    with open_run(packed(name)) as run:
        answer = assert_reproduced(run)
        assert (answer.before.stop is not None) == name.endswith(("oom", "clash"))


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_reproduced_or_says_that_it_is_not(name, sample_cache):
    with open_run(needs.memory_sample(name)) as run:
        if "no_dispatch" in name:
            assert run.what_if().before is None
            return
        # A compiler's report lacks the weights that nothing reads, so its DRAM has holes that are not there.
        is_compiled = name.startswith("xla_llm")
        answer = assert_reproduced(run, ["L1"] if is_compiled else ["L1", "DRAM"])
        assert ("not_reproduced" in kinds(answer)) == is_compiled
        if not answer.before.stop:
            assert answer.before.peaks["L1"] == run.memory_use().peaks["L1"].peak_bytes
