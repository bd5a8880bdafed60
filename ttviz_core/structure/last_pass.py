"""Finds the last whole pass over a model in a trace that may also hold warm-ups, cut-off passes and other ops."""

from collections.abc import Hashable, Sequence

from ttviz_core.basics.align import Item, Pair, align
from ttviz_core.basics.repetition import apart, end_distances

# A pass may differ from the best one by this share of its ops and still count as whole.
_PASS_TOLERANCE = 0.1
_MOST_RIVALS = 3
# Ops this near to either end of a pass are the ones that rows outside it can be mistaken for.
_EDGE_OPS = 3


def last_whole(model: list[Item], trace: list[Item]) -> tuple[list[Pair], int]:
    """Index pairs of the model's ops and their rows in the last whole pass, and the number of whole passes."""
    search = _Search(model, trace)
    ends = search.ends()
    if padded := _padded_pass(model, trace, ends[-1]):
        return padded, len(ends) + 1
    pairs = search.last_pass(ends)
    if len(ends) > 1 and _missing_tail(model, pairs) > 1:
        earlier = search.last_pass(ends[:-1])
        if _missing_tail(model, earlier) < _missing_tail(model, pairs):
            return earlier, len(ends) - 1
    return pairs, len(ends)


class _Search:
    """Ops are told apart by shape too, unless the two reports state their shapes differently."""

    def __init__(self, model: list[Item], trace: list[Item]) -> None:
        self.model, self.trace = model, trace
        self.slack = max(1, int(_PASS_TOLERANCE * len(model)))
        # A name that only one side uses may be a renamed op, so all such names count as one.
        shared = {item.name for item in model} & {item.name for item in trace}
        ours, theirs = ([Item(name if name in shared else "", shape) for name, shape in ops] for ops in (model, trace))
        self.pattern: Sequence[Hashable] = [item.name for item in ours]
        self.text: Sequence[Hashable] = [item.name for item in theirs]
        self.distances = end_distances(self.pattern, self.text)
        if any(item.shape for item in trace):
            by_shape = end_distances(ours, theirs)
            if min(by_shape) <= min(self.distances) + self.slack:
                self.pattern, self.text, self.distances = ours, theirs, by_shape

    def ends(self) -> list[int]:
        """Where the passes end in the trace."""
        size, best = len(self.model), min(self.distances)
        limit = min(best + self.slack, max(best, size // 2))
        fits = [end for end, distance in enumerate(self.distances) if end and distance <= limit]
        # A model of many equal layers nearly fits after every layer, so the closest fits take their rows first.
        fits.sort(key=self.distances.__getitem__)
        ends = apart(fits, max(1, size - limit))
        if not ends:
            return [len(self.trace)]
        # A partial warm-up can only seem whole by borrowing the first rows of the pass after it.
        is_closer = len(ends) > 1 and self.distances[ends[-1]] < self.distances[ends[-2]]
        if is_closer and self._start(0, ends[-1]) < self._floor(ends):
            del ends[-2]
        # A model of two equal halves also fits across the edge of a partial pass. The rows around tell which is meant.
        floor = self._floor(ends)
        nearby = [end for end in fits if end - floor >= size - limit and abs(end - ends[-1]) < size]
        rivals = apart([ends[-1], *nearby], max(5, size // 4), most=_MOST_RIVALS)
        if len(rivals) > 1:
            ends[-1] = min(rivals, key=lambda end: (*self._unexplained(floor, end), -end))
        return ends

    def last_pass(self, ends: list[int]) -> list[Pair]:
        floor, end = self._floor(ends), ends[-1]
        start = self._start(floor, end)
        pairs = self._aligned(start, end)
        # Extra or renamed rows near an end cost more than giving up the ops there, so those are looked for further out.
        if missing := _missing_tail(self.model, pairs):
            for reach in (end + missing, end + missing + max(2, missing)):
                if len(longer := self._aligned(start, reach)) > len(pairs):
                    pairs, end = longer, reach
        if pairs and (missing := pairs[0][0]):
            pairs = max(pairs, self._aligned(max(floor, pairs[0][1] - missing), end), key=len)
        return pairs

    def _floor(self, ends: list[int]) -> int:
        """The first row that can belong to the last of these passes."""
        return max(0, ends[-2] - self.distances[ends[-2]]) if len(ends) > 1 else 0

    def _start(self, floor: int, end: int) -> int:
        """Where the pass begins: on a tie, at the row that lets most ops match."""
        from rapidfuzz.distance import LCSseq

        window = self.text[max(floor, end - 2 * len(self.model)) : end]
        distances = end_distances(self.pattern[::-1], window[::-1], anchored=True)
        best = min(distances)
        tied = [end - length for length, distance in enumerate(distances) if distance == best]
        return max(tied[0], tied[-1], key=lambda start: LCSseq.similarity(self.pattern, self.text[start:end]))

    def _unexplained(self, floor: int, end: int) -> tuple[int, int]:
        """The edits that make the rows from `floor` on a pass between partial passes, and how many those are."""
        start, longest = self._start(floor, end), 2 * len(self.model)
        edits = end_distances(self.pattern, self.text[start:end], anchored=True)[-1]
        partial = 0
        for rows in (self.text[floor:start], self.text[end:]):
            fewest = min(end_distances(rows[:longest], self.pattern, anchored=True)) + len(rows[longest:])
            edits += fewest
            if 2 * fewest < len(rows):
                partial += 1
        return edits, partial

    def _aligned(self, start: int, end: int) -> list[Pair]:
        """Without the pairs at either end that lie beyond other rows and are not the model's own."""
        model, trace = self.model, self.trace
        pairs = [(i, start + j) for i, j in align(model, trace[start:end])]
        opening = [item.name for item in model[:2]]
        for k in range(max(1, len(pairs) - _EDGE_OPS), len(pairs)):
            j, after = pairs[k][1], pairs[k - 1][1] + 1
            is_next_pass = [item.name for item in trace[after : after + 2]] == opening
            if j > after and (is_next_pass or all(self._differ(*pair) for pair in pairs[k:])):
                del pairs[k:]
                break
        for k in range(min(_EDGE_OPS, len(pairs) - 1), 0, -1):
            if pairs[k][1] > pairs[k - 1][1] + 1 and all(self._differ(*pair) for pair in pairs[:k]):
                return pairs[k:]
        return pairs

    def _differ(self, i: int, j: int) -> bool:
        return self.pattern[i] != self.text[j]


def _padded_pass(model: list[Item], trace: list[Item], start: int) -> list[Pair] | None:
    """A whole pass right after `start`, with too many extra rows to have been counted as one."""
    pairs = [(i, start + j) for i, j in align(model, trace[start : start + 2 * len(model)])]
    agreeing = sum(model[i].name == trace[j].name for i, j in pairs)
    return pairs if agreeing >= len(model) - 1 and not _missing_tail(model, pairs) else None


def _missing_tail(model: Sequence[Item], pairs: list[Pair]) -> int:
    return len(model) - 1 - pairs[-1][0] if pairs else len(model)
