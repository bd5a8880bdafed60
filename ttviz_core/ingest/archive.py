"""Unpacking archives and uploads, with every entry kept inside its folder and within the limits."""

import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ttviz_core import cache, progress, settings, units
from ttviz_core.errors import ReportError, first_line

_CHUNK_BYTES = 1 << 20
# Dumped tensor values can be far larger than the report, and nothing reads them.
_UNUSED_FOLDERS = {"__MACOSX", "tensors"}


class Unpacker:
    """Writes named streams under `folder`. `origin` is what error messages call their source."""

    def __init__(self, folder: Path, origin: str) -> None:
        self._folder = folder
        self._origin = origin
        self._bytes_left = settings.max_unpacked_bytes()
        self._files_left = settings.max_files()

    def add(self, name: str, stream: IO[bytes]) -> None:
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if not parts or parts[0].startswith("/") or ".." in parts or parts[0].endswith(":") or "\0" in name:
            raise self.refusal(f"the entry {name!r} would land outside its folder")
        self._files_left -= 1
        if self._files_left < 0:
            raise self.refusal(f"it holds more than {settings.max_files():,} files (TTVIZ_MAX_FILES)")
        if _UNUSED_FOLDERS.intersection(parts[:-1]):
            return
        target = self._folder.joinpath(*parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            while chunk := stream.read(_CHUNK_BYTES):
                self._bytes_left -= len(chunk)
                if self._bytes_left < 0:
                    limit = units.size(settings.max_unpacked_bytes())
                    raise self.refusal(f"it unpacks to more than {limit} (TTVIZ_MAX_UNPACKED_GB)")
                file.write(chunk)

    def refusal(self, reason: str) -> ReportError:
        return ReportError(f"{self._origin} was not unpacked: {reason}. Pack only the report's own folder.")


def unpacked(archive: Path) -> Path:
    """The archive's contents, unpacked once into the cache."""
    folder = cache.root() / f"unpacked-{cache.fingerprint([archive])}" / "files"
    if not folder.is_dir():
        try:
            with cache.writing(folder) as scratch:
                if not folder.is_dir():
                    unpack(archive, scratch / "files")
                    (scratch / "files").rename(folder)
        except OSError as error:
            raise ReportError(
                f"{archive.name} could not be unpacked into {cache.root()}: {first_line(error)}. "
                "Free some space, or set TTVIZ_HOME to a writable folder."
            ) from error
    return folder


def unpack(archive: Path, folder: Path) -> None:
    import gzip
    import lzma
    import tarfile
    import zipfile
    import zlib

    import zstandard

    folder.mkdir(parents=True, exist_ok=True)
    unpacker = Unpacker(folder, archive.name)
    size = archive.stat().st_size
    damage = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError)
    try:
        with archive.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            for name, stream in _zip_entries(file) if is_zip else _tar_entries(file):
                if stream is None:
                    raise unpacker.refusal(f"the entry {name!r} is a link or a device, not a file")
                unpacker.add(name, stream)
                progress.report(f"Unpacking {archive.name}", file.tell(), size)
    except (*damage, EOFError, NotImplementedError) as error:
        raise ReportError(f"{archive.name} is damaged or cut short ({first_line(error)}). Copy it again.") from error


def _zip_entries(file: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | None]]:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            if entry.flag_bits & 1:
                raise ReportError(f"{Path(file.name).name} needs a password. Unpack it yourself and open the folder.")
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, None
            elif not entry.is_dir():
                with archive.open(entry) as stream:
                    yield entry.filename, stream


def _tar_entries(file: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | None]]:
    import tarfile

    from ttviz_core.ingest.compression import decompressed

    with tarfile.open(fileobj=decompressed(file), mode="r|") as archive:
        for entry in archive:
            if not entry.isdir():
                yield entry.name, archive.extractfile(entry) if entry.isfile() else None
