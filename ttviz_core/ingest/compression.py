"""Compressed files, recognised by their first bytes, and how far any packed input may expand."""

import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from ttviz_core.basics import settings, units
from ttviz_core.basics.errors import ReportError, first_line

_SIGNATURES = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bzip2", b"\xfd7zXZ\x00": "xz"}
# Small files can honestly shrink a thousandfold, so the ratio is judged only beyond this size.
_ANY_RATIO_BYTES = 1 << 30
_PIECE_BYTES = 1 << 16
# Zstandard cannot be told how much to return, but this much input never gives more than 32 MiB.
_ZSTD_INPUT_BYTES = 1 << 10


def codec(head: bytes) -> str | None:
    return next((name for signature, name in _SIGNATURES.items() if head.startswith(signature)), None)


class Allowance:
    """What may still be unpacked. Without `packed_bytes` only the absolute limits apply."""

    def __init__(self, origin: str, packed_bytes: int | None = None) -> None:
        self._origin = origin
        self._files_left = settings.max_files()
        self._bytes_left = settings.max_unpacked_bytes()
        self._excess = f"it unpacks to more than {units.size(self._bytes_left)} (TTVIZ_MAX_UNPACKED_GB)"
        ratio = settings.max_expansion()
        if packed_bytes is not None and (plausible := max(_ANY_RATIO_BYTES, ratio * packed_bytes)) < self._bytes_left:
            self._bytes_left = plausible
            self._excess = f"it unpacks to more than {ratio:,} times its size (TTVIZ_MAX_EXPANSION)"

    @property
    def is_exceeded(self) -> bool:
        return self._bytes_left < 0 or self._files_left < 0

    def spend(self, *, size: int = 0, files: int = 0) -> None:
        self._bytes_left -= size
        self._files_left -= files
        if self._bytes_left < 0:
            raise self.refusal(self._excess)
        if self._files_left < 0:
            raise self.refusal(f"it holds more than {settings.max_files():,} files (TTVIZ_MAX_FILES)")

    def refusal(self, reason: str) -> ReportError:
        return ReportError(f"{self._origin} was not unpacked: {reason}. Pack only the report's own files.")


def decompressed(file: io.BufferedReader) -> io.BufferedReader:
    """The file's content, compressed or not. Damage and endless expansion raise a `ReportError` on reading."""
    name = codec(file.peek(8))
    return io.BufferedReader(_Content(file, name), _PIECE_BYTES) if name else file


class _Content(io.RawIOBase):
    def __init__(self, file: IO[bytes], codec_name: str) -> None:
        self._name = Path(file.name).name
        self._allowance = Allowance(self._name, os.fstat(file.fileno()).st_size)
        self._pieces = _zstd_pieces(file) if codec_name == "zstd" else _pieces(file, codec_name)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not self._piece:
            try:
                self._piece = memoryview(next(self._pieces, b""))
            except damage_errors() as error:
                raise damaged(self._name, error) from error
            self._allowance.spend(size=len(self._piece))
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        return size


def _pieces(file: IO[bytes], codec_name: str) -> Iterator[bytes]:
    import bz2
    import gzip
    import lzma

    openers: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
    with openers[codec_name](file) as stream:
        while piece := stream.read(_PIECE_BYTES):
            yield piece


def _zstd_pieces(file: IO[bytes]) -> Iterator[bytes]:
    """The library's own stream reader takes a file that is cut short for a whole one."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame, data = decompressor.decompressobj(), b""
    while data := data or file.read(_ZSTD_INPUT_BYTES):
        if frame.eof:
            frame = decompressor.decompressobj()
        if piece := frame.decompress(data):
            yield piece
        data = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise EOFError("the compressed data ends early")


def damaged(name: str, error: Exception) -> ReportError:
    return ReportError(f"{name} is damaged or cut short ({first_line(error)}). Copy it again.")


def damage_errors(*others: type[Exception]) -> tuple[type[Exception], ...]:
    """What reading a damaged stream raises. Call it in the `except` clause, so clean files import nothing."""
    import lzma
    import zlib

    import zstandard

    return (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError, *others)
