"""Choosing, adding, editing, removing and testing connections."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ttviz_core.basics.errors import TtvizError
from ttviz_core.remote import connections, ssh_config
from ttviz_core.remote.connections import Connection
from ttviz_core.ui import access, controls, view
from ttviz_core.ui.remote import remote_link
from ttviz_core.ui.remote.remote_link import Link
from ttviz_core.ui.text import literal

_CHOICE = "connection"
_MARKS = {
    "ok": ":green[:material/check_circle:]",
    "warning": ":orange[:material/warning:]",
    "failed": ":red[:material/cancel:]",
}


def bar(known: dict[str, Connection]) -> Link:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        link = remote_link.to(known[controls.select("Connection", known, key=_CHOICE, width=280)])
        is_listed = link.roots is not None
        st.button(
            "Refresh" if is_listed else "List reports",
            icon=":material/refresh:" if is_listed else ":material/search:",
            type="secondary" if is_listed else "primary",
            on_click=link.want,
            args=("list",),
            key="list_reports",
        )
        st.button("Test connection", icon=":material/network_check:", on_click=link.want, args=("test",), key="test")
        if not access.current().is_shared:
            st.space("stretch")
            if st.button("Add", icon=":material/add:", type="tertiary"):
                st.dialog("Add a connection", width="medium")(form)(None)
            if link.connection not in connections.listed():
                if st.button("Edit", icon=":material/edit:", type="tertiary"):
                    st.dialog("Edit the connection", width="medium")(form)(link.connection)
                if st.button("Remove", icon=":material/delete:", type="tertiary"):
                    _remove(link.connection)
    return link


def _host_field(column: DeltaGenerator, host: str | None) -> str | None:
    about = "What you type after `ssh`: a name, an address, or an alias from your SSH config."
    if not (aliases := ssh_config.aliases()):
        return column.text_input("Host", host or "", placeholder="lab.example.com", help=about)
    options = list(dict.fromkeys(filter(None, [host, *aliases])))
    hint = "Pick one, or type and press Enter"
    return column.selectbox("Host", options, 0 if host else None, accept_new_options=True, placeholder=hint, help=about)


def form(old: Connection | None) -> None:
    shown = old or Connection(
        name="new",
        host="new",
        memory_root="~/tt-metal/generated/ttnn/reports",
        perf_root="~/tt-metal/generated/profiler",
    )
    with st.form("connection_form", border=False, enter_to_submit=False):
        left, middle, right = st.columns([3, 2, 2])
        host = _host_field(left, old.host if old else None)
        user = middle.text_input(
            "User", shown.user or "", placeholder="Optional", help="Else your SSH config's, or your own."
        )
        port = right.number_input(
            "Port", 1, 65535, shown.port, placeholder="Optional", help="Else your SSH config's, or 22."
        )
        memory_root = st.text_input(
            "Folder of memory reports",
            shown.memory_root or "",
            help="On the host. It is searched, five folders deep, for db.sqlite files. Leave it empty to skip them.",
        )
        perf_root = st.text_input(
            "Folder of performance reports",
            shown.perf_root or "",
            help="On the host. It is searched, five folders deep, for profiler CSVs. Leave it empty to skip them.",
        )
        with st.expander("Name, key file and SSH config", expanded=bool(shown.key_file or shown.ssh_config)):
            name = st.text_input("Name", old.name if old else "", placeholder="The host's name")
            key_file = st.text_input(
                "Key file",
                shown.key_file or "",
                placeholder="Your agent and usual keys",
                help="A private key on this machine. A passphrase or password is asked for when needed, not saved.",
            )
            config = st.text_input("SSH config file", shown.ssh_config or "", placeholder="~/.ssh/config")
        if not st.form_submit_button("Save", type="primary"):
            return
        try:
            typed_user, _, host = (host or "").strip().rpartition("@")
            if not host:
                raise TtvizError("A connection needs a host. Type its name, and press Enter.")
            connection = replace(
                shown,
                name=name.strip() or host,
                host=host,
                user=user.strip() or typed_user or None,
                port=port,
                key_file=key_file.strip() or None,
                ssh_config=config.strip() or None,
                memory_root=memory_root.strip() or None,
                perf_root=perf_root.strip() or None,
            )
            connections.save(connection, replacing=old.name if old else None)
        except TtvizError as error:
            remote_link.show_error(error)
            return
    if old:
        remote_link.forget(old.name)
    view.update(**{_CHOICE: connection.name})
    remote_link.to(connection).want("list")
    st.rerun()


@st.dialog("Remove the connection?")
def _remove(connection: Connection) -> None:
    st.markdown(f"**{literal(connection.name)}** is forgotten. Reports that were synced from it stay in the library.")
    if st.button("Remove connection", type="primary"):
        try:
            connections.remove(connection.name)
        except TtvizError as error:
            remote_link.show_error(error)
            return
        remote_link.forget(connection.name)
        st.rerun()


def test(link: Link) -> None:
    if not (result := link.test()):
        return
    link.want(None)
    with st.container(border=True, gap="xsmall"):
        st.markdown("**The connection does not work yet.**" if result.failure else "**The connection works.**")
        for step in result.steps:
            title, message = st.columns([1, 4])
            title.markdown(f"{_MARKS[step.outcome]} {literal(step.title)}")
            with message:
                (remote_link.show_error if step.outcome == "failed" else st.text)(step.message)
