"""An operation's place in the user's code."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.memory.answers.operations import Operation
from ttviz_core.ui.text import literal

_CONTEXT_LINES = 8


def show(run: Run, operation: Operation) -> None:
    if not operation.stack_trace:
        st.info("This report has no stack trace here. Record it again with `ttviz record`.")
        return
    path = operation.source_file
    contents, origin = run.source_text(path) if path else None, "as stored in the report"
    if path and not contents:
        from ttviz_core.ui.remote import remote_source  # It loads paramiko, which few visits need.

        if fetched := remote_source.offer(path):
            contents, origin = fetched[0], f"as it is now on {fetched[1]}. It may have changed since the run"
    if contents:
        st.caption(literal(f"{path}, {origin}."))
        st.code(excerpt(contents, operation.source_line or 0), language="python")
        with st.expander("Whole file"):
            st.code(contents, language="python", line_numbers=True, height=500)
    st.caption("Stack trace, innermost call first")
    st.code(operation.stack_trace.replace("\n\n", "\n"), language=None)


def excerpt(contents: str, line: int) -> str:
    numbered = enumerate(contents.split("\n"), 1)
    return "\n".join(
        f"{'→' if n == line else ' '}{n:5}  {text}" for n, text in numbered if abs(n - line) <= _CONTEXT_LINES
    )
