"""The answer that opens Overview, and the other findings as cards. Each leads to its ops and source lines."""

from urllib.parse import parse_qsl

import pandas as pd
import streamlit as st

from ttviz_core.charts import overview
from ttviz_core.findings.answers import MemoryCourse, RankedFinding, Summary
from ttviz_core.ui import controls, navigation, tables, view, widgets
from ttviz_core.ui.perf import configs_view
from ttviz_core.ui.text import literal

_BADGES = {
    "failure": ":red-badge[:material/error: Failure]",
    "saving": ":violet-badge[:material/trending_down: Saving]",
    "risk": ":orange-badge[:material/warning: Risk]",
    "note": ":gray-badge[:material/info: Note]",
}
_NOTATION = """
- **ID 20** is one op, by its row in the trace. The Performance page lists ops by these IDs.
- **32 x 64 x 128** after a matmul means a 32 × 64 matrix times a 64 × 128 one. **b={2} x** in front means a batch of
  two such products.
- **layers[\\*].mlp** is the module `mlp` in several layers of your model, and **layers[3].mlp** is that of one.
"""


def notation() -> None:
    with st.popover("How to read this", icon=":material/help:", type="tertiary"):
        st.markdown(_NOTATION, width=480)


def answer(summary: Summary) -> None:
    """What to fix first and how, a line for each doubt, and the picture."""
    with st.container(key="answer", gap="xsmall"):
        widgets.headline(summary.headline)
        if lead := summary.lead:
            _advice(lead)
            _ways_on(lead, basis=lead.basis)
        elif summary.facts:
            st.markdown(literal(summary.facts))
        with st.container(gap=None):
            for doubt in summary.doubts:
                _doubt(doubt)
        if picture := overview.picture(summary, _finding_address, _memory_address):
            st.html(picture)


def card(finding: RankedFinding) -> None:
    saving = finding.saving
    badge = _BADGES[finding.level]
    if saving and finding.level == "saving":
        badge = badge.replace("Saving", literal(f"Saves {saving}"))
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{literal(finding.title)}** &nbsp; {badge}")
        _advice(finding)
        if finding.basis:
            st.caption(literal(f"Estimate: {finding.basis}"))
        _ways_on(finding)


def _doubt(finding: RankedFinding) -> None:
    line = f":orange[:material/help:] **{literal(finding.title)}\\.** {literal(finding.evidence)}"
    is_open = view.get(f"where_{finding.position}") == "true"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(line, width="stretch", wrap=is_open)
        is_open = controls.toggle("More", key=f"where_{finding.position}")
    if is_open:
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**Next:** {literal(finding.next_step)}")
            if finding.basis:
                st.caption(literal(finding.basis))
            _link(finding)
            if finding.places:
                _places(finding)


def _advice(finding: RankedFinding) -> None:
    st.markdown(literal(finding.evidence))
    st.markdown(f"**Next:** {literal(finding.next_step)}")


def _ways_on(finding: RankedFinding, basis: str | None = None) -> None:
    """`basis` is shown with the places."""
    label = "Show the configs" if finding.is_sweep else "Show where"
    with st.container(horizontal=True, vertical_alignment="center"):
        is_open = finding.places and controls.toggle(label, key=f"where_{finding.position}")
        configs = finding.configs
        shows_configs = configs and configs.proposals and controls.toggle(configs.title, key=f"try_{finding.position}")
        _link(finding)
    if configs and shows_configs:
        configs_view.proposals(configs)
    if is_open:
        if basis:
            st.caption(literal(f"Estimate: {basis}"))
        _places(finding)


def _link(finding: RankedFinding) -> None:
    if page := finding.page:
        navigation.link(page, f"Open in {navigation.PAGES[page].title}", **dict(parse_qsl(finding.page_query)))


def _places(finding: RankedFinding) -> None:
    hidden = () if any(place.rank for place in finding.places) else ("rank",)
    name = f"finding_{finding.position}"
    tables.table(finding.places, name, views=("finding_places",), on_click=_open, max_rows=6, hide=hidden)


def _finding_address(finding: RankedFinding) -> str:
    return navigation.href(finding.page or "performance", **dict(parse_qsl(finding.page_query)))


def _memory_address(course: MemoryCourse) -> str:
    return navigation.href("buffers", kind=course.peak.memory)


def _open(place: pd.Series) -> None:
    """The operation has the source line, but only the trace row has the timings."""
    if pd.notna(place["id"]):
        navigation.show("id", place["id"])
    elif pd.notna(place["operation_id"]):
        page, parameter = navigation.DETAILS["operation_id"]
        navigation.request(page, rank=int(place["rank"]) or None, **{parameter: int(place["operation_id"])})
