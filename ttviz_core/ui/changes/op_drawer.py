"""One op of the Compare page, before and after."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.compare.answers.traces import OpChange, OpFact, TraceDiff
from ttviz_core.ui import navigation, view, widgets
from ttviz_core.ui.selection import Choice
from ttviz_core.ui.text import literal

_ONLY_IN = {"added": "Only the later run has this op.", "removed": "Only the earlier run has this op."}


def request(row: pd.Series) -> None:
    """A callback that opens a row of the table of changes."""
    before, after = (None if pd.isna(row[side]) else int(row[side]) for side in ("before_id", "after_id"))
    view.update(id_before=before, id_after=after)


def show(diff: TraceDiff, run: Run, earlier: Choice) -> None:
    """Draws the op that the address names, if it is one that changed."""
    op = diff.op(view.number("id_before"), view.number("id_after"))
    if op:
        widgets.panel(op.label, lambda: _body(op, run, earlier), on_close=_close)


def _close() -> None:
    view.update(id_before=None, id_after=None)


def _body(op: OpChange, run: Run, earlier: Choice) -> None:
    change = units.UNKNOWN if op.delta_us is None else units.signed(units.duration, op.delta_us)
    widgets.figures(
        ("Before", "Not run" if op.before_id is None else units.duration(op.before_us), "Device time of the op."),
        ("After", "Not run" if op.after_id is None else units.duration(op.after_us), None),
        ("Change", change, "What the op adds to the change in device time."),
    )
    with st.container(horizontal=True):
        if op.before_id is not None:
            navigation.link("performance", f"ID {op.before_id} in the earlier run", row=op.before_id, **_of(earlier))
        if op.after_id is not None:
            navigation.link_to("id", op.after_id, f"ID {op.after_id} in the later run")
    if op.source:
        st.caption(literal(f"Called at {op.source}."))
    facts = run.op_facts(earlier.open(), op.before_id, op.after_id)
    if op.change in _ONLY_IN:
        _side_by_side(_ONLY_IN[op.change], facts)
        return
    differing = [fact for fact in facts if fact.differs]
    if differing:
        _side_by_side("What differs", differing)
    else:
        st.markdown("Its shapes, types, memory, cores and program config are the same, as far as both traces say.")
    _side_by_side("The same, or stated by one trace only", [fact for fact in facts if not fact.differs])


def _of(choice: Choice) -> dict[str, str]:
    return {"run": choice.name} if choice.stored else {report.kind: report.name for report in choice.reports}


def _side_by_side(title: str, facts: Sequence[OpFact]) -> None:
    if facts:
        st.markdown(f"**{title}**")
        cells = {literal(fact.name): [literal(fact.before or "–"), literal(fact.after or "–")] for fact in facts}
        st.table(pd.DataFrame.from_dict(cells, orient="index", columns=["Before", "After"]), border="horizontal")
