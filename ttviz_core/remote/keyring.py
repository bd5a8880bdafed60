"""Which keys and certificates to offer a host, and in what order."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import paramiko

from ttviz_core.remote import agent, key_files
from ttviz_core.remote.errors import NeedsSecret, RemoteError
from ttviz_core.remote.ssh_config import Hop


@dataclass(frozen=True)
class Offer:
    """A key, alone or with a certificate. It has what paramiko asks of a key to sign in with."""

    label: str
    key: paramiko.PKey
    public_blob: paramiko.PublicBlob

    def sign_ssh_data(self, data: bytes, algorithm: str) -> object:
        return self.key.sign_ssh_data(data, algorithm)


class Keyring:
    """`problems` has a sentence or two for each thing that was passed over so far."""

    def __init__(self, hop: Hop, secrets: Mapping[str, str], stack: ExitStack) -> None:
        self.problems: list[str] = []
        self._hop, self._secrets = hop, secrets
        self._held, self._agent_problem = agent.held_keys(hop.agent_socket, stack)
        self._files = [hop.chosen_key] if hop.chosen_key else list(hop.key_files)
        self._certificates: dict[Path, paramiko.PublicBlob] = {}
        beside = [Path(f"{_private_path(path)}-cert.pub") for path in self._files]
        for path in (*hop.certificates, *filter(os.path.exists, beside)):
            try:
                self._certificates[path] = key_files.certificate(path)
            except RemoteError as error:
                self.problems.append(str(error))

    def offers(self) -> Iterator[Offer]:
        """Hosts hang up after a few refusals, so the keys named for this one go first. Locked ones go last."""
        locked = []
        for path in self._files:
            try:
                yield from self._named(path)
            except key_files.Locked:
                locked.append(_private_path(path))
        if self._agent_problem:
            self.problems.append(self._agent_problem)
        for key in self._held:
            yield from self._certified(key)
            is_named = any(key.blob == certificate.key_blob for certificate in self._certificates.values())
            if is_named or not (self._hop.only_these_keys or self._hop.chosen_key):
                yield _bare("a certificate from the agent" if "-cert-" in key.name else "a key from the agent", key)
        for path in locked:
            yield from self._unlocked(path)

    def _named(self, path: Path) -> Iterator[Offer]:
        public = key_files.public_key(path) or b""
        held = [key for key in self._held if key.blob == public or key_files.certifies(key.blob, public)]
        for key in held:
            yield from self._certified(key)
            yield _bare(f"the {'certificate of' if '-cert-' in key.name else 'key'} {path}, through the agent", key)
        if any(key.blob == public for key in held):
            return
        if os.path.exists(_private_path(path)) or not public:  # noqa: PTH110  (pathlib raises in a closed folder)
            yield from self._from_file(_private_path(path))
        elif not held:
            self.problems.append(f"Only the public half of {path} is here. Load the key into ssh-agent with ssh-add.")

    def _unlocked(self, path: Path) -> Iterator[Offer]:
        prompt = f"Passphrase for {path}"
        if prompt not in self._secrets:
            raise NeedsSecret(f"The key {path} needs its passphrase.", prompt)
        if not self._secrets[prompt]:
            self.problems.append(f"The key {path} was left locked.")
            return
        try:
            yield from self._from_file(path, self._secrets[prompt])
        except key_files.Locked:
            raise NeedsSecret(f"That passphrase does not unlock {path}.", prompt) from None

    def _from_file(self, path: Path, passphrase: str | None = None) -> Iterator[Offer]:
        try:
            key = key_files.private_key(path, passphrase)
        except RemoteError as error:
            if self._hop.chosen_key:
                raise
            self.problems.append(str(error))
        else:
            # A certificate may have expired, or mean nothing to this host, so the bare key is offered as well.
            yield from self._certified(key)
            yield _bare(f"the key {path}", key)

    def _certified(self, key: paramiko.PKey) -> Iterator[Offer]:
        for path, certificate in self._certificates.items():
            if key_files.certifies(certificate.key_blob, key.asbytes()):
                yield Offer(f"the certificate {path}", key, certificate)


def _bare(label: str, key: paramiko.PKey) -> Offer:
    return Offer(label, key, paramiko.PublicBlob(key.get_name(), key.asbytes()))


def _private_path(path: Path) -> Path:
    """The config may name a key by its public half, or by its certificate."""
    return Path(str(path).removesuffix("-cert.pub").removesuffix(".pub"))
