"""Hosts of several kinds for the remote tests. Each kind is one sshd, started when first needed and then shared."""

import os
import random
import shutil
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support import build, needs, sshd
from ttviz_core.remote.connections import Connection

_BASIC_TOOLS = ("sh", "find", "wc", "grep", "head", "readlink")


class Servers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        for program in ("sshd", "ssh", "ssh-keygen", "zstd"):
            needs.program(program)
        self.keys = sshd.Keys.make(folder)
        self._ports = {}

    def port(self, kind):
        if kind not in self._ports:
            self._ports[kind] = self.enter_context(sshd.serving(self.keys, *self._setup(kind)))
        return self._ports[kind]

    def _setup(self, kind):
        everything = ("tar", "zstd", "gzip", "python3")
        chat = """ForceCommand echo 'Welcome!'; printf 'no newline'; sh -c "$SSH_ORIGINAL_COMMAND"; echo Goodbye"""
        lines, tools = {
            "lab": lambda: ([sshd.SFTP], everything),
            "no-sftp": lambda: ([], ("tar", "gzip")),
            "no-compressor": lambda: ([sshd.SFTP], ("tar",)),
            "only-tar": lambda: ([], ("tar",)),
            "only-shell": lambda: ([], ()),
            "only-sftp": lambda: ([sshd.SFTP, "ForceCommand internal-sftp"], ()),
            "chatty": lambda: ([chat], everything),
            "chatty-sftp": lambda: ([f"Subsystem sftp {_sftp_server()}", chat], ()),
            "nothing": lambda: (["ForceCommand exit 1"], ()),
            "unprivileged": lambda: (_without_root_powers(), everything),
        }[kind]()
        folder = self.keys.folder / f"bin-{kind}"
        folder.mkdir()
        for tool in (*_BASIC_TOOLS, *tools):
            (folder / tool).symlink_to(Path(sys.executable).resolve() if tool == "python3" else needs.program(tool))
        return lines, str(folder)


def _sftp_server():
    found = shutil.which("sftp-server", path="/usr/lib/openssh:/usr/libexec/openssh:/usr/libexec:/usr/lib/ssh")
    return found or needs.absent("sftp-server is not installed")


def _without_root_powers():
    if os.geteuid():
        return []
    return [f"ForceCommand {needs.program('setpriv')} --bounding-set=-dac_override,-dac_read_search --inh-caps=-all sh"]


class Lab(ExitStack):
    """One test's folder of remote reports, and its SSH config."""

    def __init__(self, servers, folder):
        super().__init__()
        self.servers, self.keys, self.folder = servers, servers.keys, folder
        self.root = folder / "on host"
        self.root.mkdir()
        self.known_hosts = folder / "known hosts"
        self.ports = {"lab": servers.port("lab"), "own-key": servers.port("lab")}
        self.configure()

    def configure(self, first=""):
        self.config = self.keys.client_config(self.folder, self.ports, first)

    def host(self, kind):
        self.ports[kind] = self.servers.port(kind)
        self.configure()
        return kind

    def server(self, *lines):
        """An sshd of this test's own, which takes over the aliases `lab` and `own-key`."""
        port = self.enter_context(sshd.serving(self.keys, [sshd.SFTP, *lines]))
        self.ports |= {"lab": port, "own-key": port}
        self.configure()

    def short_folder(self):
        """For sockets, whose paths are limited to about 100 characters."""
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def agent(self, confirm="true"):
        for program in ("ssh-agent", "ssh-add"):
            needs.program(program)
        return self.enter_context(closing(sshd.Agent(self.short_folder(), confirm)))

    def relay(self, kind="lab"):
        """Reached by the alias `relay`."""
        relay = self.enter_context(closing(sshd.Relay(self.servers.port(kind))))
        self.ports["relay"] = relay.port
        self.configure()
        return relay

    def connection(self, host="lab", **fields):
        roots = {"memory_root": str(self.root), "perf_root": str(self.root)}
        return Connection(**{"name": host, "host": host, "ssh_config": str(self.config)} | roots | fields)

    def command(self, host="lab", path=""):
        return ["sync", f"{host}:{self.root / path}", "--ssh-config", self.config]

    def trace(self, folder="run", ops=1):
        return build.trace(self.root / folder / "ops_perf_results.csv", [build.row()] * ops).parent

    def noise(self, path, size, seed=0):
        """A file that does not compress, so its bytes can be counted on the wire."""
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(random.Random(f"{path} {seed}").randbytes(size))

    def snapshot(self):
        paths = (self.root, *self.root.rglob("*"))
        return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}
