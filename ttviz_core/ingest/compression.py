"""Compressed files, recognised by their first bytes."""

from typing import IO, cast

_SIGNATURES = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bzip2", b"\xfd7zXZ\x00": "xz"}


def codec(head: bytes) -> str | None:
    return next((name for signature, name in _SIGNATURES.items() if head.startswith(signature)), None)


def decompressed(file: IO[bytes]) -> IO[bytes]:
    """A stream of the file's content, whether it is compressed or not."""
    name = codec(file.read(8))
    file.seek(0)
    if name == "gzip":
        import gzip

        return cast(IO[bytes], gzip.GzipFile(fileobj=file))
    if name == "zstd":
        import zstandard

        return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    if name == "bzip2":
        import bz2

        return bz2.BZ2File(file)
    if name == "xz":
        import lzma

        return lzma.LZMAFile(file)
    return file


def damage_errors(*others: type[Exception]) -> tuple[type[Exception], ...]:
    """What reading a damaged stream raises. Call it in the `except` clause, so clean files import nothing."""
    import lzma
    import zlib

    import zstandard

    return (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError, *others)
