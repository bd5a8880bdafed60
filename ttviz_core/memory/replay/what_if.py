"""Sets a replay with changes beside the one without, and says where it cannot know."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ttviz_core.basics import units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.memory.answers.changes import Change, Free, FreeLate, MoveToDram, Retype
from ttviz_core.memory.answers.what_if import Replayed, WhatIf
from ttviz_core.memory.replay.playback import Launched, Outcome
from ttviz_core.memory.replay.program import Allocate, Program
from ttviz_core.memory.replay.replayer import Replayer

_DRY_REMEDY = "Record it with `ttviz record`, which adds a dry capture."


def answer(replayer: Replayer, changes: Sequence[Change]) -> WhatIf:
    program, before = replayer.program, replayer.baseline
    addresses = {memory: (room.start, room.end) for memory, room in program.rooms.items()}
    needed = _memories_at_stake(replayer, changes)
    if lacking := [memory for memory in replayer.mismatches if memory in needed]:
        doubts = [_not_reproduced(memory, replayer.mismatches[memory]) for memory in lacking]
        return WhatIf(changes=list(changes), doubts=doubts, buffers=program.buffers, addresses=addresses)
    after = replayer.play(changes) if changes else before
    unsure = unsure_launches(before, after)
    fills_unknown_dram = "DRAM" not in program.rooms and any(isinstance(one, MoveToDram) for one in changes)
    clashes = runs_to_end = None
    if after.stop:
        clashes = True if after.stop.kind == "clash" else None
        runs_to_end = False
    elif program.is_whole and not unsure and not fills_unknown_dram:
        clashes, runs_to_end = False, True
    doubts = [
        *(_not_reproduced(memory, reason) for memory, reason in replayer.mismatches.items() if memory != "L1_SMALL"),
        *_about_the_end(program, changes),
        *_about_launches(unsure, after),
        *_about_followers(program, changes),
        *(_about_unasked(program, replayer.main_memory) if changes else ()),
    ]
    return WhatIf(
        changes=list(changes),
        doubts=doubts,
        before=_replayed(before, program),
        after=_replayed(after, program),
        request_fits=after.request_fits if before.stop and after.room_at_failure is not None else None,
        clashes=clashes,
        runs_to_end=runs_to_end,
        is_estimated=program.is_continued or any(isinstance(change, MoveToDram | Retype) for change in changes),
        buffers=program.buffers,
        addresses=addresses,
    )


def unsure_launches(before: Outcome, after: Outcome) -> list[Launched]:
    """Launches whose circular buffers are of unknown size, and that did not run or had more room when they did."""
    return [
        one
        for one, recorded in zip_longest(after.launches, before.launches[: len(after.launches)])
        if not one.is_sized and (recorded is None or one.room_bytes < recorded.room_bytes)
    ]


def _memories_at_stake(replayer: Replayer, changes: Sequence[Change]) -> set[str]:
    buffers = replayer.program.buffers
    ids = [change.buffer_id for change in changes if not isinstance(change, FreeLate)]
    return {replayer.main_memory, *(buffers[key].memory for key in ids if key in buffers)}


def _replayed(outcome: Outcome, program: Program) -> Replayed:
    is_partial = not program.is_whole or outcome.stop is not None
    return Replayed(
        peaks=outcome.peaks,
        l1_peak_operation_id=outcome.l1_peak_operation_id,
        l1_tensor_peak_bytes=outcome.l1_tensor_peak_bytes,
        is_lower_bound=is_partial or not all(one.is_sized for one in outcome.launches),
        stop=outcome.stop,
        placements=sorted(outcome.placements, key=lambda one: (one.first_operation_id, one.memory, one.address)),
    )


def _not_reproduced(memory: str, reason: str) -> Doubt:
    fact = f"The replay does not reproduce this report's {memory}, so it predicts nothing there: {reason}."
    return Doubt("not_reproduced", f"{memory} cannot be replayed", fact, "Record the whole run with `ttviz record`.")


def _about_the_end(program: Program, changes: Sequence[Change]) -> Iterator[Doubt]:
    if program.is_continued:
        fact = (
            "Past the failure, sizes and reads come from the dry capture. "
            "When Python lets go of each tensor is estimated from the source."
        )
        yield Doubt("past_failure_estimated", "The rest of the run is estimated", fact, "Record it again to confirm.")
    if not program.is_whole:
        fact = "The capture ends before the program does, so what the rest of it needs is unknown."
        if any(isinstance(change, Free | FreeLate) for change in changes):
            fact += " It may also read a tensor that is freed here."
        yield Doubt("past_failure", "The rest of the run is unknown", fact, "" if program.is_continued else _DRY_REMEDY)


def _about_launches(unsure: list[Launched], after: Outcome) -> Iterator[Doubt]:
    if adapting := [one for one in unsure if one.launch.scratch_bytes is not None]:
        fact = (
            f"{_places(adapting)} has no program config, and too little room for its usual blocks. "
            "It may choose smaller ones, or fail."
        )
        yield Doubt(
            "blocks_follow_l1", "An operation chooses its blocks by the free L1", fact, "Give it a program_config."
        )
    if unknown := [one for one in unsure if one.launch.scratch_bytes is None]:
        tightest = min(unknown, key=lambda one: one.room_bytes)
        operations = units.count(len({one.call.operation_id for one in unknown}), "operation")
        fact = (
            f"No capture shows the circular buffers of {operations}. "
            f"The least room that they have is {units.size(tightest.room_bytes)} per core, "
            f"at operation {tightest.call.operation_id} ({tightest.call.name})."
        )
        yield Doubt("unknown_scratch", "Some circular buffers are unknown", fact)
    elif not adapting and not all(one.is_sized for one in after.launches):
        fact = "The size of some circular buffers is unknown, but each has at least the room in which it ran."
        yield Doubt("incomplete_peak", "The true L1 peak may be higher", fact)


def _places(launches: list[Launched]) -> str:
    first, others = launches[0].call, len({one.call.operation_id for one in launches}) - 1
    like = f", like {units.count(others, 'later one')}," if others else ""
    return f"Operation {first.operation_id} ({first.name}){like}"


def _about_followers(program: Program, changes: Sequence[Change]) -> Iterator[Doubt]:
    remade = [program.buffers[one.buffer_id] for one in changes if isinstance(one, MoveToDram | Retype)]
    if remade:
        names = units.listing(list(dict.fromkeys(buffer.name for buffer in remade)))
        fact = (
            f"The replay changes only {names}. An operation's output takes its input's memory and type unless the "
            "call sets them, and its circular buffers follow both, so later figures may differ."
        )
        if any(buffer.shard_cores for buffer in remade):
            fact += " An operation that expects a sharded input may also refuse another."
        yield Doubt("readers_follow", "Other buffers may follow the change", fact, "Record it again to confirm.")


def _about_unasked(program: Program, memory: str) -> Iterator[Doubt]:
    steps = (step for call in program.calls[1:] for step in call.steps)
    pinned = (program.buffers[step.buffer_id] for step in steps if isinstance(step, Allocate) and step.is_pinned)
    if count := sum(buffer.memory == memory and not buffer.is_preloaded for buffer in pinned):
        fact = (
            f"The report shows {units.count(count, 'buffer')} in {memory} without the request for it. "
            "The replay leaves those at their recorded addresses, although a change may move them."
        )
        yield Doubt("unasked_buffers", "Some addresses are not replayed", fact, "Record it with `ttviz record`.")
