"""A visitor's connection to one host, kept across reruns, and the questions that opening it can raise."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import streamlit as st

from ttviz_core.basics.errors import TtvizError
from ttviz_core.remote import checkup, dial, known_hosts
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import NeedsSecret, RemoteError, UnknownHost
from ttviz_core.remote.listing import RemoteReport, Root
from ttviz_core.remote.session import Session
from ttviz_core.ui import access, widgets
from ttviz_core.ui.text import literal

_LINKS = "remote_links"
_SECRET = "remote_secret"

T = TypeVar("T")


@dataclass
class Link:
    """`wish` is what the visitor asked for and has not had yet. `secrets` are held only until the sign-in ends."""

    connection: Connection
    session: Session | None = None
    roots: list[Root] | None = None
    wish: str | list[RemoteReport] | None = None
    question: UnknownHost | NeedsSecret | None = None
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def want(self, wish: str | list[RemoteReport] | None) -> None:
        self.wish, self.question = wish, None
        self.secrets.clear()

    def open(self) -> Session | None:
        """None while a question is on the screen."""
        if not (self.session and self.session.is_alive):
            self.session = self._asking(self._connect)
        return self.session

    def _connect(self) -> Session:
        try:
            return dial.connect(self.connection, self.secrets)
        except RemoteError as error:
            # A visitor is neither told the reason nor asked to trust a host or type a secret.
            if access.current().is_shared:
                raise RemoteError(checkup.withheld(self.connection, error)) from None
            raise

    def test(self) -> checkup.Checkup | None:
        is_shared = access.current().is_shared

        def attempt() -> checkup.Checkup:
            result = checkup.run(self.connection, self.secrets, is_shared=is_shared)
            if isinstance(result.error, UnknownHost | NeedsSecret) and not is_shared:
                raise result.error
            return result

        return self._asking(attempt)

    def _asking(self, attempt: Callable[[], T]) -> T | None:
        if self.question is None:
            try:
                with st.spinner(literal(f"Connecting to {self.connection.host}")):
                    result = attempt()
            except (UnknownHost, NeedsSecret) as question:
                # The frames of its tracebacks would keep the secrets alive.
                question.__context__ = None
                self.question = question.with_traceback(None)
            except TtvizError:
                self.want(None)
                raise
            else:
                self.secrets.clear()
                return result
        if isinstance(self.question, UnknownHost):
            self._ask_to_trust(self.question)
        else:
            self._ask_for_secret(self.question)
        return None

    def _ask_to_trust(self, unknown: UnknownHost) -> None:
        with st.container(border=True):
            st.markdown(
                f"**{literal(unknown.host)} is new to this machine.** Compare its fingerprint with the one that "
                "its administrator gives you. If they differ, another machine may be posing as it."
            )
            if unknown.note:
                st.markdown(literal(unknown.note))
            st.code(f"{unknown.key_type} {unknown.fingerprint}", language=None, wrap_lines=True)
            st.caption("On the host, `for key in /etc/ssh/ssh_host_*.pub; do ssh-keygen -lf $key; done` shows its own.")
            with st.container(horizontal=True):
                if st.button("Trust this host", type="primary"):
                    known_hosts.trust(unknown)
                    self.question = None
                    st.rerun()
                st.button("Cancel", on_click=self.want, args=(None,), key="distrust")

    def _ask_for_secret(self, need: NeedsSecret) -> None:
        def answer() -> None:
            self.secrets[need.prompt] = st.session_state.pop(_SECRET, "")
            self.question = None

        with st.form("remote_sign_in", clear_on_submit=True):
            (st.error if need.prompt in self.secrets else st.markdown)(literal(need))
            st.text_input(literal(need.prompt), type="password", key=_SECRET, autocomplete="off", width=480)
            st.caption("It is used for this sign-in only, and is never saved. Leave it empty to try another way in.")
            with st.container(horizontal=True):
                st.form_submit_button("Sign in", type="primary", on_click=answer)
                st.form_submit_button("Cancel", on_click=self.want, args=(None,))


def to(connection: Connection) -> Link:
    """A connection that was edited gets a new link. The old one closes when nothing uses it any more."""
    links: dict[str, Link] = st.session_state.setdefault(_LINKS, {})
    if connection.name not in links or links[connection.name].connection != connection:
        links[connection.name] = Link(connection)
    return links[connection.name]


def forget(name: str) -> None:
    st.session_state.get(_LINKS, {}).pop(name, None)


def show_error(error: object) -> None:
    """The remedy for a changed key is set apart, to be copied. Backticks in other messages may be a host's text."""
    before, *rest = str(error).split("`")
    if len(rest) == 2 and before.startswith("The key of "):
        widgets.show_error(f"{before}the command below{rest[1]}")
        st.code(rest[0], language="bash", wrap_lines=True)
    else:
        widgets.show_error(error)
