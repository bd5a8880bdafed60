"""A signed-in connection: running scripts and SFTP on it, whatever the user's shell prints."""

import io
import os
import posixpath
import re
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from typing import Any

import paramiko

from ttviz_core.basics.closable import Closable
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import ConnectionLost, RemoteError
from ttviz_core.remote.ssh_config import Hop

SILENCE_SECONDS = 120.0
_OPEN_SECONDS = 15
_POLL_SECONDS = 0.2
_READ_BYTES = 1 << 20
# Speeds up a command's output on a long link. SFTP is slower with it, and keeps paramiko's default.
_COMMAND_WINDOW_BYTES = 16 << 20
_MAX_GREETING_BYTES = 1 << 20
_SFTP_VERSION_PACKET = re.compile(rb"(?=\x00\x00..\x02\x00\x00\x00\x03)", re.DOTALL)
_PROBE = """
printf '%s\\0' "$HOME"
for tool in zstd gzip python3; do command -v $tool >/dev/null && echo $tool; done
find / -maxdepth 0 -readable -printf 'find\\n'
tar --null --hard-dereference --no-unquote --no-recursion -cf - -T /dev/null | wc -c | grep -qv '^ *0$' && echo tar
"""

# Called while the host is silent, so that the caller can give up by raising.
Pulse = Callable[[], None]


class Unavailable(RemoteError):
    """The host offers no shell, or no SFTP."""


class Stream(io.RawIOBase):
    """A channel's output. It simply ends if the connection does, so that all that arrived can still be used."""

    def __init__(self, channel: paramiko.Channel, host: str, pulse: Pulse | None) -> None:
        self._channel, self._host, self._pulse = channel, host, pulse
        self._held = memoryview(b"")
        self._greeting_end: re.Pattern[bytes] | None = None
        channel.settimeout(_POLL_SECONDS)

    def skip_to(self, greeting_end: re.Pattern[bytes]) -> None:
        """Drops what the shell's start-up files print, when the first read comes."""
        self._greeting_end = greeting_end

    def _receive(self) -> bytes:
        started = time.monotonic()
        while time.monotonic() - started < SILENCE_SECONDS:
            try:
                return bytes(self._channel.recv(_READ_BYTES))
            except TimeoutError:
                if self._pulse:
                    self._pulse()
            except (OSError, EOFError):
                return b""
        self._channel.get_transport().close()
        raise ConnectionLost(self._host, f"was silent for {SILENCE_SECONDS:.0f} s")

    def recv(self, size: int) -> bytes:
        if self._greeting_end:
            head = b""
            while not (match := self._greeting_end.search(head)):
                if len(head) > _MAX_GREETING_BYTES or not (more := self._receive()):
                    raise EOFError
                head += more
            self._held, self._greeting_end = memoryview(head)[match.end() :], None
        held = self._held or memoryview(self._receive())
        self._held = held[size:]
        return bytes(held[:size])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def send(self, data: bytes) -> int:
        """A closed channel swallows the data. The next read notices it, and says why it closed."""
        while True:
            try:
                return int(self._channel.send(data)) or len(data)
            except TimeoutError:
                continue
            except (OSError, EOFError):
                return len(data)

    def complaint(self) -> str:
        """The last line of the error output so far."""
        said = self._channel.recv_stderr(_READ_BYTES) if self._channel.recv_stderr_ready() else b""
        return str((said.decode(errors="replace").strip().splitlines() or [""])[-1][:300])

    def get_name(self) -> str:
        return self._host

    def close(self) -> None:
        with suppress(OSError, EOFError):
            self._channel.close()
        super().close()


class Session(Closable):
    """`tools` are the usable ones of sh, GNU find, GNU tar, zstd, gzip and python3."""

    def __init__(self, connection: Connection, hop: Hop, transport: paramiko.Transport, resources: ExitStack) -> None:
        self.connection = connection
        self.host = connection.host
        # Two containers on one machine differ in port or user.
        self.identity = f"{hop.user}@{hop.host}:{hop.port}"
        self._transport = transport
        # The app cannot tell when a visitor has left, except by their session being dropped.
        self._release = weakref.finalize(self, resources.close)
        try:
            self.home, self.tools = self._probe()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._release()

    @property
    def is_alive(self) -> bool:
        return bool(self._transport.is_active())

    def require_alive(self) -> None:
        if not self.is_alive:
            raise ConnectionLost(self.host)

    def _probe(self) -> tuple[str, frozenset[str]]:
        try:
            with self.run(_PROBE) as output:
                home, _, tools = output.read(1 << 16).decode(errors="replace").partition("\0")
            self.require_alive()
            return home, frozenset(["sh", *tools.split()])
        except Unavailable as no_shell:
            try:
                with self.sftp() as sftp:
                    return sftp.normalize("."), frozenset()
            except Unavailable:
                raise RemoteError(
                    f"{self.host} let you in, but runs neither commands nor SFTP. Ask its administrator for either."
                ) from no_shell

    @cached_property
    def has_sftp(self) -> bool:
        try:
            with self.sftp():
                return True
        except Unavailable:
            return False

    def absolute(self, path: str) -> str:
        """Neither SFTP nor a quoted word expands `~`."""
        return posixpath.join(self.home, re.sub(r"^~(/+|$)", "", path))

    def _channel(self, window: int | None) -> paramiko.Channel:
        try:
            return self._transport.open_session(window_size=window, timeout=_OPEN_SECONDS)
        except paramiko.ChannelException as error:
            raise RemoteError(f"{self.host} allows no more sessions on this connection. Try again soon.") from error
        except (paramiko.SSHException, OSError, EOFError) as error:
            self.close()
            raise ConnectionLost(self.host) from error

    @contextmanager
    def run(self, script: str, pulse: Pulse | None = None) -> Iterator[io.BufferedReader]:
        """The output of a POSIX script. It goes in by stdin, so the login shell's syntax and limits do not matter."""
        channel, marker = self._channel(_COMMAND_WINDOW_BYTES), f"ttviz-{os.urandom(8).hex()}"
        with closing(Stream(channel, self.host, pulse)) as stream:
            stream.skip_to(re.compile(f"{marker}\n".encode()))
            output: io.BufferedReader = io.BufferedReader(stream, 1 << 16)
            try:
                channel.exec_command("sh")
                text = f"{{ export LC_ALL=C; unset CDPATH TAR_OPTIONS GZIP; echo {marker}\n{script}\n}} </dev/null\n"
                channel.settimeout(SILENCE_SECONDS)
                channel.sendall(text.encode())
                channel.shutdown_write()
                channel.settimeout(_POLL_SECONDS)
                output.peek()
            except (paramiko.SSHException, OSError, EOFError) as error:
                self.require_alive()
                raise Unavailable(f"{self.host} does not run commands. Ask its administrator for a shell.") from error
            yield output

    @contextmanager
    def sftp(self, pulse: Pulse | None = None) -> Iterator[paramiko.SFTPClient]:
        channel = self._channel(None)
        with closing(Stream(channel, self.host, pulse)) as stream:
            stream.skip_to(_SFTP_VERSION_PACKET)
            try:
                channel.invoke_subsystem("sftp")
                client = paramiko.SFTPClient(stream)
            except (paramiko.SSHException, paramiko.SFTPError, OSError, EOFError) as error:
                self.require_alive()
                raise Unavailable(
                    f"{self.host} has no SFTP, and lacks GNU find or tar. Install those, or turn on SFTP there."
                ) from error
            try:
                yield client
            except (paramiko.SSHException, paramiko.SFTPError, EOFError) as error:
                raise ConnectionLost(self.host) from error


def complaint(output: io.BufferedReader) -> str:
    return output.raw.complaint() if isinstance(output.raw, Stream) else ""
