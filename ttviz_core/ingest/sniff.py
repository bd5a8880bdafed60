"""Tells what one file holds, from its first bytes."""

from pathlib import Path

from ttviz_core.basics.errors import ReportError, first_line, require_utf8
from ttviz_core.ingest import compression, formats, text_file, workbook
from ttviz_core.ingest.formats import Head

ARCHIVE = "archive"
_HEAD_BYTES = 1 << 16
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument"
_LFS_POINTER = b"version https://git-lfs."


class NotAnInput(ReportError):
    """The file is sound, but is an earlier or later stage of a report. It matters only when no report is found."""


class Unrelated(NotAnInput):
    """The file has nothing to do with TT-NN, so a search of a folder passes over it in silence."""


def read_head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return compression.decompressed(file).read(_HEAD_BYTES)
    except OSError as error:
        raise ReportError(f"{path.name} cannot be read: {first_line(error)}. Check its permissions.") from error


def heads(path: Path) -> list[Head]:
    """The start of the file, or of each sheet of a workbook."""
    if workbook.is_workbook(path):
        return [Head(path, b"", text) for text in workbook.heads(path)]
    return [_text_head(path, read_head(path))]


def _text_head(path: Path, data: bytes) -> Head:
    text = text_file.decode(data).replace("\r\n", "\n").replace("\r", "\n")
    return Head(path, data, text, is_whole=len(data) < _HEAD_BYTES)


def sniff(path: Path) -> str:
    """The role of the file's format, or `ARCHIVE`. For any other file, a `ReportError` says what to bring instead."""
    data = read_head(path)
    if not data.strip():
        raise unusable(path, "is empty. Check that the run finished, and copy the file again")
    if data.startswith(_LFS_POINTER):
        reason = "is only a Git LFS pointer to the real file. Run `git lfs pull` in its repository"
        raise unusable(path, reason, otherwise=NotAnInput)
    if data.startswith(b"PK") and workbook.is_workbook(path):
        return _role(
            heads(path), path, "has no sheet with an OP CODE or a PCIe slot column. Open the profiler's own CSV"
        )
    if data.startswith(_OLD_OFFICE) or _OPEN_DOCUMENT in data[:100]:
        raise unusable(path, "is an .xls, .ods or password-protected workbook. Save its sheet as CSV or plain .xlsx")
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) or data[257:262] == b"ustar":
        require_utf8(path)
        return ARCHIVE
    head = _text_head(path, data)
    if head.text.lstrip().startswith(("[", "{")):
        otherwise = (
            "is JSON, but not a NoC timeline: it has no common_info, noc_transfers or timestep_data. "
            "Choose a file from a performance report's npe_viz folder"
        )
    else:
        otherwise = (
            "is not a TT-NN report, or is damaged. Choose a db.sqlite, an ops_perf_results CSV, "
            "a device log, a NoC timeline, a cluster descriptor, or a folder or archive that holds one"
        )
    return _role([head], path, otherwise)


def unusable(path: Path, reason: str, *, otherwise: type[NotAnInput] = Unrelated) -> ReportError:
    """`reason` completes a sentence that starts with the file's name. Under a report's usual name, it is damage."""
    usual_names = tuple(each.usual_name for each in formats.BY_ROLE.values() if each.usual_name)
    kind = ReportError if path.name.startswith(usual_names) else otherwise
    return kind(f"{path.name} {reason}.")


def _role(starts: list[Head], path: Path, otherwise: str) -> str:
    trials = [(head, each) for head in starts for each in formats.BY_ROLE.values()]
    for head, each in trials:
        if each.recognises(head):
            require_utf8(path)
            return each.role
    for head, each in trials:
        if explanation := each.explain(head):
            raise NotAnInput(f"{path.name} {explanation}")
    raise unusable(path, otherwise)
