"""Verifying a host's key as OpenSSH does.

paramiko's reader knows no patterns and fails on any marked line, and `ssh-keygen` need not be installed.
"""

import base64
import fnmatch
import hashlib
import hmac
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ttviz_core.basics import settings
from ttviz_core.basics.errors import first_line
from ttviz_core.remote.errors import RemoteError, UnknownHost
from ttviz_core.remote.ssh_config import Hop


@dataclass(frozen=True)
class HostLine:
    file: Path
    marker: str | None
    hosts: str
    key_type: str
    key: bytes

    def names(self, host: str) -> bool:
        if self.hosts.startswith("|1|"):
            salt, _, digest = self.hosts[3:].partition("|")
            return hmac.digest(_decode(salt), host.encode(), "sha1") == _decode(digest)
        matching = [pattern for pattern in self.hosts.lower().split(",") if _matches(pattern.removeprefix("!"), host)]
        return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _matches(pattern: str, host: str) -> bool:
    # The brackets of `[host]:port` are not a set.
    return fnmatch.fnmatchcase(host, pattern.replace("[", "[[]"))


def _decode(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return b""


def parse(text: str, file: Path) -> Iterator[HostLine]:
    """A line that makes no sense is passed over, as OpenSSH does."""
    for words in map(str.split, text.splitlines()):
        marker = words.pop(0) if words and words[0].startswith("@") else None
        if len(words) >= 3 and not words[0].startswith("#") and (key := _decode(words[2])):
            yield HostLine(file, marker, words[0], words[1], key)


def fingerprint(key: bytes) -> str:
    return "SHA256:" + base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")


def _own_file() -> Path:
    return settings.home() / "known_hosts"


class KnownKeys:
    """All that the user's files, the system's and our own say about one host."""

    def __init__(self, hop: Hop) -> None:
        self._hop = hop
        bare = (hop.key_alias or hop.host).lower()
        self._name = bare if hop.key_alias or hop.port == 22 else f"[{bare}]:{hop.port}"
        entries = [entry for file in (*hop.known_hosts, _own_file()) for entry in parse(_read(file), file)]
        self._revoked = [entry for entry in entries if entry.marker == "@revoked"]
        self._has_authority = any(entry.marker == "@cert-authority" and entry.names(self._name) for entry in entries)
        self._exact = [entry for entry in entries if not entry.marker and entry.names(self._name)]
        # An entry without the port can vouch for a key, but a different key there may be another server's.
        self._vouching = self._exact or [entry for entry in entries if not entry.marker and entry.names(bare)]

    def knows_algorithm(self, algorithm: str) -> bool:
        key_type = "ssh-rsa" if algorithm.startswith("rsa-") else algorithm
        return any(entry.key_type == key_type for entry in self._vouching)

    def verify(self, key_type: str, key: bytes) -> None:
        revoking = next((entry.file for entry in self._revoked if entry.key == key), None)
        if revoking or _is_in_revocation_list(self._hop.revoked_keys, key_type, key):
            raise RemoteError(
                f"The key of {self._name} ({fingerprint(key)}) is marked as revoked in "
                f"{revoking or self._hop.revoked_keys}. Ask the host's administrator to give it a new key."
            )
        if any(entry.key == key for entry in self._vouching):
            return
        if not self._exact:
            raise UnknownHost(self._name, key, key_type, fingerprint(key), self._other_source())
        old = next((entry for entry in self._exact if entry.key_type == key_type), self._exact[0])
        files = dict.fromkeys(str(entry.file) for entry in self._exact)
        remedy = "; ".join(shlex.join(["ssh-keygen", "-R", self._name, "-f", file]) for file in files)
        raise RemoteError(
            f"The key of {self._name} has changed from {fingerprint(old.key)} to {fingerprint(key)}, so another "
            f"machine may be posing as it. If you know that it was rebuilt, run `{remedy}` and connect again."
        )

    def _other_source(self) -> str | None:
        if self._hop.has_known_hosts_command:
            return "ssh may know it through KnownHostsCommand, which ttviz does not support."
        if self._has_authority:
            return "ssh may know it through a @cert-authority line, which ttviz does not support."
        return None


def _read(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return ""


def _is_in_revocation_list(file: Path | None, key_type: str, key: bytes) -> bool:
    """The file of `RevokedHostKeys`: public keys as text, or OpenSSH's binary list."""
    if file is None:
        return False
    encoded = base64.b64encode(key)
    try:
        content = file.read_bytes()
        if not content.startswith(b"SSHKRL"):
            return encoded in content.split()
        command = [shutil.which("ssh-keygen") or "ssh-keygen", "-Q", "-f", str(file), "/dev/stdin"]
        return subprocess.run(command, input=key_type.encode() + b" " + encoded, capture_output=True).returncode != 0
    except OSError as error:
        raise RemoteError(
            f"The revoked keys in {file} cannot be checked: {first_line(error)}. Mend RevokedHostKeys."
        ) from error


def trust(unknown: UnknownHost) -> None:
    """Records the key in a file of our own. The user's files are never written."""
    try:
        settings.home().mkdir(parents=True, exist_ok=True)
        with _own_file().open("a", encoding="utf-8") as file:
            # The leading newline ends any line that a full disk left unfinished.
            file.write(f"\n{unknown.host} {unknown.key_type} {base64.b64encode(unknown.key).decode()}\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise RemoteError(
            f"The host's key could not be saved in {_own_file()}: {first_line(error)}. "
            "Free some space, or set TTVIZ_HOME to a writable folder."
        ) from error
