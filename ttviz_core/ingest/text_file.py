"""Text files in the encodings that editors and shells save, compressed or not."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ttviz_core.basics import progress, units
from ttviz_core.ingest import compression

_UTF8 = "utf-8-sig"


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head[1:8:2] == b"\0" * 4:
        return "utf-16-le"
    return "utf-16-be" if head[0:8:2] == b"\0" * 4 else _UTF8


def decode(data: bytes) -> str:
    return data.decode(_encoding(data), errors="replace")


def is_plain(path: Path) -> bool:
    """Whether the file is uncompressed UTF-8."""
    with path.open("rb") as file:
        head = file.read(8)
    return not compression.codec(head) and _encoding(head) == _UTF8


def read_small(path: Path, max_bytes: int) -> str:
    """Raises ValueError for a larger file, without reading it all."""
    with path.open("rb") as file:
        data = compression.decompressed(file).read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ValueError(f"it is larger than {units.size(max_bytes)}")
    return decode(data)


@contextmanager
def utf8_reader(path: Path) -> Iterator[Callable[[int], bytes]]:
    """A `read` that gives the content as UTF-8 without a byte-order mark, and reports its progress."""
    size = path.stat().st_size
    with path.open("rb") as file:
        content = compression.decompressed(file)
        head = content.peek(8)[:8]
        is_marked = head.startswith(codecs.BOM_UTF8)
        encoding = _encoding(head)
        text = io.TextIOWrapper(content, encoding, "replace", newline="") if is_marked or encoding != _UTF8 else None

        def read(count: int) -> bytes:
            progress.report(f"Reading {path.name}", file.tell(), size)
            return text.read(count).encode() if text else content.read(count)

        yield read
