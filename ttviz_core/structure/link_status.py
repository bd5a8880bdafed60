"""How well a trace fits a memory report."""

from ttviz_core.engine.database import Database
from ttviz_core.structure.answers.link import LinkStatus


def link_status(database: Database) -> LinkStatus | None:
    return database.query("FROM link_status").record(LinkStatus)


def about_link(database: Database) -> tuple[bool, str] | None:
    """Whether the two reports are linked, and a sentence on how well or why not. None unless the run has both."""
    status = link_status(database)
    return None if status is None else (status.is_linked, str(status))
