"""What several memory views draw."""

from collections.abc import Sequence

import pandas as pd

from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.charts import base
from ttviz_core.memory.answers.usage import MEANINGS, CoreLoads
from ttviz_core.ui import plots


def buffer_table(rows: Sequence[Answer]) -> Table:
    """Answers about buffers, with the descriptions of their columns."""
    frame = pd.DataFrame(to_json(rows)).convert_dtypes()
    leading = [name for name in ("allocation_id", "change", "written_as") if name in frame]
    return Table(frame[[*leading, *frame.columns.drop(leading)]], ("allocations", "tensors"), MEANINGS)


def core_chart(cores: CoreLoads, name: str) -> None:
    plots.chart(base.core_grid(cores.loads.frame, "bytes", unit="KiB", scale=base.KIB, grid=cores.grid), name)
