import streamlit as st

from ttviz_core import library
from ttviz_core.ui import access, controls, recording, widgets
from ttviz_core.ui.library import adding, news, run_list

st.title("Reports", anchor=False)
widgets.warnings(library.damaged())
with st.container():
    news.show()

visitor = access.current()
ways = {
    "Open by path": (not visitor.is_shared, lambda: adding.path_form(scan=False)),
    "Upload": (visitor.may_upload, adding.upload_tab),
    "Scan a folder": (not visitor.is_shared, lambda: adding.path_form(scan=True)),
    "How to record": (True, recording.show_all),
}
allowed = {name: draw for name, (is_allowed, draw) in ways.items() if is_allowed}
runs = library.runs()
# For one who cannot add anything, the long guide would push the runs out of sight.
slots = st.container(), st.container()
for_adding, for_runs = slots if len(allowed) > 1 else reversed(slots)

with for_adding:
    name, tab = controls.tabs(list(allowed), key="add")
    with tab:
        allowed[name]()

with for_runs:
    if runs:
        run_list.show(runs)
    else:
        st.markdown("The library is empty.")
        with st.container(horizontal=True):
            adding.demo_button(primary=False)
