"""The account of a failed run."""

import streamlit as st

from ttviz_core.basics.errors import ReportError
from ttviz_core.charts import memory as charts
from ttviz_core.memory import buffers, failures
from ttviz_core.memory.failures import Failure
from ttviz_core.memory.scope import HostOperations
from ttviz_core.ui import navigation, widgets
from ttviz_core.ui.text import literal

_RESIDENT_HIDDEN = ("rank", "device_id", "memory", "last_operation_id", "is_never_read")


def show(failure: Failure, scope: HostOperations | None, *, key: str, link: bool = True) -> None:
    steps = "".join(f"\n- {literal(row['action'])}" for row in failure.proposal or ())
    st.error(f"**{literal(failure.headline)}** {literal(failure.explanation)}", icon=":material/error:")
    st.info(f"**What to change.** {literal(failure.remedy)}{steps}", icon=":material/build:")
    if link and failure.operation_id is not None:
        navigation.link_to("operation_id", failure.operation_id, "See the failed operation and its source")
    if scope and failure.resident:
        _resident(failure, scope, key)
    if failure.message:
        with st.expander("Full error message"):
            st.code(failure.message, language=None, wrap_lines=True)


def paste_box(scope: HostOperations | None) -> None:
    with st.expander("Explain a memory error from a log", icon=":material/content_paste:"):
        text = st.text_area(
            "Error message", placeholder="Out of Memory: Not enough space to allocate …", key="pasted_error"
        )
        st.button("Explain")
        if text.strip():
            try:
                failure = failures.pasted(text, scope)
            except ReportError as error:
                st.warning(literal(error))
            else:
                show(failure, scope, key="pasted")


def _resident(failure: Failure, scope: HostOperations, key: str) -> None:
    query = buffers.resident(scope, failure.memory, failure.snapshot_id)
    held = query.df()
    proposed = [row["allocation_id"] for row in failure.proposal or ()]
    states = {"At the failure": held} | (
        {"After the change": held[~held["allocation_id"].isin(proposed)]} if proposed else {}
    )
    window = buffers.address_range(buffers.limits(scope), failure.memory)
    addresses = window or (held["address"].min(), (held["address"] + held["bytes_per_bank"]).max())
    end = failure.request and failure.request.region_end
    scratch = dict.fromkeys(states, (addresses[0], end)) if end else None
    widgets.chart(
        charts.snapshots(states, addresses=addresses, marked=proposed, scratch=scratch),
        f"Memory at the failure {key}",
        opens="allocation_id",
    )
    with st.expander(f"What was in {literal(failure.memory)}, by tensor and source line"):
        widgets.table(query, f"resident_{key}", opens="allocation_id", hide=_RESIDENT_HIDDEN)
