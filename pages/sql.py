import streamlit as st

from ttviz_core import Runs, examples
from ttviz_core.ui import controls, run_pickers, selection, view
from ttviz_core.ui.sql import sql_console

st.title("SQL", anchor=False, help="Ask your own questions of this run's reports, in DuckDB's SQL.")
run = selection.current_run()
# The questions about one run would mix the rows of several.
offered = [*(() if view.get("runs") else examples.EXAMPLES), *examples.OF_SEVERAL_RUNS]
ready = {example.question: example for example in offered}
needs = {
    question: "" if view.get("runs") else examples.lacking(run, example.roles) for question, example in ready.items()
}
questions = sorted(ready, key=lambda question: bool(needs[question]))
is_open = selection.chosen() or view.get("runs")
first_query = "SHOW TABLES" if needs[questions[0]] or not is_open else ready[questions[0]].sql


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
    others = run_pickers.queried_too()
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
beside_button.button("Run", type="primary", icon=":material/play_arrow:", on_click=sql_console.run_again)
is_about_runs = any(example.sql == query for example in examples.OF_SEVERAL_RUNS)
if query.strip() and (others or (is_about_runs and selection.chosen())):
    opened = {selection.chosen().name: run} if selection.chosen() else {}
    sql_console.result_of_runs(Runs(opened | {other.name: other.open() for other in others}), query, beside_button)
elif query.strip():
    sql_console.result(run, query, beside_button)
