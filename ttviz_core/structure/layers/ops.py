"""An op as the search for layers sees it. Only its name is needed; shapes sharpen the search."""

import functools
import re
from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    """Patterns for the names of traces and of memory reports, in lower case and without `_`. The first match wins."""

    NORM_END = "norm.*postallgather"
    NORM = "layernorm|rmsnorm|rmsallgather|fusedrms"
    ATTENTION = "sdpa|scaleddotproduct|flash.*(mla|attention)|attentiondecode"
    SOFTMAX = "softmax"
    EXPERTS = "sparsematmul|expertffn|moecompute|moegpt"
    MATMUL = "matmul|linear$"
    ROUTING = "moe|expert|alltoall(dispatch|combine)"
    TOP_K = "topk"
    SAMPLING = "argmax|sampling"
    POSITIONAL = "rotary|(update|fill).*cache"
    EMBEDDING = "^embedding"
    CONV = "conv(?!ert)"
    COLLECTIVE = "allgather|reducescatter|allreduce"
    ADD = "^add$|binary"
    MEAN = "^(mean|sum|reduce)"
    ROOT = "rsqrt"
    SLICING = "slicewrite|paddedslice"
    SPLIT = "^slice|^split|^chunk|getitem"
    CONCAT = "^concat$"
    UNTILIZE = "untilize|tolayout"
    MOVE = (
        "shard|^move|^copy|^clone|halo|tilize|typecast|reshape|view|transpose|permute|slice|concat|^pad|squeeze"
        "|memoryconfig|allocate|device(tensor)?$|torch$|^cpu$"
    )
    OTHER = ""


MULTIPLYING = (Kind.MATMUL, Kind.EXPERTS)
WEIGHTED = (*MULTIPLYING, Kind.CONV)


class Op(NamedTuple):
    """`shape` is that of the first input. `joins_residual` marks a norm that lies on the residual path."""

    name: str
    shape: tuple[int | None, ...] | None = None
    joins_residual: bool = False


class Place(NamedTuple):
    """Where an op lies in the model. The head, and an attention that is profiled alone, lie in no layer."""

    layer: int | None = None
    part: str | None = None

    @property
    def module(self) -> str | None:
        if self.layer is None:
            return self.part if self.part in ("head", "sampling") else None
        return f"layer[{self.layer}].{self.part}" if self.part else f"layer[{self.layer}]"


NOWHERE = Place()


@functools.lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    bare = re.split(r"::|\.|\(torch\) ", name)[-1].lower().replace("_", "").removesuffix("deviceoperation")
    return next(kind for kind in Kind if re.search(kind.value, bare))
