import streamlit as st

from ttviz_core import examples
from ttviz_core.ui import controls, selection, view
from ttviz_core.ui.sql import sql_console

st.title("SQL", anchor=False, help="Ask your own questions of this run's reports, in DuckDB's SQL.")
run = selection.current_run()
ready = {example.question: example for example in examples.EXAMPLES}
needs = {question: examples.lacking(run, example.roles) for question, example in ready.items()}
questions = sorted(ready, key=lambda question: bool(needs[question]))
first_query = "SHOW TABLES" if needs[questions[0]] else ready[questions[0]].sql


def fill_editor(question: str | None) -> None:
    view.update(question=None, query=question and ready[question].sql, chart=None, x=None, y=None)


in_editor = view.get("query") or first_query
with st.container(horizontal=True, vertical_alignment="bottom"):
    controls.optional(
        "Start from a question",
        questions,
        key="question",
        default=next((question for question in questions if ready[question].sql == in_editor), None),
        on_change=fill_editor,
        format_func=lambda question: f"{question} (needs {needs[question]})" if needs[question] else question,
        placeholder="Choose a ready question",
    )
    looked_up = sql_console.choose_view()
if looked_up:
    sql_console.view_columns(looked_up)
st.html("<style>.stTextArea textarea { font-family: 'Source Code Pro', monospace; font-size: 0.9rem; }</style>")
query = controls.text_area(
    "Query",
    first_query,
    key="query",
    height=170,
    help="One read-only DuckDB statement. Text goes in 'single quotes'. Ctrl+Enter runs it.",
)
beside_button = st.container(horizontal=True, vertical_alignment="center")
beside_button.button("Run", type="primary", icon=":material/play_arrow:", on_click=view.update)
if query.strip():
    sql_console.result(run, query, beside_button)
