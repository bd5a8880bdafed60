"""The account of a failed run."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics.errors import ReportError
from ttviz_core.charts import memory as charts
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.fix import Fix
from ttviz_core.memory.answers.usage import extent
from ttviz_core.ui import navigation, plots, tables
from ttviz_core.ui.memory import fix_view, parts
from ttviz_core.ui.text import literal

_RESIDENT_HIDDEN = ("rank", "device_id", "memory", "last_operation_id", "is_never_read", "is_input", "how_to_free")


def show(failure: Failure, *, key: str, fix: Fix | None = None, link: bool = True) -> None:
    steps = "".join(f"\n- {literal(action)}" for action in failure.actions)
    st.error(f"**{literal(failure.headline)}** {literal(failure.explanation)}", icon=":material/error:")
    st.info(f"**What to change.** {literal(failure.remedy)}{steps}", icon=":material/build:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if fix and fix.is_failure_replayed:
            fix_view.show_briefly(fix)
        if link and failure.operation_id is not None:
            navigation.link_to("operation_id", failure.operation_id, "See the failed operation and its source")
    if failure.resident:
        _resident(failure, key)
    if failure.message:
        with st.expander("Full error message"):
            st.code(failure.message, language=None, wrap_lines=True)


def paste_box(run: Run, rank: int | None = None) -> None:
    with st.expander("Explain a memory error from a log", icon=":material/content_paste:"):
        text = st.text_area(
            "Error message", placeholder="Out of Memory: Not enough space to allocate …", key="pasted_error"
        )
        st.button("Explain")
        if text.strip():
            try:
                failures = run.failures(rank, error=text)
            except ReportError as error:
                st.warning(literal(error))
            else:
                for index, failure in enumerate(failures):
                    show(failure, key=f"pasted_{index}")


def _resident(failure: Failure, key: str) -> None:
    proposed = [one.allocation_id for one in failure.proposal or ()]
    states = {"At the failure": failure.resident}
    if proposed:
        states["After the change"] = [one for one in failure.resident if one.allocation_id not in proposed]
    addresses = failure.addresses or extent(failure.resident)
    end = failure.request.region_end if failure.request and failure.cause != "address_limit" else None
    scratch = dict.fromkeys(states, (addresses[0], end)) if end else None
    plots.chart(
        charts.snapshots(states, addresses=addresses, marked=proposed, scratch=scratch),
        f"Memory at the failure {key}",
        opens="allocation_id",
    )
    with st.expander(f"What was in {literal(failure.memory)}, by tensor and source line"):
        tables.table(
            parts.buffer_table(failure.resident), f"resident_{key}", opens="allocation_id", hide=_RESIDENT_HIDDEN
        )
