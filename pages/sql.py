import streamlit as st

from ttviz_core.examples import EXAMPLES
from ttviz_core.ui import selection
from ttviz_core.ui.perf import trace_controls
from ttviz_core.ui.sql import sql_console

st.title("SQL", anchor=False)
run = selection.current_run()
examples = {
    example.question: example.sql for example in EXAMPLES if all(map(run.has, example.roles)) or not run.sources
}


def fill_editor() -> None:
    if question := st.session_state["question"]:
        st.session_state["query"] = examples[question]


if "query" not in st.session_state and "query" not in st.query_params:
    st.session_state["query"] = next(iter(examples.values()), "SHOW TABLES")
st.selectbox(
    "Start from a question",
    examples,
    None,
    key="question",
    on_change=fill_editor,
    placeholder="Choose a ready question",
)
st.html("<style>.st-key-query textarea { font-family: 'Source Code Pro', monospace; font-size: 0.9rem; }</style>")
query = st.text_area(
    "Query", key="query", bind="query-params", height=170, help="One read-only DuckDB statement. Ctrl+Enter runs it."
)
with st.container(horizontal=True, vertical_alignment="center"):
    st.button("Run", type="primary", icon=":material/play_arrow:")
    trace_controls.link_note(run)

schema = st.expander("Views and their columns", icon=":material/table:", key="schema", on_change="rerun")
if schema.open:
    with schema:
        sql_console.schema_browser()
if query.strip():
    sql_console.result(run, query)
