"""Text files in the encodings that editors and shells save, compressed or not."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ttviz_core.basics import progress, units
from ttviz_core.ingest import compression


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def is_plain(path: Path) -> bool:
    """Whether the file is uncompressed UTF-8."""
    with path.open("rb") as file:
        head = file.read(8)
    return not compression.codec(head) and json.detect_encoding(head) in ("utf-8", "utf-8-sig")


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
        encoding = json.detect_encoding(content.peek(8))
        text = None if encoding == "utf-8" else io.TextIOWrapper(content, encoding, "replace", newline="")

        def read(count: int) -> bytes:
            progress.report(f"Reading {path.name}", file.tell(), size)
            return text.read(count).encode() if text else content.read(count)

        yield read
