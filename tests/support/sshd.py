"""A real OpenSSH server on loopback with throwaway keys, and a relay that can slow, count and cut its traffic."""

import getpass
import os
import queue
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

PROGRAM = shutil.which("sshd", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
USER = getpass.getuser()
SFTP = "Subsystem sftp internal-sftp"


def make_key(path: Path, kind: str = "ed25519", passphrase: str = "") -> Path:
    flags = ["-b", "2048"] if kind == "rsa" else []
    subprocess.run(["ssh-keygen", "-q", "-t", kind, *flags, "-a", "1", "-N", passphrase, "-f", path], check=True)
    return path


def public(key: Path) -> str:
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


@dataclass(frozen=True)
class Keys:
    """Shared by any number of servers. `folder` is also the home of whoever signs in."""

    folder: Path

    @classmethod
    def make(cls, folder: Path) -> "Keys":
        folder.mkdir(parents=True, exist_ok=True)
        for name, kind in (("host", "ed25519"), ("host_ecdsa", "ecdsa"), ("user", "ed25519")):
            make_key(folder / name, kind)
        keys = cls(folder)
        keys.authorize(public(folder / "user"))
        return keys

    def authorize(self, line: str) -> None:
        with (self.folder / "authorized_keys").open("a") as file:
            file.write(line + "\n")

    def client_config(self, folder: Path, ports: dict[str, int], first: str = "") -> Path:
        """An alias for each port, already known. It keeps the caller's own keys, agent and known hosts out."""
        known = "".join(f"[127.0.0.1]:{port} {public(self.folder / 'host')}\n" for port in ports.values())
        (folder / "known hosts").write_text(known)
        hosts = "".join(f"Host {alias}\n  Port {port}\n" for alias, port in ports.items())
        (folder / "ssh_config").write_text(
            f"{first}\n{hosts}Host *\n  HostName 127.0.0.1\n  User {USER}\n  IdentitiesOnly yes\n  IdentityAgent none\n"
            f'  UserKnownHostsFile "{folder}/known hosts"\n  GlobalKnownHostsFile /dev/null\n'
            f"Host * !own-key\n  IdentityFile {self.folder}/user\n"
        )
        return folder / "ssh_config"


@contextmanager
def serving(keys: Keys, lines: Sequence[str] = (SFTP,), search_path: str | None = None) -> Iterator[int]:
    """Yields the port. `search_path` is the PATH of remote commands."""
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # sshd's empty jail, which its service would have made.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = keys.folder / f"sshd_{port}"
    settings = [
        *lines,
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {keys.folder}/host",
        f"HostKey {keys.folder}/host_ecdsa",
        f"AuthorizedKeysFile {keys.folder}/authorized_keys",
        f"SetEnv HOME={keys.folder} PATH={search_path or os.environ['PATH']}",
        *("PidFile none", "StrictModes no", "UsePAM no", "PasswordAuthentication no", "PermitUserRC no"),
        "KbdInteractiveAuthentication no",
    ]
    config.write_text("\n".join(settings) + "\n")
    log = config.with_suffix(".log")
    server = subprocess.Popen([str(PROGRAM), "-D", "-f", config, "-E", log], stdin=subprocess.DEVNULL)
    try:
        while not log.exists() or "Server listening" not in log.read_text():
            if server.poll() is not None:
                raise RuntimeError(f"sshd did not start: {log.read_text()}")
            time.sleep(0.01)
        yield port
    finally:
        server.terminate()
        server.wait()


class Agent:
    """An ssh-agent of one test's own. It runs the shell command `confirm` to ask about a key added with `-c`."""

    def __init__(self, folder: Path, confirm: str = "true") -> None:
        self.socket = folder / "s"
        askpass = folder / "askpass"
        askpass.write_text(f"#!/bin/sh\n{confirm}\n")
        askpass.chmod(0o700)
        self._process = subprocess.Popen(
            ["ssh-agent", "-D", "-a", self.socket],
            env={"PATH": os.environ["PATH"], "SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._process.stdout.readline()  # It prints its address once it listens.

    def add(self, *arguments: str | Path) -> None:
        environment = {"PATH": os.environ["PATH"], "SSH_AUTH_SOCK": str(self.socket)}
        subprocess.run(["ssh-add", "-q", *arguments], env=environment, check=True)

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)  # With any question that is still open.
        self._process.communicate()


class Relay:
    """`received` counts bytes from the server. The link drops at `cut_at` of them, and is silent at `hold_at`."""

    def __init__(self, target: int, *, round_trip: float = 0, bytes_per_second: float = float("inf")) -> None:
        self._target, self._delay, self._rate = target, round_trip / 2, bytes_per_second
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port: int = self._listener.getsockname()[1]
        self.received = 0
        self.cut_at = float("inf")
        self.hold_at = float("inf")
        self.is_holding = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self.hold_at = float("inf")
        _shut(*self._sockets)
        for end in self._sockets:
            end.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += [client, server]
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    in_flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                    threading.Thread(target=self._take, args=(source, in_flight), daemon=True).start()
                    threading.Thread(
                        target=self._give, args=(source, sink, in_flight, sink is client), daemon=True
                    ).start()

    def _take(self, source: socket.socket, in_flight: "queue.SimpleQueue[tuple[float, bytes]]") -> None:
        """Stamps each piece with when it arrives: after the pieces before it have left, plus the delay."""
        free_at = 0.0
        with suppress(OSError):
            while data := source.recv(1 << 16):
                free_at = max(free_at, time.monotonic()) + len(data) / self._rate
                in_flight.put((free_at + self._delay, data))
        in_flight.put((0, b""))

    def _give(
        self,
        source: socket.socket,
        sink: socket.socket,
        in_flight: "queue.SimpleQueue[tuple[float, bytes]]",
        is_counted: bool,
    ) -> None:
        with suppress(OSError):
            for due, data in iter(in_flight.get, (0, b"")):
                if (wait := due - time.monotonic()) > 0:
                    time.sleep(wait)
                while is_counted and self.received + len(data) > self.hold_at:
                    self.is_holding.set()
                    time.sleep(0.02)
                if is_counted and self.received + len(data) > self.cut_at:
                    break
                self.received += len(data) if is_counted else 0
                sink.sendall(data)
        _shut(source, sink)


def _shut(*ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
