"""Adding a copy of the reports at a path, for files that will be overwritten or deleted."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from ttviz_core.engine.source import Source
from ttviz_core.ingest import detect
from ttviz_core.library import adding, records
from ttviz_core.library.adding import Added
from ttviz_core.library.records import Report


def add_copy(path: Path, *, name: str | None = None, suffix: str = "") -> Added:
    """Stores a copy of every report in a file, folder or archive. Each call makes new reports.

    `suffix` is added to their own names, which are the same for each run that overwrites the files.
    """
    return adding.add_each(
        detect.search(path), lambda source: _copy(replace(source, name=name or source.name + suffix))
    )


def _copy(source: Source) -> Report:
    base = os.path.commonpath([path.parent for path in source.paths()])
    # The library links to the files it is given, and a link would change with the original.
    with records.staging() as staging:
        files = tuple((role, staging / path.relative_to(base)) for role, path in source.files)
        for original, (_, copy) in zip(source.paths(), files, strict=True):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(original, copy)
        return adding.add(replace(source, files=files), staging, origin="copy", location=None)
