"""What the current visitor may do. Anything that suggests a server rather than a laptop restricts it."""

import functools
import ipaddress
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st

from ttviz_core import library
from ttviz_core.basics import settings

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")


@dataclass(frozen=True)
class Access:
    """When `is_shared`, a visitor may not name server paths, SSH hosts or commands."""

    is_shared: bool
    user: str | None = None
    is_admin: bool = False

    @property
    def may_upload(self) -> bool:
        return settings.allows_upload()

    def may_change(self, report: library.Report) -> bool:
        """Renaming and labelling."""
        return report.origin != "folder" and (self.user is None or self.is_admin or report.owner == self.user)

    def may_change_run(self, run: library.StoredRun) -> bool:
        return all(map(self.may_change, run.reports))

    def may_delete(self, report: library.Report) -> bool:
        return settings.allows_delete() and self.may_change(report)


def current() -> Access:
    if not has_sign_in():
        return Access(_is_shared())
    # An address that the provider marks as unverified may be anyone's.
    email = st.user.get("email") if st.user.get("email_verified") is not False else None
    user = str(email).lower() if email else f"subject:{st.user.get('sub')}"
    return Access(True, user, user in settings.administrators())


def has_sign_in() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def is_hosted(headers: Mapping[str, str]) -> bool:
    """Whether the operator or a proxy has made this a server. A web page cannot bring that about for a WebSocket."""
    return (
        settings.is_shared()
        or has_sign_in()
        or bool(str(st.get_option("server.baseUrlPath") or "").strip("/"))
        or any(name in headers for name in _PROXY_HEADERS)
        or _listens_beyond_loopback()
    )


def _is_shared() -> bool:
    headers = st.context.headers
    peer = st.context.ip_address
    return (
        is_hosted(headers)
        # A foreign name for this machine means a proxy, or a web page that has rebound its own name to it.
        or not _is_loopback(urlsplit(f"//{headers.get('Host') or 'localhost'}").hostname)
        or (isinstance(peer, str) and not _is_loopback(peer))
    )


def _is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@functools.cache
def _listens_beyond_loopback() -> bool:
    """Asks the process's own sockets, since another server than Streamlit's may have opened them."""
    if not Path("/dev/fd").is_dir():
        return not _is_loopback(st.get_option("server.address"))
    for entry in list(Path("/dev/fd").iterdir()):
        try:
            if not entry.is_socket():
                continue
            with socket.socket(fileno=os.dup(int(entry.name))) as own:
                is_network = own.family in (socket.AF_INET, socket.AF_INET6)
                if is_network and not _is_loopback(own.getsockname()[0]) and not _is_connected(own):
                    return True
        except OSError:
            continue
    return False


def _is_connected(own: socket.socket) -> bool:
    try:
        own.getpeername()
    except OSError:
        return own.type != socket.SOCK_STREAM or own.getsockname()[1] == 0
    return True
