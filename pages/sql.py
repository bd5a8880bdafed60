import streamlit as st

from ttviz_core.examples import EXAMPLES
from ttviz_core.ui import controls, selection, view
from ttviz_core.ui.perf import trace_controls
from ttviz_core.ui.sql import sql_console

st.title("SQL", anchor=False)
run = selection.current_run()
examples = {
    example.question: example.sql for example in EXAMPLES if all(map(run.has, example.roles)) or not run.sources
}


def fill_editor() -> None:
    if question := st.session_state["question"]:
        view.update(query=examples[question])
        st.session_state["question"] = None


st.selectbox(
    "Start from a question",
    examples,
    None,
    key="question",
    on_change=fill_editor,
    placeholder="Choose a ready question",
)
st.html("<style>textarea { font-family: 'Source Code Pro', monospace; font-size: 0.9rem; }</style>")
query = controls.text_area(
    "Query",
    next(iter(examples.values()), "SHOW TABLES"),
    key="query",
    height=170,
    help="One read-only DuckDB statement. Ctrl+Enter runs it.",
)
with st.container(horizontal=True, vertical_alignment="center"):
    st.button("Run", type="primary", icon=":material/play_arrow:", on_click=view.update)
    trace_controls.link_note(run)

schema = st.expander("Views and their columns", icon=":material/table:", key="schema", on_change="rerun")
if schema.open:
    with schema:
        sql_console.schema_browser()
if query.strip():
    sql_console.result(run, query)
