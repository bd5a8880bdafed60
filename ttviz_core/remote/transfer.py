"""Moving files: as one compressed tar stream where the host can make one, and else by SFTP."""

import gzip
import io
import shlex
import stat
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import IO, Any

import paramiko
import zstandard

from ttviz_core.basics.errors import first_line
from ttviz_core.remote import sftp_read
from ttviz_core.remote.errors import ConnectionLost, RemoteError
from ttviz_core.remote.session import Pulse, Session

METHODS = {
    "zstd": "Files will come as one stream, compressed with zstd.",
    "gzip": "Files will come as one stream, compressed with gzip. Installing zstd on the host would be faster.",
    "sftp": "Files will come one by one, over SFTP. Installing GNU tar and zstd on the host would be faster.",
    "tar": "Files will come as one stream, uncompressed. Installing zstd on the host would be faster.",
}
_COMPRESSORS = {"zstd": "| zstd -1 -q -c", "gzip": "| gzip -1 -c", "tar": ""}
_CHUNK_BYTES = 1 << 18

# Takes a file's path and content. It sees `Incomplete` if the content stops early.
Receiver = Callable[[str, Iterator[bytes]], None]


class Incomplete(Exception):
    """One file could not be read to its end, while the connection holds."""


def method(session: Session) -> str:
    compressor = next((tool for tool in ("zstd", "gzip") if tool in session.tools), None)
    if "tar" not in session.tools:
        return "sftp"
    return compressor or ("sftp" if session.has_sftp else "tar")


def fetch(session: Session, paths: Collection[str], receive: Receiver, pulse: Pulse) -> None:
    """Paths are absolute. A file that has gone or cannot be read is left out, for the caller to notice."""
    how = method(session)
    if how == "sftp":
        _by_sftp(session, paths, receive, pulse)
    else:
        names = " ".join(shlex.quote(f".{path}") for path in paths)
        tar = "tar --null --hard-dereference --no-unquote --no-recursion -cf - -T - 2>/dev/null"
        with session.run(f"cd / && printf '%s\\0' {names} | {tar} {_COMPRESSORS[how]}", pulse) as output:
            try:
                unpack(_decompressed(output, how), paths, receive)
            except (tarfile.TarError, EOFError, zlib.error, zstandard.ZstdError, gzip.BadGzipFile) as error:
                how_lost = f"broke off mid-file ({first_line(error)})" if session.is_alive else "was lost"
                raise ConnectionLost(session.host, how_lost) from error
    session.require_alive()


class _Eager(io.RawIOBase):
    """Hands on what has arrived without waiting for more, so a file that came whole is saved before a stall."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def read(self, size: int = -1) -> bytes:
        return bytes(self._source.read1(size))


def _decompressed(output: io.BufferedReader, how: str) -> Any:
    source: Any = _Eager(output)
    if how == "zstd":
        return _Eager(zstandard.ZstdDecompressor().stream_reader(source))
    return _Eager(gzip.GzipFile(fileobj=source)) if how == "gzip" else source


def unpack(stream: IO[bytes], paths: Collection[str], receive: Receiver) -> None:
    """Names from the host are only looked up among those asked for, and never become local paths."""
    waiting = {f".{path}": path for path in paths}
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16, encoding="utf-8") as archive:
        for entry in archive:
            path = waiting.pop(entry.name, None)
            if path is None:
                raise RemoteError(
                    f"The host sent {entry.name!r}, which was not asked for and could land outside its folder. "
                    "It was refused; tell the host's administrator."
                )
            if content := entry.isfile() and archive.extractfile(entry):
                receive(path, iter(lambda content=content: content.read(_CHUNK_BYTES), b""))  # type: ignore[misc]


def _by_sftp(session: Session, paths: Collection[str], receive: Receiver, pulse: Pulse) -> None:
    with session.sftp(pulse) as sftp:
        for path in paths:
            try:
                with closing(_sftp_chunks(sftp, path)) as chunks:
                    receive(path, chunks)
            except Incomplete:
                session.require_alive()


def _sftp_chunks(sftp: paramiko.SFTPClient, path: str) -> Any:
    try:
        status = sftp.lstat(path)
        if not stat.S_ISREG(status.st_mode or 0):
            raise Incomplete
        file = sftp.open(path, "rb")
        yield from sftp_read.pieces(file, status.st_size)
        # Not in a `finally`: closing waits for all that was asked for, which would hold up a cancel.
        file.close()
    except OSError as error:
        raise Incomplete from error
