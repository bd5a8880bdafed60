"""The Python call behind an op."""

import re

from ttviz_core.perf.advice.facts import OpFacts

# The first match wins.
_CALLS = {
    "MinimalMatmul": "ttnn.experimental.minimal_matmul",
    "SparseMatmul": "ttnn.sparse_matmul",
    "^Matmul": "ttnn.matmul",
    "Conv2d|OptimizedConv": "ttnn.conv2d",
    "RingJoint": "ttnn.transformer.ring_joint_scaled_dot_product_attention",
    "(?i)(SDPA|ScaledDotProductAttention)Decode": "ttnn.transformer.scaled_dot_product_attention_decode",
    "^(SDPA|ScaledDotProductAttention)": "ttnn.transformer.scaled_dot_product_attention",
    "^LayerNormPreAllGather": "ttnn.rms_norm_pre_all_gather or ttnn.layer_norm_pre_all_gather",
    "^LayerNormPostAllGather": "ttnn.rms_norm_post_all_gather or ttnn.layer_norm_post_all_gather",
    "^LayerNorm": "ttnn.layer_norm or ttnn.rms_norm",
    "^AllGather(?!Matmul)": "ttnn.all_gather",
    "^ReduceScatter": "ttnn.reduce_scatter",
    "^AllReduce": "ttnn.all_reduce",
    "^Reshape": "ttnn.reshape",
    "^(Tilize|Untilize)": "ttnn.to_layout",
    "^(Reshard|InterleavedToSharded|ShardedToInterleaved)": "ttnn.to_memory_config",
    "^ArgMax": "ttnn.argmax",
    "^TopK": "ttnn.topk",
}
_NAMED_ALIKE = re.compile(
    "(Transpose|Permute|Concat|Slice|Pad|Repeat|Clone|Copy|Move|Typecast|Softmax|GroupNorm|GridSample|Scatter|Gather)"
    "(Device)?(Operation)?"
)


def by_op_code(op_code: str) -> str:
    if alike := _NAMED_ALIKE.fullmatch(op_code):
        return "ttnn." + re.sub("(?<=[a-z])(?=[A-Z])", "_", alike[1]).lower()
    known = (call for pattern, call in _CALLS.items() if re.search(pattern, op_code))
    return next(known, f"the call that launches {op_code}")


def of(op: OpFacts) -> str:
    """The memory report knows the call. A trace alone gives the one that usually launches such an op."""
    if op.recorded_call and op.recorded_call.startswith("ttnn."):
        return op.recorded_call
    call = by_op_code(op.op_code)
    if call == "ttnn.matmul":
        weights = op.tensors.get("INPUT_1")
        is_shared = weights.is_one_matrix if weights else "b={" not in op.label
        if is_shared and op.is_among_convolutions:
            return "ttnn.linear, or a 1×1 ttnn.conv2d"
        if "INPUT_2" in op.tensors:
            return "ttnn.linear"
        return "ttnn.linear or ttnn.matmul" if is_shared else call
    if call.startswith("ttnn.layer_norm or") and (kind := op.setting("norm_type")):
        return "ttnn.rms_norm" if "RMS" in kind else "ttnn.layer_norm"
    return call
