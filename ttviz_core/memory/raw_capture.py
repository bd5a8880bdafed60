"""The raw capture that TT-NN deletes once it has imported it, and leaves behind when the import fails."""

import mmap
import re
from pathlib import Path

from ttviz_core.engine.job import Job

NAME = "graph_capture.json"

_TIMESTAMP = re.compile(rb'"capture_timestamp_ns"\s*:\s*"?(\d{1,20})')


def is_of_another_run(job: Job) -> bool:
    """Whether a capture lies beside the database that was not made into it. An import by hand leaves its own."""
    captures = job.source.paths("capture")
    if not captures:
        return False
    imported = {row["value"] for row in job.rows("FROM _metadata WHERE key = 'capture_timestamp_ns'")}
    if imported:
        return _timestamp(captures[0]) not in imported
    return captures[0].stat().st_mtime_ns > job.source.main.stat().st_mtime_ns


def _timestamp(path: Path) -> str | None:
    """A capture can take gigabytes, so it is searched and not parsed."""
    if not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        found = _TIMESTAMP.search(text)
        return found[1].decode() if found else None
