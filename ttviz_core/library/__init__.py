"""The stored reports: one folder each under `TTVIZ_HOME/library`, with a small JSON record.

A report opened by path is only referenced. One that was uploaded or synced keeps its files in its folder.
"""

from ttviz_core.library.adding import Added, add_files, add_path, add_paths, store_synced
from ttviz_core.library.records import Report, damaged, find, label, recover, remove, rename, reports, require, root
from ttviz_core.library.watched import refresh_watched

__all__ = [
    "Added",
    "Report",
    "add_files",
    "add_path",
    "add_paths",
    "damaged",
    "find",
    "label",
    "recover",
    "refresh_watched",
    "remove",
    "rename",
    "reports",
    "require",
    "root",
    "store_synced",
]
