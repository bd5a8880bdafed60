"""What a stretch of operations does: whether it computes, and whether it reads the same weights as another."""

import re
from collections.abc import Sequence
from itertools import accumulate

from ttviz_core.structure.stacks.replay import Operation

_LOADS = re.compile(r"[.:](from_torch|as_tensor|load_tensor|to_device)$")
_MOVES = re.compile(r"[.:](to_torch|from_device|deallocate|to_layout|to_dtype|synchronize_device|copy_host_to\w+)$")


class Work:
    def __init__(self, operations: Sequence[Operation]) -> None:
        self._operations = operations
        computes = (not (_LOADS.search(op.name) or _MOVES.search(op.name)) for op in operations)
        self._computed = [0, *accumulate(map(int, computes))]
        self._made_at: dict[int, int] = {}
        for position, operation in enumerate(operations):
            for tensor in operation.outputs:
                self._made_at.setdefault(tensor, position)

    def computes(self, start: int, end: int) -> bool:
        """False where tensors are only loaded, read back or freed."""
        return self._computed[end] > self._computed[start]

    def period(self, spans: Sequence[range]) -> int:
        """How many of these turns are different modules. Later ones read the same weights again: another pass."""
        weights = [self._weights(span, spans[0].start) for span in spans]
        period = next((turn for turn in range(1, len(spans)) if weights[turn] and weights[turn] <= weights[0]), None)
        if period is None or not all(weights[turn] <= weights[turn % period] for turn in range(period, len(spans))):
            return len(spans)
        # Layers that load their weights as they go have only masks and the like in common.
        loads = sum(bool(_LOADS.search(self._operations[position].name)) for position in spans[period])
        return period if loads < len(weights[period]) else len(spans)

    def _weights(self, span: range, before: int) -> set[int]:
        """Tensors that are older than the loop, and are never what an operation acts on."""
        inputs = [self._operations[position].inputs for position in span]
        read = {tensor for tensors in inputs for tensor in tensors[1:]} - {tensors[0] for tensors in inputs if tensors}
        return {tensor for tensor in read if self._made_at.get(tensor, -1) < before}
