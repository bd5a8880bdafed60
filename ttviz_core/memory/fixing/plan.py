"""Searches, on the allocator's replay, for the fewest lines that make a run fit or give it its lowest peak."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ttviz_core.basics import units
from ttviz_core.engine.database import Database
from ttviz_core.memory.answers.what_if import Buffer, WhatIf
from ttviz_core.memory.fixing import sites
from ttviz_core.memory.fixing.sites import Site, Sites
from ttviz_core.memory.replay import what_if
from ttviz_core.memory.replay.playback import Outcome
from ttviz_core.memory.replay.replayer import Replayer
from ttviz_core.memory.scope import HostOperations

Goal = Callable[[Outcome], bool]

# Each stage of the search may replay this many calls in all, so a long run takes no more tries than a second's worth.
_MOST_CALLS = 100_000
_FEWEST_TRIES = 12
# Some ops check the free L1 themselves, and refuse in words that give no request to replay.
_SHORT_OF_L1 = "SELECT 1 FROM errors WHERE rank = $rank AND regexp_matches(message, '(?i)circular buffer|L1 sp')"
_MADE: WeakKeyDictionary[Database, dict[int, tuple[Replayer, "Plan"]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Plan:
    """`chosen` has each line with the buffers that it acts on, and `trial` is the replay of all that they do."""

    memory: str
    chosen: dict[Site, list[Buffer]]
    trial: WhatIf

    def offer(self) -> str | None:
        """For the advice on a failed run."""
        if not self.chosen or not self.trial.before or not self.trial.before.stop:
            return None
        patch = f"`ttviz fix` writes a patch of {units.count(len(self.chosen), 'line')}"
        if self.trial.runs_to_end:
            return f"{patch}, with which the run should reach its end."
        if self.trial.after and self.trial.after.stop:
            return f"{patch} that gets past this request, though not to the end of the run."
        return f"{patch} that makes room for this request, and may be enough for the rest."


def of(scope: HostOperations, replayer: Replayer) -> Plan:
    made = _MADE.setdefault(scope.database, {})
    if scope.rank not in made or made[scope.rank][0] is not replayer:
        made[scope.rank] = replayer, _plan(scope, replayer)
    return made[scope.rank][1]


def _plan(scope: HostOperations, replayer: Replayer) -> Plan:
    memory, rooms = replayer.main_memory, replayer.program.rooms
    if memory not in rooms:
        return Plan(memory, {}, what_if.answer(replayer, []))
    known = sites.replayed(scope, replayer.program)
    search = _Search(replayer, known)
    if replayer.baseline.stop:
        chosen = search.to_fit() if replayer.program.is_whole else search.best_chance(memory)
    elif not replayer.program.is_whole and scope.query(_SHORT_OF_L1).rows():
        chosen = search.everything(memory)
    else:
        has_l1 = any(one.memory == "L1" and one.tensor_id is not None for one in known.buffers.values())
        memory = "L1" if has_l1 or "DRAM" not in rooms else "DRAM"
        chosen = search.to_lower(memory)
    freed = known.freed(chosen)
    acted_on = {
        site: [one for one in known.holding(site) if one.buffer_id in freed] or known.holding(site) for site in chosen
    }
    return Plan(memory, acted_on, what_if.answer(replayer, known.changes(chosen)))


class _Search:
    def __init__(self, replayer: Replayer, known: Sites) -> None:
        self._replayer, self._known = replayer, known
        self._tries = max(_FEWEST_TRIES, _MOST_CALLS // max(1, len(replayer.program.calls)))
        self._gains: dict[Site, dict[str, int]] = {}
        for buffer_id, (_, needed) in known.freed(known.frees).items():
            buffer = known.buffers[buffer_id]
            for site in needed if buffer.memory in replayer.program.rooms else ():
                gains = self._gains.setdefault(site, {})
                gains[buffer.memory] = max(gains.get(buffer.memory, 0), buffer.bytes_per_bank)

    def to_lower(self, memory: str) -> list[Site]:
        pool = self._pool(memory)
        before, best = self._replayer.baseline, self._play(pool)
        if best.peaks[memory] >= before.peaks[memory]:
            return []
        # Where circular buffers are unknown, the true peak may lie wherever the tensors' is.
        is_partial = memory == "L1" and not all(one.is_sized for one in before.launches)

        def is_as_low(outcome: Outcome) -> bool:
            if is_partial and outcome.l1_tensor_peak_bytes > best.l1_tensor_peak_bytes:
                return False
            return not outcome.stop and outcome.peaks[memory] <= best.peaks[memory]

        return self._fewest(pool, is_as_low)

    def to_fit(self) -> list[Site]:
        """To the run's end, or else as far as these lines can take it."""
        pool = self._with_a_move(self._pool(*self._replayer.program.rooms))
        best = self._play(pool)
        if not best.stop:
            return self._fewest(pool, lambda outcome: not outcome.stop and self._is_as_roomy(outcome, best))
        # More frees can leave worse holes than a few do.
        if few := self._smallest_set(pool, lambda outcome: not outcome.stop, len(pool)):
            return few
        return pool if best.request_fits else []

    def everything(self, memory: str) -> list[Site]:
        """Every line that frees something there, also those still ahead of the run."""
        ahead = [
            site
            for site in self._known.frees
            if site.unreached and all(one.memory == memory for one in self._known.holding(site))
        ]
        return list(dict.fromkeys([*self._pool(memory), *ahead]))

    def best_chance(self, memory: str) -> list[Site]:
        """Nothing tells what the rest of the run needs, so no line that helps is left out."""
        pool = self._with_a_move(self.everything(memory))
        if self._play(pool).request_fits:
            return pool
        return self._smallest_set(pool, lambda outcome: outcome.request_fits, len(pool)) or []

    def _pool(self, *memories: str) -> list[Site]:
        """The lines that free something there, those with the largest buffer first."""
        gains = {site: max(own.get(memory, 0) for memory in memories) for site, own in self._gains.items()}
        return sorted(filter(gains.__getitem__, gains), key=lambda site: -gains[site])

    def _with_a_move(self, frees: list[Site]) -> list[Site]:
        """Adds one `ttnn.move` if that closes a hole at which the frees alone would stop."""
        if not self._play(frees).stop:
            return frees
        for move in self._known.moves[: self._tries]:
            place = (move.source_file, move.function, move.variable)
            pool = [*(site for site in frees if (site.source_file, site.function, site.variable) != place), move]
            if not self._play(pool).stop:
                return pool
        return frees

    def _is_as_roomy(self, outcome: Outcome, best: Outcome) -> bool:
        """A launch of unknown size needs room for the largest known one, unless no edit gives it that much."""
        largest = max((one.launch.scratch_bytes or 0 for one in best.launches), default=0)
        unsure = {id(one) for one in what_if.unsure_launches(self._replayer.baseline, outcome)}
        return all(
            one.room_bytes >= min(other.room_bytes, largest)
            for one, other in zip(outcome.launches, best.launches, strict=False)
            if id(one) in unsure
        )

    def _fewest(self, pool: list[Site], goal: Goal) -> list[Site]:
        kept = self._thinned(pool, goal) if goal(self._play(pool)) else None
        return self._smallest_set(pool, goal, len(kept or pool)) or kept or []

    def _thinned(self, pool: list[Site], goal: Goal) -> list[Site]:
        """Leaves out what the goal can do without, from the small end: first in halves, at last one by one."""
        kept, tries, size = pool, self._tries, len(pool)
        while size > 1:
            size = math.ceil(size / 2)
            for end in range(len(kept), 0, -size)[:tries]:
                fewer, tries = [*kept[: max(0, end - size)], *kept[end:]], tries - 1
                kept = fewer if goal(self._play(fewer)) else kept
        return kept

    def _smallest_set(self, pool: list[Site], goal: Goal, most: int) -> list[Site] | None:
        """Tries all sets of one line, then of two, for as long as that is quick. The lowest peak breaks a tie."""
        tries = self._tries
        for size in range(1, most + 1):
            tries -= math.comb(len(pool), size)
            if tries < 0:
                break
            trials = ((list(some), self._play(some)) for some in itertools.combinations(pool, size))
            enough = [(outcome.peaks[self._replayer.main_memory], some) for some, outcome in trials if goal(outcome)]
            if enough:
                return min(enough, key=lambda found: found[0])[1]
        return None

    def _play(self, chosen: Sequence[Site]) -> Outcome:
        return self._replayer.play(self._known.changes(chosen))
