"""What the library lists about a report. Reading it converts the main tables, so damage shows before it is added."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from ttviz_core.basics import hardware
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.ingest import formats


@dataclass(frozen=True)
class Facts:
    chip: str | None
    recorded: datetime
    is_modelled: bool


def guess(source: Source) -> Facts:
    """Without converting anything."""
    return Facts(None, datetime.fromtimestamp(source.main.stat().st_mtime, UTC), False)


def read(source: Source) -> Facts:
    own = formats.BY_ROLE[source.files[0][0]]
    with closing(Database([source], TraceOptions())) as database:
        database.convert(own.checked(source))
        row = database.query(own.facts).one()
    chip = hardware.chip_label(row["arch"])
    return Facts(
        chip=f"{row['chips']} × {chip}" if chip and (row["chips"] or 0) > 1 else chip,
        recorded=datetime.fromtimestamp(row["recorded"] or source.main.stat().st_mtime, UTC),
        is_modelled=row["is_modelled"],
    )
