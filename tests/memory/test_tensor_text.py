import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttviz_core.memory import tensor_text
from ttviz_core.memory.tensor_text import MemoryConfig

SIZES = st.lists(st.integers(0, 10**9), max_size=6)
GRIDS = st.lists(st.tuples(*[st.integers(0, 20)] * 4), min_size=1, max_size=4)


@given(SIZES, st.sampled_from(["Shape({})", "ttnn.Shape({})", "torch.Size({})", "tt::tt_metal::Shape({})"]))
def test_every_shape_spelling_gives_its_sizes(sizes, spelling):
    assert tensor_text.shape(spelling.format(sizes)) == (sizes, sizes)


def test_padding_is_kept_apart_from_the_logical_size():
    assert tensor_text.shape("ttnn.Shape([1, 1[32], 2048])") == ([1, 1, 2048], [1, 32, 2048])


@pytest.mark.parametrize(
    "text", [None, "", "None", "Shape([-1, 2])", "Shape([1, 2", "[1 2]", f"[{10**19}]", "[[1], [2]]"]
)
def test_a_shape_that_does_not_parse_is_unknown(text):
    assert tensor_text.shape(text) is None


def test_enum_spellings():
    texts = ["DataType.BFLOAT8_B", "DataType::BFLOAT16", "torch.bfloat16", "Layout::ROW_MAJOR", "", None]
    assert list(map(tensor_text.enum_name, texts)) == ["BFLOAT8_B", "BFLOAT16", "BFLOAT16", "ROW_MAJOR", None, None]


def test_core_ranges_are_inclusive_in_both_spellings():
    assert tensor_text.cores("{[(x=0,y=0) - (x=1,y=0)]}") == {(0, 0), (1, 0)}
    assert tensor_text.cores("{[0-0 - 1-0], [10-1 - 10-2]}") == {(0, 0), (1, 0), (10, 1), (10, 2)}
    assert tensor_text.cores("{}") == set()


def json_grid(grid, closing):
    return ", ".join(f'{{"start":{{"x":{a},"y":{b}}},"end":{{"x":{c},"y":{d}}}{closing}' for a, b, c, d in grid)


def nd_spec(grid, shape, orientation):
    return (
        f'{{"shard_shape":{shape},"grid":[{json_grid(grid, "}")}],"orientation":"ShardOrientation::{orientation}",'
        '"shard_distribution_strategy":"ShardDistributionStrategy::ROUND_ROBIN_1D"}'
    )


@given(
    GRIDS,
    st.lists(st.integers(1, 10**6), min_size=2, max_size=2),
    st.sampled_from(["ROW_MAJOR", "COL_MAJOR"]),
    st.sampled_from(["L1", "L1_SMALL", "DRAM"]),
    st.sampled_from(["", "tt::tt_metal::"]),
)
def test_every_shard_spelling_gives_the_same_spec(grid, shape, orientation, memory, prefix):
    ranges = ", ".join(f"[(x={a},y={b}) - (x={c},y={d})]" for a, b, c, d in grid)
    old = f"ShardSpec(grid={{{ranges}}},shape={{{shape[0]}, {shape[1]}}},orientation=ShardOrientation::{orientation}"
    modern = f"ShardSpec{{grid=[{json_grid(grid, '')}], shape={shape}, orientation=ShardOrientation::{orientation}}}"
    for spec in (
        f"{old},halo=0)",
        f"{old},mode=ShardMode::PHYSICAL,physical_shard_shape=std::nullopt)",
        f"{old},mode=ShardMode::LOGICAL,physical_shard_shape={{7, 7}})",
        f"{modern},nd_shard_spec={nd_spec([(30, 30, 31, 31)], [9, 9, 9], 'OTHER')},created_with_nd_shard_spec=0",
        f"std::nullopt,nd_shard_spec={nd_spec(grid, shape, orientation)},created_with_nd_shard_spec=1",
    ):
        text = (
            f"{prefix}MemoryConfig(memory_layout=TensorMemoryLayout::BLOCK_SHARDED,"
            f"buffer_type=BufferType::{memory},shard_spec={spec})"
        )
        assert tensor_text.memory_config(text) == MemoryConfig(memory, "BLOCK_SHARDED", shape, grid, orientation)


def test_an_interleaved_config_has_no_shard():
    text = (
        "MemoryConfig(memory_layout=TensorMemoryLayout::INTERLEAVED,buffer_type=BufferType::L1,shard_spec=std::nullopt,"
        "nd_shard_spec=std::nullopt,created_with_nd_shard_spec=0,per_core_allocation=0)"
    )
    assert tensor_text.memory_config(text) == MemoryConfig("L1", "INTERLEAVED")
    assert {tensor_text.memory_config(text) for text in (None, "", "garbage")} == {MemoryConfig()}
