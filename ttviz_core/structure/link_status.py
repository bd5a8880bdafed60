"""How well a trace fits a memory report, in words."""

from ttviz_core.basics import units
from ttviz_core.engine.database import Database


def about_link(database: Database) -> tuple[bool, str] | None:
    """Whether the two reports are linked, and a sentence on how well or why not. None unless the run has both."""
    status = database.query("FROM link_status").first()
    if status is None:
        return None
    if status["reason"]:
        return False, f"The reports are not linked. {status['reason']}"
    share = units.percent(100 * status["linked"] / status["launches"])
    how = "by call id" if status["method"] == "ids" else "by op order"
    how += " and confirmed by shapes" if status["shapes_compared"] else ""
    passes = f", in the last of {status['passes']} whole passes" if status["passes"] > 1 else ""
    return (
        True,
        f"{status['linked']:,} of {status['launches']:,} device operations ({share}) are linked to the trace "
        f"{how}{passes}.",
    )
