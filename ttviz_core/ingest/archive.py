"""Unpacking archives and uploads, with every entry kept inside its folder and within the limits."""

import errno
import io
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine import cache, copies
from ttviz_core.ingest import compression
from ttviz_core.ingest.compression import Allowance

_CHUNK_BYTES = 1 << 20
_MAX_FOLDER_DEPTH = 64
# Dumped tensor values can be far larger than the report, and nothing reads them.
_UNUSED_FOLDERS = {"__MACOSX", "tensors"}
_BAD_NAME_ERRORS = {errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL}


class Unpacker:
    """Writes named streams under `folder`."""

    def __init__(self, folder: Path, allowance: Allowance) -> None:
        self._folder = folder
        self._allowance = allowance

    def add(self, name: str, stream: IO[bytes]) -> None:
        refusal = self._allowance.refusal
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if not parts or parts[0].startswith("/") or ".." in parts or parts[0].endswith(":") or "\0" in name:
            raise refusal(f"the entry {name!r} would land outside its folder")
        if len(parts) > _MAX_FOLDER_DEPTH:
            raise refusal(f"its folders are nested more than {_MAX_FOLDER_DEPTH} deep")
        self._allowance.spend(files=1)
        if _UNUSED_FOLDERS.intersection(parts[:-1]):
            return
        target = self._folder.joinpath(*parts)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            file = target.open("wb")
        except OSError as error:
            if error.errno in _BAD_NAME_ERRORS:
                raise refusal(f"the entry {name!r} cannot be a file here ({first_line(error)})") from error
            raise
        with file:
            while chunk := stream.read(_CHUNK_BYTES):
                self._allowance.spend(size=len(chunk))
                file.write(chunk)


def unpacked(archive: Path) -> Path:
    """The archive's contents, unpacked once into the cache."""
    return copies.kept(
        archive,
        f"unpacked-{cache.fingerprint([archive])}",
        lambda target: unpack(archive, target, Allowance(archive.name, archive.stat().st_size)),
    )


def unpack(archive: Path, folder: Path, allowance: Allowance) -> None:
    import tarfile
    import zipfile

    folder.mkdir(parents=True, exist_ok=True)
    unpacker = Unpacker(folder, allowance)
    size = archive.stat().st_size
    # tarfile recurses over a chain of extended headers.
    damage = compression.damage_errors(
        tarfile.TarError, zipfile.BadZipFile, NotImplementedError, ValueError, RecursionError
    )
    try:
        with archive.open("rb") as file:
            entries = _zip_entries if file.peek(2).startswith(b"PK") else _tar_entries
            for name, stream in entries(file, allowance):
                if stream is None:
                    raise allowance.refusal(f"the entry {name!r} is a link or a device, not a file")
                unpacker.add(name, stream)
                progress.report(f"Unpacking {archive.name}", file.tell(), size)
    except damage as error:
        # Decompressors raise OSError without a number; one with a number is the disk's fault.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise compression.damaged(archive.name, error) from error


def _zip_entries(file: io.BufferedReader, allowance: Allowance) -> Iterator[tuple[str, IO[bytes] | None]]:
    import copy
    import zipfile

    with zipfile.ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        # A zip lists its contents, so one that is too large is refused before anything is written.
        used = [entry for entry in entries if not _UNUSED_FOLDERS.intersection(entry.filename.split("/")[:-1])]
        copy.copy(allowance).spend(size=sum(entry.file_size for entry in used), files=len(entries))
        for entry in entries:
            if entry.flag_bits & 1:
                raise ReportError(f"{Path(file.name).name} needs a password. Unpack it yourself and open the folder.")
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, None
            else:
                with archive.open(entry) as stream:
                    yield entry.filename, stream


def _tar_entries(file: io.BufferedReader, allowance: Allowance) -> Iterator[tuple[str, IO[bytes] | None]]:
    import tarfile

    class BoundedTarInfo(tarfile.TarInfo):
        def _proc_member(self, archive: tarfile.TarFile) -> Any:
            """tarfile's hook for subclasses. It would read an extended header into memory, however large."""
            if not self.isreg() and self.size > _CHUNK_BYTES:
                raise tarfile.ReadError("an entry has an oversized header")
            return super()._proc_member(archive)  # type: ignore[misc]

    content = compression.decompressed(file)
    with tarfile.open(fileobj=content, mode="r|", tarinfo=BoundedTarInfo) as archive:
        for entry in archive:
            if entry.isdir():
                allowance.spend(files=1)
            else:
                yield entry.name, archive.extractfile(entry) if entry.isfile() else None
    # The checksum is verified only at the end of the stream, after tar's padding.
    content.read(_CHUNK_BYTES)
