"""Findings as cards, each leading to its ops and source lines."""

from urllib.parse import parse_qsl

import pandas as pd
import streamlit as st

from ttviz_core.findings.answers import RankedFinding
from ttviz_core.ui import controls, navigation, widgets
from ttviz_core.ui.text import literal

_BADGES = {
    "failure": ":red-badge[:material/error: Failure]",
    "doubt": ":orange-badge[:material/help: About the data]",
    "saving": ":violet-badge[:material/trending_down: Saving]",
    "risk": ":orange-badge[:material/warning: Risk]",
    "note": ":gray-badge[:material/info: Note]",
}


def card(finding: RankedFinding) -> None:
    saving = finding.saving
    badge = _BADGES[finding.level]
    if saving and finding.level == "saving":
        badge = badge.replace("Saving", literal(f"Saves {saving}"))
    position = finding.position
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{position}\\. {literal(finding.title)}** &nbsp; {badge}")
        st.markdown(literal(finding.evidence))
        st.markdown(f"**Next:** {literal(finding.next_step)}")
        if finding.basis:
            st.caption(literal(f"Estimate: {finding.basis}"))
        with st.container(horizontal=True, vertical_alignment="center"):
            is_open = finding.places and controls.toggle("Show where", key=f"where_{position}")
            if page := finding.page:
                title = navigation.PAGES[page].title
                navigation.link(page, f"Open in {title}", **dict(parse_qsl(finding.page_query)))
        if is_open:
            widgets.table(finding.places, f"finding_{position}", views=("finding_places",), on_click=_open, max_rows=6)


def _open(place: pd.Series) -> None:
    """The operation has the source line, but only the trace row has the timings."""
    for kind in ("id", "operation_id"):
        if pd.notna(place[kind]):
            navigation.show(kind, place[kind])
            return
