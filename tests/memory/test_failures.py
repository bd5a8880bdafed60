import io
import textwrap
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import needs
from tests.support.build import DEVICE, L1_END, L1_SIZE, L1_START, buffer, launch, memory_report, op, tensor
from ttviz_core import open_run
from ttviz_core.memory import failures, scope
from ttviz_core.memory.out_of_memory import Held, clearing

CLASH = (
    "Statically allocated circular buffers in program 2 clash with L1 buffers on core range [0-0 - 7-7]. "
    "L1 buffer allocated at 163840 and static circular buffer region ends at 367680"
)
TOO_LARGE = (
    "Statically allocated circular buffers on core range [(x=0,y=0) - (x=7,y=7)] grow to 1738528 B "
    "which is beyond max L1 size of 1499136 B"
)
SLOT = L1_SIZE // 7
MIB = 1 << 20
DRAM_START, DRAM_SIZE = 1_048_640, 1_072_693_184
WORMHOLE = DEVICE | {"worker_l1_size": 1_499_136}
SAMPLES = needs.sample_cases(
    "memory/expected.json", lambda index: sorted({k.split("#")[0] for k in index if k[0] != "_"})
)


def no_room(needed, free=None, largest=None, memory="L1"):
    text = (
        f"Out of Memory: Not enough space to allocate {needed * 64} B {memory} buffer across 64 banks, "
        f"where each bank needs to store {needed} B, but bank size is {L1_SIZE} B"
    )
    return (
        text
        if free is None
        else f"{text} (allocated: {L1_SIZE - free} B, free: {free} B, largest free block: {largest} B)"
    )


def whole(path):
    return scope.whole(open_run(path)._database)


def fits(buffers, low, high, needed):
    edges = [low, *(edge for b in sorted(buffers) for edge in (b[0], b[0] + b[1])), high]
    return any(end - start >= needed for start, end in zip(edges[::2], edges[1::2], strict=True))


def crowded(folder, error, **extra):
    """Tensors 1, 3 and 5 fill those of seven slots. Tensor 5 is late, and the failing call reads tensor 1."""
    tensors = [tensor(n, L1_START + n * SLOT) for n in (1, 3, 5)]
    state = {"buffers": [buffer(entry["address"], SLOT) for entry in tensors], "graph": launch("Add")}
    ops = [op(outputs=[1, 3, 5], **state), op(inputs=[1, 5], **state), op(inputs=[3], **state)]
    failing = op("ttnn.matmul", inputs=[1], graph=launch("Matmul", closed=False), error=error, duration=0)
    return whole(memory_report(folder, [*ops, failing], tensors=tensors, **extra))


@pytest.mark.parametrize(
    ("message", "cause", "words"),
    [
        (no_room(500, 800, 300), "fragmentation", "only 300 bytes"),
        (no_room(500, 400, 300), "capacity", "at least 100 B per core"),
        (no_room(500, 400, 300, "DRAM"), "capacity", "at least 100 B per bank"),
        (no_room(500, 0, 0, "L1_SMALL"), "capacity", "l1_small_size"),
        (no_room(500, 0, 0, "TRACE"), "capacity", "trace_region_size"),
        (no_room(500), "capacity_or_fragmentation", "does not say"),
        (no_room(L1_SIZE + 1), "capacity", "can never fit"),
        (CLASH, "clash", "199.1 KiB"),
        (CLASH.replace("circular", "dataflow"), "clash", "199.1 KiB"),
        (TOO_LARGE, "circular_buffers", "233.8 KiB more"),
        (TOO_LARGE.replace("circular", "dataflow"), "circular_buffers", "233.8 KiB more"),
    ],
)
def test_a_pasted_message_alone(message, cause, words, cli):
    wrapped = (
        f"RuntimeError: TT_THROW @ a.cpp:1\ninfo:\n{textwrap.fill(message, 40, break_on_hyphens=False)}\nbacktrace:"
    )
    assert cli("memory", "--error", wrapped, "--json").json()["failures"][0]["cause"] == cause
    assert words in " ".join(cli("memory", "--error", message).out.split())


def test_stdin_and_unusable_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(CLASH))
    assert "clash with a tensor" in cli("memory", "--error", "-").out
    for words, hint in ((["--error", "hello"], "no TT-NN memory error"), ([], "Give a memory report")):
        result = cli("memory", *words)
        assert result.status != 0
        assert hint in result.err


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4), st.booleans()), max_size=7),
    st.integers(0, 3),
    st.integers(1, 20),
)
def test_no_set_is_better_than_the_proposed_one(layout, spare, needed):
    held, top = [], 10
    for gap, size, is_late in layout:
        held.append(Held(top + gap, size, is_late))
        top += gap + size
    subsets = (set(chosen) for count in range(len(held) + 1) for chosen in combinations(held, count))
    enough = [chosen for chosen in subsets if fits(set(held) - chosen, 10, top + spare, needed)]

    def cost(chosen):
        return sum(not b.is_late for b in chosen), len(chosen), sum(b.size for b in chosen)

    proposed = clearing(held[::-1], 10, top + spare, needed)
    if enough:
        assert set(proposed) in enough
        assert cost(proposed) == min(map(cost, enough))
    else:
        assert proposed is None


def clash(address, end):
    return CLASH.replace("163840", str(address)).replace("367680", str(end))


def test_proposals(tmp_path):
    report = crowded(tmp_path, None)

    def proposed(message):
        (failure,) = failures.pasted(message, report)
        assert (failure.operation_id, failure.snapshot_id, len(failure.resident)) == (4, 3, 3)
        return failure.cause, failure.proposal and [row.tensor_id for row in failure.proposal], failure.remedy[:6]

    assert proposed(no_room(2 * SLOT, 4 * SLOT, SLOT)) == ("fragmentation", [5], "Free o")
    assert proposed(no_room(2 * SLOT)) == ("fragmentation", [5], "Free o")
    assert proposed(no_room(5 * SLOT)) == ("capacity", [3, 5], "Take 2")
    # The call's own earlier buffers took three slots.
    assert proposed(no_room(2 * SLOT, SLOT, SLOT)) == ("capacity", [3, 5], "Take 2")
    assert proposed(no_room(L1_SIZE + 1)) == ("capacity", None, "No amo")
    assert proposed(clash(L1_START + SLOT, L1_START + SLOT + 1)) == ("clash", [1], "Take 1")
    assert proposed(clash(L1_START + SLOT, L1_END + 1)) == ("clash", None, "No set")
    assert proposed(TOO_LARGE) == ("circular_buffers", None, "No ten")
    assert failures.pasted(no_room(2 * SLOT), report)[0].proposal[0].action == (
        "Free tensor 5 after operation 2 (net.py:20), its last read, unless later code needs it."
    )


def test_another_error_is_told_as_it_is_and_a_pasted_one_does_not_replace_it(tmp_path):
    report = crowded(tmp_path, "TT_FATAL @ a.cpp:1\ninfo:\nShapes differ\nbacktrace:\n --- frame")
    (failure,) = failures.recorded(report)
    assert (failure.cause, failure.explanation) == ("other", "RuntimeError: Shapes differ")
    assert failure.headline == "Operation 4 (ttnn.matmul, net.py:40) failed."
    assert [row.source for row in failure.resident] == ["net.py:10"] * 3
    assert failures.pasted(CLASH, report)[0].operation_id is None


def test_an_empty_error_in_a_bare_report(tmp_path):
    report = whole(memory_report(tmp_path, [op()], devices=[{"device_id": 0}], errors=[{"operation_id": 7}]))
    (failure,) = failures.recorded(report)
    assert (failure.cause, failure.headline) == ("message_lost", "A call to an unnamed operation failed.")


def test_the_first_operation_fails(tmp_path):
    (failure,) = failures.recorded(whole(memory_report(tmp_path, [op(error=no_room(500, 400, 300))])))
    assert (failure.cause, failure.snapshot_id, failure.resident, failure.proposal) == ("capacity", None, [], None)


@pytest.mark.parametrize(
    ("name", "cause", "operation_id", "snapshot_id", "resident", "proposal"),
    [
        ("wh_oom", "fragmentation", 14, 13, 4, [27]),
        ("wh_oom_legacy", "fragmentation", 15, 15, 4, [52]),
        ("wh_cb_clash", "clash", 12, 12, 10, [33, 30]),
        ("wh_cb_clash_lost_op", "message_lost", None, 11, 10, []),
        ("wh_encoder_hung_legacy", "unfinished", 909, 908, 5, []),
    ],
)
def test_failed_samples(name, cause, operation_id, snapshot_id, resident, proposal, sample_cache):
    (failure,) = failures.recorded(whole(needs.memory_sample(name)))
    assert (failure.cause, failure.operation_id, failure.snapshot_id) == (cause, operation_id, snapshot_id)
    assert (len(failure.resident), [row.tensor_id for row in failure.proposal or ()]) == (resident, proposal)


def test_freeing_the_proposed_set_makes_room_in_wh_oom(sample_cache):
    report = whole(needs.memory_sample("wh_oom"))
    (failure,) = failures.recorded(report)
    assert (failure.request.free_bytes, failure.request.largest_block_bytes) == (844_448, 320_160)
    room = report.query("FROM l1_free WHERE operation_id = 13").one()
    assert (room["free_bytes"], room["largest_gap_bytes"]) == (844_448, 320_160)
    window = report.query("SELECT l1_start, l1_start + l1_capacity_bytes FROM devices").first().values()
    before, removed = ({(r.address, r.bytes_per_bank) for r in rows} for rows in (failure.resident, failure.proposal))
    assert not fits(before, *window, 524_288)
    assert fits(before - removed, *window, 524_288)


def test_a_pasted_message_restores_a_lost_one(sample_cache, cli):
    result = cli("memory", needs.memory_sample("wh_cb_clash_lost_op"), "--error", CLASH, "--json")
    (failure,) = result.json()["ranks"][0]["failures"]
    assert [row["address"] for row in failure["proposal"]] == [163_840, 294_912]
    assert failure["request"]["region_end"] == 367_680


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_the_command_on_every_sample(name, sample_cache, cli):
    text, hosts = cli("memory", needs.memory_sample(name)), cli("memory", needs.memory_sample(name), "--json").json()
    assert text.status == 0
    assert "None" not in text.out
    for host in hosts["ranks"]:
        late = f"{len(host['late_allocations']):,} late L1 allocation"
        assert (late in text.out) == ("shows no allocations" not in text.out)
        assert f"operation {host['l1_peak']['operation_id']} (" in " ".join(text.out.split())


def lost(folder, *later, errors=()):
    """A little is in L1 and DRAM, and then a call fails whose row and message the report lost."""
    held = [buffer(L1_END - SLOT, SLOT), buffer(DRAM_START, MIB, "DRAM")]
    error = {"operation_id": 0, "operation_name": "ttnn.matmul", "error_type": "incomplete_operation"}
    return whole(memory_report(folder, [op(buffers=held), *later], devices=[WORMHOLE], errors=[error, *errors]))


def no_dram(needed, allocated, largest, bank=DRAM_SIZE):
    return (
        f"Out of Memory: Not enough space to allocate {needed * 12} B DRAM buffer across 12 banks, where each bank "
        f"needs to store {needed} B, but bank size is {bank} B (allocated: {allocated} B, free: {bank - allocated} B, "
        f"largest free block: {largest} B)"
    )


def test_a_pasted_error_is_adopted_only_if_it_fits_the_report(tmp_path):
    report = lost(tmp_path)
    misfits = {
        no_dram(500 * MIB, 300 * MIB, 400 * MIB): "300 MiB of DRAM in use per bank, and the report has 1 MiB",
        no_dram(500 * MIB, 300 * MIB, 400 * MIB).split(", but")[0]: "it found no room for 500 MiB",
        no_dram(5000 * MIB, MIB, MIB, bank=4_277_141_376): "its chip has 4,277,141,376 bytes",
        no_room(L1_SIZE, L1_SIZE - 32, 64): "32 B of L1 in use per core",
        clash(L1_END - 32, L1_END): "the report has none there",
    }
    for message, reason in misfits.items():
        (failure,) = failures.pasted(message, report)
        assert failure.headline.startswith("The message does not fit this report")
        assert reason in failure.headline
        assert (failure.resident, failure.proposal) == ([], None)
    (failure,) = failures.pasted("Program size (9) too large for kernel config buffer (8) on TENSIX", report)
    assert "cannot confirm" in failure.headline
    fitting = no_room(7 * SLOT, 6 * SLOT, 6 * SLOT)
    first, second = failures.pasted(f"{no_dram(500 * MIB, 300 * MIB, MIB)}\n{fitting}", report)
    assert (first.proposal, [row.address for row in second.proposal]) == (None, [L1_END - SLOT])


@pytest.mark.parametrize("trace_region", [0, 100 * MIB])
def test_dram_starts_below_its_lowest_buffer(tmp_path, trace_region):
    address = DRAM_START + 400 * MIB
    made = op(outputs=[2], buffers=[buffer(address, 300 * MIB, "DRAM")])
    failing = op(error=no_dram(500 * MIB, 300 * MIB, 400 * MIB, DRAM_SIZE - trace_region), duration=0)
    report = memory_report(tmp_path, [made, failing], tensors=[tensor(2, address, "DRAM")], devices=[WORMHOLE])
    (failure,) = failures.recorded(whole(report))
    assert (failure.cause, failure.addresses) == ("fragmentation", (DRAM_START, 1024 * MIB - trace_region))
    assert "is enough" in failure.remedy
    assert failure.remedy.startswith("Free or move 1 buffer (300 MiB per bank)")
    assert [row.action[:13] for row in failure.proposal] == ["Move tensor 2"]


def test_moving_is_offered_only_where_it_closes_the_hole(tmp_path):
    # Tensor 5 would go to the top slot, which leaves only two free below it.
    (failure,) = failures.recorded(crowded(tmp_path, no_room(3 * SLOT, 4 * SLOT, SLOT)))
    assert [row.tensor_id for row in failure.proposal] == [5]
    assert "move" not in failure.remedy


def test_room_is_not_called_enough_when_the_report_lacks_buffers(tmp_path):
    (failure,) = failures.recorded(crowded(tmp_path, no_room(2 * SLOT, SLOT, SLOT)))
    assert "enough" not in failure.remedy
    assert "does not show where another 585.9 KiB" in failure.remedy


@pytest.mark.parametrize("is_listed", [False, True])
def test_pytest_printing_a_tensor_is_no_second_failure(tmp_path, is_listed):
    error = {"operation_id": 2, "operation_name": "ttnn::to_string", "error_type": "incomplete_operation"}
    report = lost(tmp_path, *[op("ttnn::to_string", duration=0)] * is_listed, errors=[error])
    (failure,) = failures.recorded(report)
    assert (failure.headline, failure.snapshot_id) == ("A call to ttnn.matmul failed.", 1)
    assert open_run(tmp_path).memory_doubts() == []


def test_printing_a_tensor_can_be_the_only_failure(tmp_path):
    (failure,) = failures.recorded(whole(memory_report(tmp_path, [op(), op("ttnn::to_string", error="boom")])))
    assert failure.operation_id == 2
