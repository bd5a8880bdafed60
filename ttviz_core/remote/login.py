"""Signing in: by the agent, key files and a password, asking for a secret only when nothing else is left."""

import base64
import copy
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm

from ttviz_core.remote.errors import NeedsSecret, RemoteError
from ttviz_core.remote.ssh_config import Hop

_PASSWORD_METHODS = {"password", "keyboard-interactive"}
_BAD_KEY = (ValueError, OSError, UnsupportedAlgorithm, paramiko.SSHException, paramiko.UnknownKeyType)


def sign_in(transport: paramiko.Transport, hop: Hop, secrets: Mapping[str, str]) -> str:
    """Returns what the host accepted, in words. `secrets` are the answers to earlier `NeedsSecret` prompts."""
    who = f"{hop.user}@{hop.host}"
    tried: list[str] = []
    # None until the host has said which methods it takes.
    methods: list[str] | None = None
    with ExitStack() as stack:
        for label, key in _keys(hop, secrets, stack):
            try:
                methods = transport.auth_publickey(hop.user, key)
                if transport.is_authenticated():
                    return label
                break  # The key counts, and the host wants a password too.
            except paramiko.BadAuthenticationType as refusal:
                methods = refusal.allowed_types
                break
            except paramiko.SSHException:
                tried.append(label)
                if not transport.is_active():
                    raise RemoteError(
                        f"{hop.host} hung up after refusing {len(tried)} of your keys for the user {hop.user}. "
                        "Check the user name, and name the right key file in the connection."
                    ) from None
    if methods is None:
        try:
            transport.auth_none(hop.user)
            return "no credentials"
        except paramiko.BadAuthenticationType as refusal:
            methods = refusal.allowed_types
        except paramiko.AuthenticationException:
            methods = []
    if _PASSWORD_METHODS.intersection(methods):
        prompt = f"Password for {who}" if hop.port == 22 else f"Password for {who} port {hop.port}"
        if prompt not in secrets:
            reason = ", as it refused your keys" if tried else ""
            raise NeedsSecret(f"{who} needs a password{reason}.", prompt)
        if secrets[prompt]:
            with suppress(paramiko.AuthenticationException):
                transport.auth_password(hop.user, secrets[prompt])
            if transport.is_authenticated():
                return "a password"
            raise NeedsSecret(f"{who} refused that password.", prompt)
    if tried:
        raise RemoteError(
            f"{who} refused {', '.join(dict.fromkeys(tried))}. Check the user name, and that the public key "
            "is in ~/.ssh/authorized_keys on the host (ssh-copy-id puts it there)."
        )
    raise RemoteError(
        f"There is no key to sign in to {who} with; it accepts {', '.join(methods) or 'nothing'}. "
        "Name a key file, or load one into ssh-agent with ssh-add."
    )


def _keys(hop: Hop, secrets: Mapping[str, str], stack: ExitStack) -> Iterator[tuple[str, paramiko.PKey]]:
    """Hosts hang up after a few refusals, so the keys that were named for this one go first."""
    files = [hop.chosen_key] if hop.chosen_key else [path for path in hop.key_files if os.access(path, os.R_OK)]
    files = [path.with_suffix("") if path.suffix == ".pub" else path for path in files]
    agent = _agent_keys(hop.agent_socket, stack)
    locked, offered = [], set()
    for path in files:
        public = _public_half(path)
        if held := [key for key in agent if key.asbytes() == public]:
            offered.add(public)
            yield from ((f"the key {path}, through the agent", key) for key in held)
            continue
        try:
            loaded = paramiko.PKey.from_path(path)
        except TypeError:
            locked.append(path)
        except _BAD_KEY as error:
            if hop.chosen_key:
                raise RemoteError(
                    f"{path} is not a private key that ttviz can read. "
                    "Choose an Ed25519, ECDSA or RSA key, or load this one into ssh-agent."
                ) from error
        else:
            yield from _with_certificates(path, loaded, hop)
    if not (hop.only_these_keys or hop.chosen_key):
        yield from (("a key from the agent", key) for key in agent if key.asbytes() not in offered)
    for path in locked:
        prompt = f"Passphrase for {path}"
        if prompt not in secrets:
            raise NeedsSecret(f"The key {path} needs its passphrase.", prompt)
        if secrets[prompt]:
            try:
                loaded = paramiko.PKey.from_path(path, secrets[prompt].encode())
            except _BAD_KEY:
                raise NeedsSecret(f"That passphrase does not unlock {path}.", prompt) from None
            yield from _with_certificates(path, loaded, hop)


def _with_certificates(path: Path, key: paramiko.PKey, hop: Hop) -> Iterator[tuple[str, paramiko.PKey]]:
    """A certificate may have expired, or mean nothing to this host, so the bare key is offered as well."""
    beside = [Path(f"{path}-cert.pub")] if key.public_blob else []
    key.public_blob = None
    for certificate in (*hop.certificates, *beside):
        certified = copy.copy(key)
        try:
            certified.load_certificate(str(certificate))
        except _BAD_KEY:
            continue
        yield f"the certificate {certificate}", certified
    yield f"the key {path}", key


def _public_half(path: Path) -> bytes | None:
    try:
        return base64.b64decode(Path(f"{path}.pub").read_bytes().split()[1])
    except (OSError, ValueError, IndexError):
        return None


class _AgentAt(paramiko.agent.AgentSSH):
    """paramiko's own agent class knows only SSH_AUTH_SOCK, and not the config's IdentityAgent."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._connect(connection)


def _agent_keys(path: str | None, stack: ExitStack) -> tuple[paramiko.PKey, ...]:
    with suppress(OSError, paramiko.SSHException):
        if os.name == "nt":
            return tuple(stack.enter_context(closing(paramiko.Agent())).get_keys())
        if path:
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(60)  # Some agents wait for the user to confirm.
            connection.connect(path)
            return tuple(_AgentAt(connection).get_keys())
    return ()
