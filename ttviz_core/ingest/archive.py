"""Unpacking archives and uploads, with every entry kept inside its folder and within the limits."""

import errno
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ttviz_core import cache, progress, settings, units
from ttviz_core.errors import ReportError, first_line
from ttviz_core.ingest import compression

_CHUNK_BYTES = 1 << 20
# Dumped tensor values can be far larger than the report, and nothing reads them.
_UNUSED_FOLDERS = {"__MACOSX", "tensors"}
_BAD_NAME_ERRORS = {errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL}

_archive_by_folder: dict[Path, Path] = {}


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
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            file = target.open("wb")
        except OSError as error:
            if error.errno in _BAD_NAME_ERRORS:
                raise self.refusal(f"the entry {name!r} cannot be a file here ({first_line(error)})") from error
            raise
        with file:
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
    _archive_by_folder[folder] = archive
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


def restore(paths: Iterable[Path]) -> None:
    """Unpacks again any of these files that came from an archive and has left the cache since."""
    for path in paths:
        for folder in path.parents:
            if (archive := _archive_by_folder.get(folder)) and archive.is_file():
                unpacked(archive)


def unpack(archive: Path, folder: Path) -> None:
    import tarfile
    import zipfile

    folder.mkdir(parents=True, exist_ok=True)
    unpacker = Unpacker(folder, archive.name)
    size = archive.stat().st_size
    damage: tuple[type[Exception], ...] = (
        tarfile.TarError,
        zipfile.BadZipFile,
        NotImplementedError,
        ValueError,
        *compression.damage_errors(),
    )
    try:
        with archive.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            for name, stream in _zip_entries(file) if is_zip else _tar_entries(file):
                if stream is None:
                    raise unpacker.refusal(f"the entry {name!r} is a link or a device, not a file")
                unpacker.add(name, stream)
                progress.report(f"Unpacking {archive.name}", file.tell(), size)
    except damage as error:
        # Decompressors raise OSError without a number; one with a number is the disk's fault.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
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

    content = compression.decompressed(file)
    with tarfile.open(fileobj=content, mode="r|") as archive:
        for entry in archive:
            if not entry.isdir():
                yield entry.name, archive.extractfile(entry) if entry.isfile() else None
    # The checksum is verified only at the end of the stream, after tar's padding.
    content.read(_CHUNK_BYTES)
