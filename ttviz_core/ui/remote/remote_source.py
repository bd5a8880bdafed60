"""Offering to fetch a source file that the report does not hold."""

import streamlit as st

from ttviz_core.basics.errors import TtvizError
from ttviz_core.remote import source_files
from ttviz_core.ui import access, selection
from ttviz_core.ui.remote import remote_link
from ttviz_core.ui.text import literal

_FETCHED = "fetched_sources"


def offer(path: str) -> tuple[str, str] | None:
    """The file's text and its host, once the visitor has asked for it. It is kept only for this visit."""
    report = selection.chosen().report("memory")
    fetched: dict[tuple[str | None, str], tuple[str, str]] = st.session_state.setdefault(_FETCHED, {})
    key = (report.id if report else None, path)
    if key in fetched:
        return fetched[key]
    is_shared = access.current().is_shared
    slot = st.empty()
    try:
        known = source_files.connections_for(report, is_shared=is_shared)
        if not known:
            return None
        with slot.container():
            st.caption(literal(f"The report does not hold {path}."))
            with st.container(horizontal=True, vertical_alignment="bottom"):
                connection, wanted = known[0], path
                if len(known) > 1:
                    connection = st.selectbox("Host", known, format_func=lambda option: option.name, width=160)
                if not is_shared:
                    wanted = st.text_input("Path on the host", path, help="Change it if the model ran in a container.")
                link, wish = remote_link.to(connection), f"source {path}"
                label = literal(f"Fetch from {connection.name}")
                st.button(label, icon=":material/cloud_download:", on_click=link.want, args=(wish,), key="fetch_source")
            if link.wish != wish or not (session := link.open()):
                return None
        link.want(None)
        text = source_files.fetch(session, wanted, within=connection.source_roots if is_shared else None)
    except TtvizError as error:
        remote_link.show_error(error)
        return None
    slot.empty()
    fetched[key] = (text, connection.name)
    return fetched[key]
