"""Chooses up to three configs for a slow matmul, and says why."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.perf.advice import calls
from ttviz_core.perf.advice.configs import blocks, layouts, matmul, program
from ttviz_core.perf.advice.configs.layouts import Layout
from ttviz_core.perf.advice.configs.matmul import Matmul
from ttviz_core.perf.advice.configs.program import Program
from ttviz_core.perf.advice.facts import OpFacts
from ttviz_core.perf.answers.configs import MatmulConfigs, ProposedConfig

_MOST = 3
_OWN_ACTIVATION, _CALL_ACTIVATION = "program_config.fused_activation", "user_fused_activation"
_UNTIMED = (
    "These follow ttnn's rules for the op's tensors, but none has been timed. "
    "The model's other tensors may leave too little L1 for one."
)
_ADD_MEMORY_REPORT = "Open the run with its memory report, which has the shards."

_Reasoned = tuple[Program, str]


def propose(op: OpFacts) -> MatmulConfigs | None:
    """None for an op that takes no matmul's program_config, or that is near a limit of the chip."""
    if not _is_slow_matmul(op):
        return None
    known = _read(op)
    if isinstance(known, str):
        return MatmulConfigs(op.id, [], [known])
    chosen = _choose(known)
    proposals = [ProposedConfig(config.code(_activation(op)), reason) for config, reason in chosen]
    opening = _cautions(op) if chosen else ["No other config is known to be legal and worth a run."]
    return MatmulConfigs(op.id, proposals, [*opening, *_limits(known)])


def first_layout(op: OpFacts) -> Layout | None:
    """The first of the proposals that deals the work out anew."""
    known = _read(op)
    return next(iter(_layouts(known)), None) if isinstance(known, Matmul) and _is_slow_matmul(op) else None


def _is_slow_matmul(op: OpFacts) -> bool:
    # A 1×1 convolution runs as a matmul, but takes none of a matmul's arguments.
    if not op.named("^(Sparse)?Matmul(DeviceOperation)?$") or "conv" in (op.recorded_call or ""):
        return False
    return bool(op.device_time_us) and (op.bound in (None, "SLOW") or (op.bound == "FLOP" and op.leaves_cores_idle))


def _read(op: OpFacts) -> Matmul | str:
    if _fused_attribute(op) and not _activation(op):
        return "Its fused activation cannot be read from the trace, and a config without it would change the result."
    return matmul.read(op)


def _fused_attribute(op: OpFacts) -> str | None:
    """Without a core_grid, ttnn runs the call's activation as an op of its own."""
    if op.attributes.get(_OWN_ACTIVATION):
        return _OWN_ACTIVATION
    return _CALL_ACTIVATION if op.attributes.get(_CALL_ACTIVATION) and op.setting("user_core_coord") else None


def _activation(op: OpFacts) -> str | None:
    attribute = _fused_attribute(op)
    return program.activation(op, attribute) if attribute else None


def _layouts(known: Matmul) -> list[Layout]:
    return layouts.others(known, has_activation=_fused_attribute(known.op) is not None)


def _choose(known: Matmul) -> list[_Reasoned]:
    """The first of each kind of change leads, since those are the values that the op's tips name."""
    fresh = [(own.config, own.reason) for own in _layouts(known)]
    deeper, subblock = list(_deeper(known)), list(_subblock(known))
    if known.op.leaves_cores_idle:
        leading = [*fresh[:1], *deeper[:1], *subblock]
    else:
        leading = [*deeper[:1], *subblock, *fresh[:1]]
    return [*leading, *deeper[1:], *fresh[1:]][:_MOST]


def _deeper(known: Matmul) -> Iterator[_Reasoned]:
    if known.present and matmul.shard_width(known.op):
        now = known.present.values["in0_block_w"]
        for depth in blocks.deeper(known.op):
            steps = f"{units.count(known.k // depth, 'step')} in place of {known.k // now}"
            reason = f"The present config with in0_block_w={depth} in place of {now}: it goes through K in {steps}."
            yield known.present.changed(in0_block_w=depth), reason


def _subblock(known: Matmul) -> Iterator[_Reasoned]:
    op = known.op
    if known.present and (larger := blocks.larger_subblock(op)):
        change = f"a subblock of {'×'.join(map(str, larger.values()))} in place of {op.subblock_h}×{op.subblock_w}"
        yield known.present.changed(**larger), f"The present config with {change}: more tiles are worked out at once."


def _cautions(op: OpFacts) -> Iterator[str]:
    yield _UNTIMED
    if "conv2d" in calls.of(op):
        yield "If the call is a 1×1 ttnn.conv2d, it takes no program_config."
    if op.setting("user_core_coord"):
        also = " and activation, which the config holds," if op.attributes.get(_CALL_ACTIVATION) else ""
        yield f"Take core_grid{also} out of the call."
    elif op.fidelity == "HiFi2" and not op.named("Sparse"):
        yield "To keep HiFi2, the call needs a compute_kernel_config: with a program_config, it defaults to LoFi."


def _limits(known: Matmul) -> Iterator[str]:
    """What could not be proposed, and why."""
    op = known.op
    if op.named("Sparse"):
        yield "Only in0_block_w is changed: a larger subblock has hung the sparse kernel."
    if not known.present and not layouts.is_open(known):
        yield "Its shards or its broadcast decide which configs are legal, and the trace lacks its present one."
    elif known.present and not matmul.shard_width(op) and blocks.deeper(op):
        yield f"in0_block_w must divide the width of input 0's shards, which a trace lacks. {_ADD_MEMORY_REPORT}"
    elif layouts.is_open(known) and not layouts.grid(known):
        yield "The chip's grid of cores cannot be told from this trace, so no other grid is proposed."
    elif layouts.is_open(known) and not op.recorded_cores:
        yield "The trace does not count the chip's cores, so the smallest grid that it can have is assumed."
