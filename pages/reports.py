import streamlit as st

from ttviz_core import library
from ttviz_core.ui import library_view, recording

st.title("Reports", anchor=False)
library_view.news()

by_path, upload, scan, record = st.tabs(
    ["Open by path", "Upload", "Scan a folder", "How to record"], key="tab", bind="query-params"
)
with by_path:
    library_view.open_by_path(scan=False)
with upload:
    library_view.upload()
with scan:
    library_view.open_by_path(scan=True)
with record:
    recording.show_all()

st.header("Library", anchor=False)
if reports := library.reports():
    library_view.listing(reports)
else:
    st.markdown("The library is empty.")
    library_view.demo_button(primary=False)
