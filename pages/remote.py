import streamlit as st

from ttviz_core.remote import connections
from ttviz_core.ui import access
from ttviz_core.ui.remote import remote_connections, remote_job, remote_reports

st.title("Remote", anchor=False)

is_shared = access.current().is_shared
known = connections.available(is_shared=is_shared)
if not known and is_shared:
    st.info(
        "This shared server syncs only from hosts that its operator lists, and there are none yet. "
        "Ask them to add yours to `TTVIZ_CONNECTIONS`.",
        icon=":material/info:",
    )
    st.stop()
if not known:
    st.markdown(
        "Fetch reports over SSH from the machine where your model runs. Nothing on that machine is ever changed. "
        "If `ssh` already reaches it, its name is all you need."
    )
    with st.container(border=True, width=760):
        remote_connections.form(None)
    st.stop()

link = remote_connections.bar(known)
with st.container():
    remote_reports.grant_wish(link)
    is_busy = remote_job.show()
# A long list would leave the progress bar or the question scrolled out of sight.
if not is_busy and not (link.wish and link.question):
    remote_reports.show(link)
