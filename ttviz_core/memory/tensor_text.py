"""The printed forms of shapes, dtypes, memory configs and core ranges, in every spelling.

Text that does not parse gives None; the views keep the raw text beside it.
"""

import functools
import re
from dataclasses import dataclass

Rectangle = tuple[int, int, int, int]  # x0, y0, x1, y1, inclusive
Core = tuple[int, int]

# Far above any chip's grid, so damaged text cannot name billions of cores.
_MAX_COORDINATE = 255
_NUMBER = re.compile(r"\d{1,18}")
_SHAPE = re.compile(r"(?:(?:[\w.:]*[.:])?(?:Shape|Size)\()?[\[{]([\d\s,\[\]]*)[\]}]\)?")
_DIMENSION = re.compile(r"\s*(\d{1,18})(?:\[(\d{1,18})\])?\s*")
_SHARD_SPEC = re.compile(r"(?<!nd_)shard_spec=(?:[\w:]*::)?ShardSpec[({](.*?)(?:nd_shard_spec=|$)", re.DOTALL)
_ND_SHARD_SPEC = re.compile(r"(?<!with_)nd_shard_spec=(?!std::nullopt)(.*)", re.DOTALL)
_SHARD_SHAPE = re.compile(r'(?<!physical_shard_)shape"?\s*[=:]\s*(?:Shape\()?[\[{]([\d\s,;]*)')
_GRID = re.compile(r'grid"?\s*[=:](.*?)(?:shape|orientation|$)', re.DOTALL)


@dataclass(frozen=True)
class MemoryConfig:
    memory: str | None = None
    memory_layout: str | None = None
    shard_shape: list[int] | None = None
    shard_grid: list[Rectangle] | None = None
    shard_orientation: str | None = None


@functools.lru_cache(maxsize=65_536)
def shape(text: str | None) -> tuple[list[int], list[int]] | None:
    """Logical and padded dimensions. They differ only in the 2024 spelling `1[32]`."""
    match = _SHAPE.fullmatch((text or "").strip())
    if not match:
        return None
    parts = match[1].split(",") if match[1].strip() else []
    dimensions = [found for part in parts if (found := _DIMENSION.fullmatch(part))]
    if len(dimensions) < len(parts):
        return None
    return [int(sizes[1]) for sizes in dimensions], [int(sizes[2] or sizes[1]) for sizes in dimensions]


def enum_name(text: str | None) -> str | None:
    """`DataType.BFLOAT16`, `DataType::BFLOAT16` and `torch.bfloat16` all give `BFLOAT16`."""
    return re.split(r"\.|::", text)[-1].strip().upper() or None if text else None


def rectangles(text: str | None) -> list[Rectangle]:
    """In every spelling of a core range the integers come in fours."""
    numbers = [min(int(number), _MAX_COORDINATE) for number in _NUMBER.findall(text or "")]
    return list(zip(numbers[::4], numbers[1::4], numbers[2::4], numbers[3::4], strict=False))


@functools.lru_cache(maxsize=4096)
def cores(text: str | None) -> frozenset[Core]:
    return frozenset(
        (x, y) for x0, y0, x1, y1 in rectangles(text) for x in range(x0, x1 + 1) for y in range(y0, y1 + 1)
    )


@functools.lru_cache(maxsize=65_536)
def memory_config(text: str | None) -> MemoryConfig:
    if not text:
        return MemoryConfig()
    # A sharded tensor usually has both specs; the classic one gives the 2D shard that users wrote.
    match = _SHARD_SPEC.search(text) or _ND_SHARD_SPEC.search(text)
    spec = match[1] if match else ""
    shard_shape, grid = _SHARD_SHAPE.search(spec), _GRID.search(spec)
    return MemoryConfig(
        memory=_word_after("BufferType", text),
        memory_layout=_word_after("TensorMemoryLayout", text),
        shard_shape=[int(size) for size in _NUMBER.findall(shard_shape[1])] if shard_shape else None,
        shard_grid=rectangles(grid[1]) if grid else None,
        shard_orientation=_word_after("ShardOrientation", spec),
    )


def _word_after(enum: str, text: str) -> str | None:
    match = re.search(rf"{enum}(?:::|\.)(\w+)", text)
    return match[1] if match else None
