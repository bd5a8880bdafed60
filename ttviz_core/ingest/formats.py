"""What detection knows of the kinds of file: only what each subject has registered."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ttviz_core.engine.source import Source

Files = list[tuple[str, Path]]  # each with its role


@dataclass(frozen=True)
class Head:
    """The start of a file once it is decompressed, or of a workbook's sheet as CSV. Lines of `text` end in `\\n`.

    `is_whole` says that the file holds no more than this.
    """

    path: Path
    data: bytes
    text: str
    is_whole: bool = False


@dataclass(frozen=True)
class Companion:
    """Files that join a report whose main file has the role `of`.

    `find` gets that report's folder, and this format's files in it, or None if the folder was not searched.
    """

    of: str
    find: Callable[[Path, list[Path] | None], Files]


@dataclass(frozen=True, kw_only=True)
class Format:
    """One kind of file that can be the main file of a report."""

    role: str
    recognises: Callable[[Head], bool]
    # The report that one file makes, given the name of its folder.
    describe: Callable[[Path, str], Source]
    # Completes "The run has no …".
    missing: str
    # SQL for the report's `arch`, `chips`, `recorded` and `is_modelled`, which the library lists.
    facts: str
    # What is converted before a report is added, so that damage shows then.
    checked: Callable[[Source], tuple[str, ...]] = lambda source: ()
    # For a file that is nearly one of these: what it is and what to bring instead. Completes "FILE …".
    explain: Callable[[Head], str | None] = lambda head: None
    # Of such files in one folder, those that are reports of their own, and not copies or parts of another.
    originals: Callable[[list[Path]], list[Path]] = lambda paths: paths
    # The one report that all such files of a folder make, where they are not a report each.
    gather: Callable[[list[Path], str], Source] | None = None
    companion: Companion | None = None
    # How the producer's file names start. Such a file is damaged, rather than unrelated, if it is not recognised.
    usual_name: str | None = None
    # Names that a search opens, although it skips other files of their type.
    is_searched: Callable[[str], bool] = lambda name: False
    # The report gains and loses files while it is written.
    is_live: bool = False


BY_ROLE: dict[str, Format] = {}


def register(*formats: Format) -> None:
    BY_ROLE.update({each.role: each for each in formats})
