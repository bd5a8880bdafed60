import streamlit as st

from ttviz_core import library
from ttviz_core.ui import access, controls, recording
from ttviz_core.ui.library import library_view

st.title("Reports", anchor=False)
library_view.news()

visitor = access.current()
ways = {
    "Open by path": (not visitor.is_shared, lambda: library_view.open_by_path(scan=False)),
    "Upload": (visitor.may_upload, library_view.upload),
    "Scan a folder": (not visitor.is_shared, lambda: library_view.open_by_path(scan=True)),
    "How to record": (True, recording.show_all),
}
allowed = {name: draw for name, (is_allowed, draw) in ways.items() if is_allowed}
name, tab = controls.tabs(list(allowed), key="add")
with tab:
    allowed[name]()

st.header("Library", anchor=False)
if reports := library.reports():
    library_view.listing(reports)
else:
    st.markdown("The library is empty.")
    library_view.demo_button(primary=False)
