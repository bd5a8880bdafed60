"""Opening a connection, hop by hop: reach the machine, verify its key, and only then sign in."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import paramiko

from ttviz_core.basics import progress
from ttviz_core.basics.errors import first_line
from ttviz_core.remote import handshake, known_hosts, login, ssh_config
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import RemoteError
from ttviz_core.remote.session import Session
from ttviz_core.remote.ssh_config import Hop

CONNECT_SECONDS = 10.0
# A ProxyCommand may first start a machine, or wait for a sign-in in a browser.
PROXY_SECONDS = 120.0
_WAIT_LONGER = "If it is only slow, raise ConnectTimeout in the SSH config."
_KEEPALIVE_SECONDS = 30

# Told the title of each step as it starts, and again with what it found once it has passed.
Observer = Callable[[str, str | None], None]


def connect(
    connection: Connection, secrets: Mapping[str, str] | None = None, observe: Observer = lambda title, found: None
) -> Session:
    """Raises `UnknownHost` or `NeedsSecret` when the user has to answer first. The session keeps no secret."""
    progress.report(f"Connecting to {connection.host}", 0)
    observe("Settings", None)
    hops = ssh_config.route(connection)
    way = "".join(f", through {hop.address}" for hop in hops[:-1])
    observe("Settings", f"{hops[-1].user}@{hops[-1].address}{way}.")
    with ExitStack() as stack:
        transport = None
        for position in range(len(hops)):
            transport = _open(hops[position:], transport, secrets or {}, stack, observe)
        observe("Transfer", None)
        return Session(connection, hops[-1], transport, stack.pop_all())


def _open(
    ahead: Sequence[Hop],
    jump: paramiko.Transport | None,
    secrets: Mapping[str, str],
    stack: ExitStack,
    observe: Observer,
) -> paramiko.Transport:
    """Signs in to the first of the hops that are still `ahead`."""
    hop, suffix = ahead[0], " (jump host)" if len(ahead) > 1 else ""
    known = known_hosts.KnownKeys(hop)
    observe(f"Network{suffix}", None)
    with _explaining_control_master(ahead):
        transport, key = _reach(hop, jump, known, stack)
    observe(f"Network{suffix}", f"{hop.address} answers.")

    observe(f"Host key{suffix}", None)
    known.verify(key.get_name(), key.asbytes())
    observe(f"Host key{suffix}", f"Known: {known_hosts.fingerprint(key.asbytes())}.")

    observe(f"Sign-in{suffix}", None)
    with _explaining_control_master(ahead):
        observe(f"Sign-in{suffix}", login.sign_in(transport, hop, secrets))
    transport.set_keepalive(_KEEPALIVE_SECONDS)
    return transport


@contextmanager
def _explaining_control_master(ahead: Sequence[Hop]) -> Iterator[None]:
    """While a shared connection to this hop or a later one is open, `ssh` works without taking the step that failed."""
    try:
        yield
    except RemoteError as error:
        if any(hop.control_path and _is_listening(hop.control_path) for hop in ahead):
            error.add(
                "ssh gets in through a connection that is already open (ControlMaster), which ttviz does not support. "
                "Set up a way in that works with `ssh -S none` too."
            )
        raise


def _is_listening(path: Path) -> bool:
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            probe.connect(str(path))
    except (OSError, AttributeError):  # Windows has no such sockets.
        return False
    return True


def _reach(
    hop: Hop, jump: paramiko.Transport | None, known: known_hosts.KnownKeys, stack: ExitStack
) -> tuple[paramiko.Transport, paramiko.PKey]:
    """An encrypted line, and the host key at its other end, which is not verified yet."""
    seconds = hop.connect_seconds or (PROXY_SECONDS if hop.proxy_command else CONNECT_SECONDS)
    proxy_log = None
    if jump:
        line = _through_jump_host(jump, hop, seconds)
    elif hop.proxy_command:
        proxy_log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115  (the stack closes it)
        line = _through_command(hop.proxy_command, proxy_log, stack)
    else:
        line = _directly(hop, seconds)
    stack.callback(line.close)
    transport = handshake.Transport(line, seconds)
    stack.callback(transport.close)
    # A host has keys of several types, and must be asked for one that can be recognised.
    options = transport.get_security_options()
    options.key_types = sorted(options.key_types, key=lambda algorithm: not known.knows_algorithm(algorithm))
    deadline = time.monotonic() + seconds
    try:
        transport.start_client(timeout=2 * seconds)
        return transport, transport.get_remote_server_key()
    except (paramiko.SSHException, OSError, EOFError) as error:
        if disagreement := transport.disagreement():
            raise RemoteError(f"{hop.address} {disagreement}") from error
        raise _no_handshake(hop, error, proxy_log, seconds if time.monotonic() >= deadline else None) from error


def _directly(hop: Hop, seconds: float) -> socket.socket:
    try:
        line = socket.create_connection((hop.host, hop.port), seconds)
    except (socket.gaierror, UnicodeError) as error:
        raise RemoteError(f"No host is named {hop.host}. Check the spelling, and your VPN.") from error
    except ConnectionRefusedError as error:
        raise RemoteError(
            f"{hop.host} refused a connection on port {hop.port}. Check the port, and that its SSH server is running."
        ) from error
    except TimeoutError as error:
        raise RemoteError(
            f"{hop.address} did not answer in {seconds:g} s. Check that it is on, and any VPN or jump host it needs. "
            + _WAIT_LONGER
        ) from error
    except OSError as error:
        raise RemoteError(f"{hop.address} cannot be reached: {first_line(error)}. Check your network.") from error
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return line


def _through_jump_host(jump: paramiko.Transport, hop: Hop, seconds: float) -> Any:
    try:
        return jump.open_channel("direct-tcpip", (hop.host, hop.port), ("127.0.0.1", 0), timeout=seconds)
    except (paramiko.SSHException, OSError, EOFError) as error:
        raise RemoteError(
            f"The jump host cannot reach {hop.address}: {getattr(error, 'text', None) or first_line(error)}. "
            "Check the name and port as the jump host sees them, and that it allows forwarding."
        ) from error


def _through_command(command: str, log: IO[bytes], stack: ExitStack) -> socket.socket:
    """paramiko's own ProxyCommand uses no shell, and spins when the command ends."""
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            process = subprocess.Popen(
                f"exec {command}", shell=True, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=log
            )
        except OSError as error:
            ours.close()
            raise RemoteError(f"The ProxyCommand cannot be run: {first_line(error)}. Use ProxyJump instead.") from error
    stack.callback(process.wait)
    stack.callback(process.kill)
    return ours


def _no_handshake(hop: Hop, error: Exception, proxy_log: IO[bytes] | None, waited_seconds: float | None) -> RemoteError:
    """`waited_seconds` is None unless the time ran out."""
    if isinstance(error, paramiko.ssh_exception.IncompatiblePeer):
        return RemoteError(f"{hop.address} speaks a kind of SSH that ttviz does not ({first_line(error)}). Update it.")
    if proxy_log:
        proxy_log.seek(0)
        said = proxy_log.read(2000).decode(errors="replace").strip().splitlines()
        if waited_seconds:
            last_words = f" It said: {said[-1].rstrip('.')}." if said else ""
            return RemoteError(
                f"The ProxyCommand for {hop.host} did not reach it in {waited_seconds:g} s.{last_words} {_WAIT_LONGER}"
            )
        reason = said[-1] if said else "no SSH server answered"
        return RemoteError(f"The ProxyCommand for {hop.host} failed: {reason}. Check it in the SSH config.")
    if waited_seconds:
        return RemoteError(
            f"{hop.address} is open, but no SSH server answered in {waited_seconds:g} s. Check the port. {_WAIT_LONGER}"
        )
    return RemoteError(f"{hop.address} is open, but no SSH server answered there. Check the port, or try again later.")
