"""The stored runs, and their reports: one folder each under `TTVIZ_HOME/library`, with a small JSON record.

A report opened by path is only referenced. One that was uploaded or synced keeps its files in its folder.
"""

from ttviz_core.library.adding import (
    add_files,
    add_pasted_table,
    add_path,
    add_paths,
    group_synced,
    is_table,
    store_synced,
)
from ttviz_core.library.fates import Added, Fate, NothingAdded
from ttviz_core.library.newest import Generated, newest_generated
from ttviz_core.library.records import Report, damaged, find, recover, reports, require, root
from ttviz_core.library.run_changes import (
    attach,
    configure_run,
    detach,
    label_run,
    remove,
    rename,
    rename_run,
)
from ttviz_core.library.run_file import RunSettings
from ttviz_core.library.stored_runs import (
    StoredRun,
    find_run,
    named,
    require_run,
    run_of,
    runs,
    runs_holding,
    stored_as,
)
from ttviz_core.library.watched import refresh_watched

__all__ = [
    "Added",
    "Fate",
    "Generated",
    "NothingAdded",
    "Report",
    "RunSettings",
    "StoredRun",
    "add_files",
    "add_pasted_table",
    "add_path",
    "add_paths",
    "attach",
    "configure_run",
    "damaged",
    "detach",
    "find",
    "find_run",
    "group_synced",
    "is_table",
    "label_run",
    "named",
    "newest_generated",
    "recover",
    "refresh_watched",
    "remove",
    "rename",
    "rename_run",
    "reports",
    "require",
    "require_run",
    "root",
    "run_of",
    "runs",
    "runs_holding",
    "store_synced",
    "stored_as",
]
