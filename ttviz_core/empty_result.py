"""Why a user's query may have returned no rows, or columns with no values."""

from typing import TYPE_CHECKING

from ttviz_core.engine import catalog
from ttviz_core.examples import lacking

if TYPE_CHECKING:
    from ttviz_core.run import Run

_ROLE_OF_SUBJECT = {"memory": "db", "perf": "ops", "noc": "timeline", "topology": "cluster"}
_LOG_VIEWS = {"device_markers", "device_zones", "device_programs"}
# For each report, the column of its views that only a link to the other one fills.
_LINKED_COLUMNS = {"db": "device_time_us", "ops": "operation_id"}


def missing_link(run: "Run", query: str) -> str | None:
    """Why the run's two reports do not link, if the query names a column that only a link fills."""
    if catalog.words(query).isdisjoint(_LINKED_COLUMNS.values()):
        return None
    link = run.link_status()
    return str(link) if link and not link.is_linked else None


def cause(run: "Run", query: str) -> str:
    """A report that the query reads and the run lacks, else reports that do not link, else its own conditions."""
    words, named = catalog.words(query), catalog.views_named(query)
    roles = {"device_log" if view.name in _LOG_VIEWS else _ROLE_OF_SUBJECT.get(view.subject, "") for view in named}
    if any(role in roles and column in words for role, column in _LINKED_COLUMNS.items()):
        roles.update(_LINKED_COLUMNS)
    if absent := lacking(run, sorted(roles - {""})):
        return f"It needs {absent}, which this run lacks. Choose another run, or add that on the Reports page."
    if roles.issuperset(_LINKED_COLUMNS) and (link := run.link_status()) and not link.is_linked:
        return f"It joins the memory report to the trace. {link}"
    return "No row meets its conditions, or the views that it reads are empty for this run."
