"""An operation's place in the user's code."""

import streamlit as st

from ttviz_core.ingest.job import Row
from ttviz_core.queries import operations
from ttviz_core.queries.scope import Scope
from ttviz_core.ui.text import literal

_CONTEXT_LINES = 8


def show(scope: Scope, operation: Row) -> None:
    if not operation["stack_trace"]:
        st.info("This report has no stack trace here. Record it with `enable_graph_python_stack_traces` on.")
        return
    contents = operations.source_text(scope, operation["source_file"])
    if contents:
        st.caption(literal(f"{operation['source_file']}, as stored in the report"))
        st.code(excerpt(contents, operation["source_line"]), language="python")
        with st.expander("Whole file"):
            st.code(contents, language="python", line_numbers=True, height=500)
    st.caption("Stack trace, innermost call first")
    st.code(operation["stack_trace"].replace("\n\n", "\n"), language=None)


def excerpt(contents: str, line: int) -> str:
    numbered = enumerate(contents.split("\n"), 1)
    return "\n".join(
        f"{'→' if n == line else ' '}{n:5}  {text}" for n, text in numbered if abs(n - line) <= _CONTEXT_LINES
    )
